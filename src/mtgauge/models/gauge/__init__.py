"""The built-in kind of model: an adapted encoder that reads a source with its translation."""
