"""Rebuilds the built-in models from public human judgements."""
