"""A folder of output in numbered shards, each of which appears whole, so that a run can resume."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtgauge.core.errors import InputError
from mtgauge.core.files import RUN_FOLDER, SUCCESS, whole_file
from mtgauge.core.versioned import JsonFormat

PLAN = JsonFormat(what="the plan of a folder of shards", remedy="Name a new folder.", version=1)


@dataclass(frozen=True)
class Shards:
    """A folder of shards. Its subfolder `_mtgauge` holds the plan, and a receipt for each shard."""

    folder: Path
    form: str

    def shard(self, number: int) -> Path:
        return self.folder / f"part-{number:06}.{self.form}"

    def staged(self, number: int) -> Path:
        """Return the path of a shard's copied input, for an input that workers cannot read."""
        return self.folder / RUN_FOLDER / "staged" / f"{number:06}.pickle"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Make the folder, and keep other runs out of it."""
        from filelock import FileLock, Timeout

        folder, state = self.folder, self.folder / RUN_FOLDER
        if (
            folder.exists()
            and not state.is_dir()
            and (not folder.is_dir() or any(folder.iterdir()))
        ):
            raise InputError(f"{folder} holds other data. Name a new folder for the shards.")
        if not folder.parent.is_dir():
            raise InputError(f"Cannot write {folder}: the folder {folder.parent} does not exist.")
        state.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(state / "lock", timeout=0).acquire()
        except Timeout as error:
            raise InputError(f"Another run is writing to {folder}. Wait for it.") from error
        with lock:
            try:
                self.staged(0).parent.mkdir(exist_ok=True)
                yield
            finally:
                shutil.rmtree(self.staged(0).parent, ignore_errors=True)

    @property
    def plan(self) -> dict[str, Any]:
        """The plan of the run that made the shards, which is empty if there are none yet."""
        if not any(self.folder.glob("part-*")):
            return {}
        if not self.is_begun:
            raise InputError(f"{self.folder} is not from this mtgauge. Name a new folder.")
        with PLAN.reading(self._plan_file) as plan:
            return plan

    def begin(self, plan: Mapping[str, Any]) -> None:
        """Save the plan, and refuse to mix the shards of two plans."""
        earlier, plan = self.plan, json.loads(json.dumps(plan))
        if earlier and (changed := [key for key in plan if earlier.get(key) != plan[key]]):
            raise InputError(
                f"{self.folder} holds shards from a run that differs in its "
                f"{' and '.join(changed)}. Name a new folder, or delete this one."
            )
        (self.folder / SUCCESS).unlink(missing_ok=True)
        for receipt in [] if earlier else list(self.folder.glob(f"{RUN_FOLDER}/*.json")):
            receipt.unlink()
        PLAN.write(self._plan_file, plan)

    @property
    def is_begun(self) -> bool:
        return self._plan_file.is_file()

    def receipt(self, number: int) -> Any:
        """Return what `save_receipt` was given for a shard that is there, or else None."""
        with suppress(FileNotFoundError, ValueError):
            if self.shard(number).is_file():
                return json.loads(self._receipt(number).read_bytes())
        return None

    def save_receipt(self, number: int, receipt: Any) -> None:
        with whole_file(self._receipt(number)) as draft:
            draft.write_text(json.dumps(receipt, indent=1) + "\n")

    def finish(self) -> None:
        """Clear away the drafts of killed workers, and mark the folder as Spark does."""
        for draft in [*self.folder.glob(".*.part-*"), *self.folder.glob(f"{RUN_FOLDER}/.*")]:
            draft.unlink(missing_ok=True)
        (self.folder / SUCCESS).touch()

    @property
    def _plan_file(self) -> Path:
        return self.folder / RUN_FOLDER / "plan.json"

    def _receipt(self, number: int) -> Path:
        return self.folder / RUN_FOLDER / f"{number:06}.json"
