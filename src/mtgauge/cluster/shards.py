"""A folder of output in numbered shards, each of which appears whole, so that a run can resume."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtgauge.core.errors import InputError
from mtgauge.core.files import whole_file

FORMAT_VERSION = 1
RUN, SUCCESS = "_mtgauge", "_SUCCESS"


def check_finished(folder: Path) -> None:
    if (folder / RUN).is_dir() and not (folder / SUCCESS).exists():
        raise InputError(f"{folder} is unfinished. Run the command that made it again.")


@dataclass(frozen=True)
class Shards:
    """Beside the shards, `_mtgauge` holds the run's plan and a receipt for each finished one."""

    folder: Path
    form: str

    def shard(self, number: int) -> Path:
        return self.folder / f"part-{number:06}.{self.form}"

    def staged(self, number: int) -> Path:
        """Where the input of a shard waits, if workers cannot take it from the input itself."""
        return self.folder / RUN / "staged" / f"{number:06}.jsonl"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Make the folder, and keep other runs out of it."""
        from filelock import FileLock, Timeout

        folder, own = self.folder, self.folder / RUN
        if folder.exists() and not own.is_dir() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} holds other data. Name a new folder for the shards.")
        if not folder.parent.is_dir():
            raise InputError(f"Cannot write {folder}: the folder {folder.parent} does not exist.")
        own.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(own / "lock", timeout=0).acquire()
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
        """That of the run which made the shards. Empty if there are none yet."""
        if not any(self.folder.glob("part-*")):
            return {}
        plan: dict[str, Any] = _load(self.folder / RUN / "plan.json") or {"version": None}
        if plan.pop("version", None) != FORMAT_VERSION:
            raise InputError(f"{self.folder} is not from this mtgauge. Name a new folder.")
        return plan

    def begin(self, plan: Mapping[str, Any]) -> None:
        """Refuses to mix the shards of two plans."""
        earlier, plan = self.plan, json.loads(json.dumps(plan))
        if earlier and (changed := [key for key in plan if earlier.get(key) != plan[key]]):
            raise InputError(
                f"{self.folder} holds shards from a run that differs in its "
                f"{' and '.join(changed)}. Name a new folder, or delete this one."
            )
        (self.folder / SUCCESS).unlink(missing_ok=True)
        for receipt in [] if earlier else list(self.folder.glob(f"{RUN}/*.json")):
            receipt.unlink()
        _save(self.folder / RUN / "plan.json", {"version": FORMAT_VERSION, **plan})

    @property
    def is_begun(self) -> bool:
        return (self.folder / RUN / "plan.json").is_file()

    def receipt(self, number: int) -> Any:
        """What `sign` was given for a shard that is there, or None."""
        return _load(self._receipt(number)) if self.shard(number).is_file() else None

    def sign(self, number: int, receipt: Any) -> None:
        _save(self._receipt(number), receipt)

    def finish(self) -> None:
        """Clear away the drafts of killed workers, and mark the folder as Spark does."""
        for draft in [*self.folder.glob(".*.part-*"), *self.folder.glob(f"{RUN}/.*")]:
            draft.unlink(missing_ok=True)
        (self.folder / SUCCESS).touch()

    def _receipt(self, number: int) -> Path:
        return self.folder / RUN / f"{number:06}.json"


def _load(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _save(path: Path, value: Any) -> None:
    with whole_file(path) as draft:
        draft.write_text(json.dumps(value, indent=1) + "\n")
