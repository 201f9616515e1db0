"""The neural models: the built-in one, COMET, LLMs and sentence embeddings. Also retrieval."""
