"""A real Ray cluster of two nodes with one core each, which contacts nothing but 127.0.0.1.

Ray 2.61 reaches out in four ways, and `environment` closes each:

- It reports usage, unless `RAY_USAGE_STATS_ENABLED` is 0.
- It then reports that it reports nothing, unless `RAY_USAGE_STATS_REPORT_URL` is no URL.
- Even with no dashboard, the head asks three clouds' metadata services where it is,
  unless `~/ray_bootstrap_config.yaml` exists.
- It replaces the address 127.0.0.1 by that of the route to 8.8.8.8, unless
  `RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER` is 0. `ray start` then starts no second node, so the nodes
  come from `ray.cluster_utils`, which is Ray's way to run several on one machine.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


def environment(home):
    """For the nodes and for whatever connects to them."""
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return inherited | {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(caches),
        "RAY_TMPDIR": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_worker_niceness": "0",
    }


@dataclass(frozen=True)
class Nodes:
    address: str
    environment: dict
    raylets: list
    """The head's process and the second node's. A node's workers are its children."""


def workers_writing(folder, raylet):
    """The workers of that node that have a file in `folder` open."""
    found = []
    for child in raylet.children():
        with suppress(OSError):  # psutil does not list a draft, which has no name yet.
            if any(
                fd.readlink().parent == folder for fd in Path(f"/proc/{child.pid}/fd").iterdir()
            ):
                found.append(child)
    return found


def kill(*processes):
    """Ray ends idle workers by itself, so one may be gone already."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def running_cluster():
    # The path of a Unix socket must be short, so this folder is not among pytest's.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        variables = environment(Path(home))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, __file__]
        with subprocess.Popen(command, env=variables, start_new_session=True, **pipes) as keeper:
            try:
                address, raylets = json.loads(keeper.stdout.readline())
                yield Nodes(address, variables, list(map(psutil.Process, raylets)))
            finally:
                kill(*psutil.Process(keeper.pid).children(recursive=True))
                os.killpg(keeper.pid, signal.SIGKILL)


def _keep_cluster():
    from ray.cluster_utils import Cluster

    assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0", "Use running_cluster."
    each = {
        "node_ip_address": "127.0.0.1",
        "num_cpus": 1,
        "num_gpus": 0,
        "resources": {"TPU": 0},  # A TPU's type is looked up in a metadata service.
        "object_store_memory": 80 << 20,
    }
    # A dead node is noticed in five seconds, not in twenty.
    checks = {"health_check_period_ms": 1000, "health_check_initial_delay_ms": 0}
    cluster = Cluster()
    nodes = [
        cluster.add_node(include_dashboard=False, no_monitor=True, _system_config=checks, **each),
        cluster.add_node(**each),
    ]
    raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
    print(json.dumps([cluster.address, raylets]), flush=True)
    sys.stdin.read()  # It ends with the process that started it.


if __name__ == "__main__":
    _keep_cluster()
