"""Plain data, errors, languages, files and the cache: what every other package builds on."""
