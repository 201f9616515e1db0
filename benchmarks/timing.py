"""Times whole processes, as a user waits for them."""

import compileall
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

MTGAUGE = [sys.executable, "-m", "mtgauge"]


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""
    output: str


@cache
def _compile_package():
    """pip compiles what it installs. In a checkout where Python may write no bytecode, each start
    would compile mtgauge anew."""
    if spec := find_spec("mtgauge"):
        compileall.compile_dir(Path(spec.origin).parent, quiet=2)


def timed(command, statuses=(0,), **how) -> Timed:
    """Run `command` to its end. Its standard error is dropped unless `how` says otherwise."""
    _compile_package()
    started = time.perf_counter()
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True} | how
    with subprocess.Popen([str(part) for part in command], **how) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise subprocess.CalledProcessError(process.returncode, command)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Timed(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes, output)
