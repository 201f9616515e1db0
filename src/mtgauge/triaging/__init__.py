"""From scores to decisions: what a policy holds, how it is fitted, and how it is applied."""
