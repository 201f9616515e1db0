"""Scorers turn segments into scores."""
