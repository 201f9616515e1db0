"""Training of the built-in kind of model, and of LLM judges."""
