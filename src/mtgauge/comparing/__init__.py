"""`compare` and `correlate`: systems against each other, and metrics against people."""
