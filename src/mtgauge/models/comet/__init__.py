"""Scores with checkpoints of unbabel-comet, without that package."""
