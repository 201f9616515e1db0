"""The optimisation loop that the estimator and the judge's adapter share."""

import io
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch

from mtgauge.core.files import whole_file
from mtgauge.core.segments import Progress

Batch = TypeVar("Batch")
MAX_GRADIENT_NORM = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TrainingLoop:
    """Takes `steps` steps of the optimizer, and saves checkpoints from which a killed run resumes.

    The learning rate rises linearly over the first tenth of the steps, or over `max_warm_up` steps
    if that is fewer. It then falls linearly towards zero.
    """

    optimizer: torch.optim.Optimizer
    clipped: Iterable[torch.nn.Parameter]
    """The weights whose joint gradient norm is limited. They are iterated at each step."""
    state: torch.nn.Module
    """All the parameters that the optimizer changes, which a checkpoint holds."""
    steps: int
    max_warm_up: int
    checkpoint: Path
    checkpoint_seconds: float
    fingerprint: str
    """A digest of the data and settings, which tells this run's checkpoint from another's."""

    def run(
        self,
        batches_after: Callable[[int], Iterable[Batch]],
        backward: Callable[[Batch, int], None],
        progress: Progress | None,
    ) -> None:
        """Train to the last step.

        `batches_after(n)` gives the batches that follow the first n, in the same order in every
        run. `backward(batch, step)` computes the gradients of the batch's loss.
        """
        # These are read first, since a checkpoint holds the rates of its own step.
        peak_rates = [group["lr"] for group in self.optimizer.param_groups]
        done, saved_at = self._resume(), time.monotonic()
        warm_up = min(self.max_warm_up, self.steps // 10 + 1)
        for step, batch in enumerate(batches_after(done), done + 1):
            share = min(step / warm_up, (self.steps - step + 1) / max(1, self.steps - warm_up), 1)
            for group, rate in zip(self.optimizer.param_groups, peak_rates, strict=True):
                group["lr"] = rate * share
            backward(batch, step)
            torch.nn.utils.clip_grad_norm_(self.clipped, MAX_GRADIENT_NORM)
            self.optimizer.step()
            self.optimizer.zero_grad()
            if time.monotonic() - saved_at >= self.checkpoint_seconds:
                self._save(step)
                saved_at = time.monotonic()
            if progress:
                progress(step, self.steps)

    def _resume(self) -> int:
        """Load this run's checkpoint, if there is one, and return the steps that it had taken."""
        path = self.checkpoint
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file():
            return 0
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if saved["run"] != self.fingerprint:
            log.warning("%s is from other data or settings, so training starts over.", path)
            return 0
        self.state.load_state_dict(saved["state"])
        self.optimizer.load_state_dict(saved["optimizer"])
        log.info("Resuming after step %d.", saved["step"])
        return int(saved["step"])

    def _save(self, step: int) -> None:
        states = {"state": self.state.state_dict(), "optimizer": self.optimizer.state_dict()}
        content = io.BytesIO()  # On a full disk, torch's own writer raises no OSError.
        torch.save({"run": self.fingerprint, "step": step, **states}, content)
        with whole_file(self.checkpoint) as draft:
            draft.write_bytes(content.getbuffer())
