"""The example translations that a prompt shows."""
