"""Keeps the process's size steady under load, where the C library is glibc."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

M_ARENA_MAX = -8
TRIM_SECONDS = 3


@contextmanager
def steady_memory() -> Iterator[None]:
    """Enter it before the threads start.

    Small blocks that land between a model's large buffers leave holes that cannot be used again.
    A heap for each thread makes fewer holes, and the pages of the rest go back to the system.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    import resource

    library, done = ctypes.CDLL(None), threading.Event()
    # Each heap reserves 64 MB of addresses, which cost nothing unless `ulimit -v` counts them.
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        library.mallopt(M_ARENA_MAX, 1 << 16)

    def trim() -> None:
        while not done.wait(TRIM_SECONDS):
            library.malloc_trim(0)

    threading.Thread(target=trim, daemon=True).start()
    try:
        yield
    finally:
        done.set()
