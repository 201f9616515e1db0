"""The saved state of a training run, from which the same run goes on after a kill."""

import io
import logging
import time
from pathlib import Path

import torch

from mtgauge.core.files import whole_file

log = logging.getLogger(__name__)


class Checkpoint:
    """`run` tells this run's file from that of a run on other data or settings."""

    def __init__(
        self,
        path: Path,
        run: str,
        state: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        seconds: float = 30,
    ) -> None:
        self._path, self._run, self._state, self._optimizer = path, run, state, optimizer
        self._seconds, self._saved_at = seconds, time.monotonic()
        path.parent.mkdir(parents=True, exist_ok=True)

    def resume(self) -> int:
        """Load this run's state, if there is one, and return the steps that it had taken."""
        if not self._path.is_file():
            return 0
        saved = torch.load(self._path, map_location="cpu", weights_only=True)
        if saved["run"] != self._run:
            log.warning("%s is from other data or settings, so training starts over.", self._path)
            return 0
        self._state.load_state_dict(saved["state"])
        self._optimizer.load_state_dict(saved["optimizer"])
        log.info("Resuming after step %d.", saved["step"])
        return int(saved["step"])

    def save_if_due(self, step: int) -> None:
        if time.monotonic() - self._saved_at >= self._seconds:
            parts = {"state": self._state.state_dict(), "optimizer": self._optimizer.state_dict()}
            saved = io.BytesIO()  # On a full disk, torch's own writer raises no OSError.
            torch.save({"run": self._run, "step": step, **parts}, saved)
            with whole_file(self._path) as draft:
                draft.write_bytes(saved.getbuffer())
            self._saved_at = time.monotonic()
