"""`train`: fits the built-in kind of estimator, or an LLM judge, to human scores."""
