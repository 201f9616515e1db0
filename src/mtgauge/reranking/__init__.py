"""Chooses the best of each source's candidate translations."""
