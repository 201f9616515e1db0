"""`mtgauge serve` as a process of its own, on a free loopback port."""

import os
import re
import subprocess
import sys
import tempfile
import time

import httpx2


class Running:
    """Use as `with Running("-m", "chrf") as server`. `env` adds to the environment, and
    `descriptors` limits the open files."""

    def __init__(self, *arguments, env=None, verify=False, descriptors=None):
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        command = [sys.executable, "-m", "mtgauge", "serve", "--port", "0", *map(str, arguments)]
        if descriptors:
            command = ["sh", "-c", f'ulimit -n {descriptors} && exec "$@"', "sh", *command]
        inherited = {name: value for name, value in os.environ.items() if name != "MTGAUGE_TOKEN"}
        self.process = subprocess.Popen(
            command, stdout=self._log, stderr=self._log, env=inherited | (env or {})
        )
        while not (found := re.search(r"Serving on (\S+:(\d+))\n", self.log)):
            if self.process.poll() is not None:
                raise RuntimeError(self.log)
            time.sleep(0.02)
        self.url, self.port = found[1], int(found[2])
        self.client = httpx2.Client(base_url=self.url, trust_env=False, timeout=300, verify=verify)
        self.get, self.post = self.client.get, self.client.post

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()
        self.process.wait()
        self._log.close()

    @property
    def log(self):
        with open(self._log.name, encoding="utf-8") as file:  # noqa: PTH123
            return file.read()

    def measure(self, sample):
        """A Prometheus sample's value, by its name and labels as they are printed."""
        lines = (line.rpartition(" ") for line in self.get("/metrics").text.splitlines())
        return next((float(value) for name, _, value in lines if name == sample), 0)

    def wait_for(self, sample, value):
        for _ in range(3000):
            if self.measure(sample) == value:
                return
            time.sleep(0.01)
        raise TimeoutError(f"{sample} is {self.measure(sample)}, not {value}.")
