"""Neural networks that read a source and its translation together."""
