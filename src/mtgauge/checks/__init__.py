"""Rules that name what is wrong with a translation. `rules.py` lists them all."""
