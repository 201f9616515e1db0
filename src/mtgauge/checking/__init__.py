"""The job of `check`: it finds a repository's translations, and says what is wrong with them."""
