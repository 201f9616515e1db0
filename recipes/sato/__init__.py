"""The experiments of Sato et al. (2024), for any LLM."""
