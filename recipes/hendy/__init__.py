"""The experiments of Hendy et al. (2023), for any LLM."""
