"""Scoring on a Ray cluster, into a folder of shards."""
