"""Finding the texts of a pool that are most like a given one."""
