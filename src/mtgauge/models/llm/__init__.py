"""Chat models behind one protocol: any OpenAI-compatible service, or transformers in process."""
