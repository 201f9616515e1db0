"""`fix`: puts a reviewer's edits back into a file, or has an engine repair what needs review."""
