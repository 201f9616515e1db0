"""Files to segments, and results back to files."""
