"""Hugging Face encoder-decoder models."""
