"""Keeps the process's size steady under load, where the C library is glibc.

Small blocks that land between a model's large buffers leave holes that cannot be used again. So
each thread gets a heap of its own, and the pages of the holes go back to the system now and then.
That never reaches the free end of a thread's heap, which would stay as large as the thread's
largest request ever made it. Each of hundreds of threads meets a larger one in time, so each
gives that end back after every request.
"""

import ctypes
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -2, -3, -8
USUAL_PAD = 128 << 10
LARGEST_IN_HEAP = 32 << 20
"""As far as glibc raises M_MMAP_THRESHOLD by itself. It keeps M_TRIM_THRESHOLD at twice that."""
TRIMMING_BLOCK = 64 << 10
"""Freeing a smaller block never makes glibc look at the heap's end."""
TRIM_SECONDS = 3
LARGE_REQUEST_SECONDS = 0.2


@cache
def _glibc() -> ctypes.PyDLL | None:
    """Return the C library if it is glibc.

    Its calls keep the interpreter's lock, so a setting is back before other threads run long.
    """
    if platform.libc_ver()[0] != "glibc":
        return None
    library = ctypes.PyDLL(None)
    library.malloc.restype, library.malloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t]
    library.free.restype, library.free.argtypes = None, [ctypes.c_void_p]
    return library


def _trim_holes() -> None:
    ctypes.CDLL(None).malloc_trim(0)  # It takes a while, so it lets other threads run.


@contextmanager
def steady_memory() -> Iterator[None]:
    """Give each thread a heap, and trim the holes now and then. Enter it before threads start."""
    if (library := _glibc()) is None:
        yield
        return
    import resource

    done = threading.Event()
    # Each heap reserves 64 MB of addresses, which cost nothing unless `ulimit -v` counts them.
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        library.mallopt(M_ARENA_MAX, 1 << 16)

    def trim() -> None:
        while not done.wait(TRIM_SECONDS):
            _trim_holes()

    threading.Thread(target=trim, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextmanager
def returning_memory() -> Iterator[None]:
    """Afterwards, the memory that this thread has freed goes back to the system."""
    started = time.thread_time()
    try:
        yield
    finally:
        if (library := _glibc()) is not None:
            # The limits are low only for this moment. A model's heap would otherwise shrink and
            # grow with every layer.
            library.mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP)
            library.mallopt(M_TOP_PAD, 0)
            library.mallopt(M_TRIM_THRESHOLD, 0)
            library.free(library.malloc(TRIMMING_BLOCK))
            library.mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_IN_HEAP)
            library.mallopt(M_TOP_PAD, USUAL_PAD)
            # What lies below the answer is a hole for now, and out of reach once that is freed.
            if time.thread_time() - started > LARGE_REQUEST_SECONDS:
                _trim_holes()
