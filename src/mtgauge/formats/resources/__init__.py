"""The files in which apps keep their messages. Most hold one language, and are paired by key."""
