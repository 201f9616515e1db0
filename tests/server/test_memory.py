import platform
import subprocess
import sys

import pytest

PROGRAM = """
import sys, threading, psutil
from contextlib import nullcontext
from mtgauge.server.memory import returning_memory, steady_memory

def request():
    with returning_memory() if sys.argv[1] == "returning" else nullcontext():
        b"x" * 2_000_000 * len(sys.argv)
    together.wait()
    together.wait()

with steady_memory():
    b"x" * 10_000_000 * len(sys.argv)  # As a model's buffers do, it raises glibc's thresholds.
    together, before = threading.Barrier(33), psutil.Process().memory_info().rss
    for _ in range(32):
        threading.Thread(target=request).start()
    together.wait()
    print((psutil.Process().memory_info().rss - before) / 1e6)
    together.wait()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc keeps such heaps.")
def test_threads_do_not_keep_the_memory_of_their_largest_request():
    def megabytes(how):
        return float(subprocess.check_output([sys.executable, "-c", PROGRAM, how]))

    assert megabytes("returning") < 10
    assert megabytes("keeping") > 100
