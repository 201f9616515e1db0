"""An LLM as the translator, after Hendy et al. (2023)."""
