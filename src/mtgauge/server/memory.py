"""Keeps the process's size steady under load."""

import ctypes
import platform

M_ARENA_MAX = -8


def separate_heaps() -> None:
    """Give each thread a heap of its own. Call it before the threads start.

    glibc shares eight heaps a core among all threads. A request's small blocks then land between
    a model's large buffers, whose space cannot be used again, and the process grows and grows.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    import resource

    # Each heap reserves 64 MB of addresses, which cost nothing unless `ulimit -v` counts them.
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1 << 16)
