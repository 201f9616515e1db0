"""`calibrate` and `triage`: a threshold with a proved error rate, and the decisions by it."""
