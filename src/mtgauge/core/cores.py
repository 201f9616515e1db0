"""Tells how many cores this process may use, and whether it was forked and lost its threads."""

import os

_FIRST_PROCESS = os.getpid()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def is_forked() -> bool:
    """Say whether this process is a fork of one that had mtgauge loaded, and so may hold pools
    whose threads were not copied."""
    return os.getpid() != _FIRST_PROCESS
