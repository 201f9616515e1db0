"""Runs a function over items on a Ray cluster. Ray Data schedules the calls and retries them."""

import logging
import os
import signal
import socket
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mtgauge.core.errors import InputError, MtgaugeError, needs_extra, option

with needs_extra("ray", "Scoring on a cluster"):
    import pyarrow  # noqa: F401
    import ray
    import ray.data

RETRIES = 10
"""Ray Data's own default is no limit, so a shard that kills its worker would never end a run."""


@dataclass(frozen=True)
class Cluster:
    """A connection to Ray, with the cores and GPUs that each call needs."""

    cores: int
    gpus: int

    @property
    def slots(self) -> int:
        """How many calls can run at once on the nodes that are there now."""
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        needs = {"CPU": self.cores, "GPU": self.gpus}
        return sum(int(min(n.get(k, 0) // v for k, v in needs.items() if v)) for n in nodes)

    def run(
        self, work: Callable[[int], str], items: Sequence[int]
    ) -> Generator[tuple[int, str], None, None]:
        """Yield each item with its answer, as they finish.

        A lost call is made again on another worker, so `work` must be safe to repeat.
        """
        if not items:
            return

        def answer(batch: Any) -> dict[str, Any]:
            numbers = batch["item"].tolist()
            return {"item": numbers, "answer": list(map(work, numbers))}

        with _naming_failures():
            dataset = ray.data.from_items(list(items), override_num_blocks=len(items))
            context = dataset.context
            context.enable_progress_bars = context.print_on_execution_start = False
            context.execution_no_progress_timeout_s = -1  # A slow metric is not a stuck one.
            # Tasks, unlike actors, move to another node when theirs is lost. With no limit on
            # calls, Ray keeps a worker's process, and so its models, from one to the next.
            with warnings.catch_warnings():  # Ray has no other way yet to limit retries.
                warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
                done = dataset.map_batches(
                    answer,
                    num_cpus=self.cores,
                    num_gpus=self.gpus,
                    max_calls=0,
                    max_retries=RETRIES,
                )
            for batch in done.iter_batches(batch_size=None, prefetch_batches=0):
                yield from zip(batch["item"].tolist(), batch["answer"].tolist(), strict=True)


@contextmanager
def connected(address: str, cores: int, gpus: int) -> Iterator[Cluster]:
    """Join a running cluster, and never start one. A connection that the caller made stays."""
    logs = {log: log.level for log in map(logging.getLogger, ("ray", "ray.data"))}
    is_new = not ray.is_initialized()
    try:
        if is_new:
            _connect(address)
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        yield Cluster(cores, gpus)
    finally:
        if is_new:
            ray.shutdown()
        for log, level in logs.items():
            log.setLevel(level)


def _connect(address: str) -> None:
    if address != "auto":
        host, _, port = address.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or int(port) > 65_535:
            raise InputError(
                f"{option('address')} takes the head node's HOST:PORT, or auto, not '{address}'. "
                "Run the command on one of the cluster's machines."
            )
        try:  # Ray itself would keep trying for minutes.
            socket.create_connection((host.strip("[]"), int(port)), 10).close()
        except OSError as error:
            raise MtgaugeError(f"No Ray cluster answers at {address}: {error}.") from error
    os.environ.setdefault("RAY_DATA_USAGE_DISABLED", "1")  # Or it looks for a Prometheus server.
    on_termination = signal.getsignal(signal.SIGTERM)
    with _naming_failures():
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    if threading.current_thread() is threading.main_thread() and on_termination is not None:
        signal.signal(signal.SIGTERM, on_termination)  # Ray has put in its own.


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except (ray.exceptions.RayError, ConnectionError, RuntimeError) as error:
        cause = str(getattr(error, "cause", None) or error).strip()
        raise MtgaugeError(
            f"Ray failed: {cause[:500]} Finished shards are kept: run the same command to go on."
        ) from error
