"""Finds a COMET model's files, on disk or on the Hub. Nothing here needs torch."""

import hashlib
import re
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mtgauge.core.errors import ModelError
from mtgauge.core.hub import download

SETTINGS, WEIGHTS = "hparams.yaml", "checkpoints/model.ckpt"

# What is known of Unbabel's published models before any of their files is fetched.
ALIASES = {"comet": "Unbabel/wmt22-comet-da", "cometkiwi": "Unbabel/wmt22-cometkiwi-da"}
NEEDS_REFERENCE = {"Unbabel/wmt22-comet-da": True, "Unbabel/wmt22-cometkiwi-da": False}
KIWI_OR_XCOMET = r"wmt2[23]-cometkiwi-da(-xx?l)?|xcomet-xx?l"
NON_COMMERCIAL = rf"{KIWI_OR_XCOMET}|wmt22-unite-da|unite-xx?l"


@dataclass(frozen=True)
class CometFiles:
    """`name` is a Hub id with an optional `@revision`, a model's folder, or a checkpoint in one."""

    name: str

    @property
    def is_local(self) -> bool:
        return Path(self.name).exists()

    @property
    def is_non_commercial(self) -> bool:
        return self._is_named(NON_COMMERCIAL)

    @cached_property
    def settings(self) -> dict[str, object]:
        """The settings are those of `hparams.yaml`, with every value as text."""
        import yaml

        path = Path(self.name)
        if self.is_local:
            path = (path.absolute().parent.parent if path.is_file() else path) / SETTINGS
        else:
            path = download(self.name, SETTINGS)
        try:
            settings = yaml.load(path.read_bytes(), yaml.BaseLoader)  # It builds no objects.
        except (OSError, yaml.YAMLError) as error:
            raise ModelError(f"Cannot read {path}, which a COMET model needs: {error}") from error
        if not isinstance(settings, dict) or "class_identifier" not in settings:
            raise ModelError(f"{path} has no class_identifier, so it is not a COMET model's.")
        return settings

    @property
    def forced_mix(self) -> str | None:
        """The published Kiwi and XCOMET models ran softmax, though they ask for sparsemax."""
        patched = self.settings.get("layer_transformation") == "sparsemax_patch"
        return "softmax" if patched or self._is_named(KIWI_OR_XCOMET) else None

    @cached_property
    def checkpoint(self) -> Path:
        path = Path(self.name)
        if not self.is_local:
            return download(self.name, WEIGHTS)
        if path.is_file() or (path / WEIGHTS).is_file():
            return path if path.is_file() else path / WEIGHTS
        checkpoints = sorted(path.glob("checkpoints/*.ckpt"))
        if len(checkpoints) != 1:
            raise ModelError(
                f"{path / 'checkpoints'} holds {len(checkpoints)} .ckpt files. Name the one to use."
            )
        return checkpoints[0]

    @cached_property
    def digest(self) -> str:
        """The digest follows the weights. An archive's checksums spare reading gigabytes."""
        try:
            with zipfile.ZipFile(self.checkpoint) as archive:
                sums = [(part.file_size, part.CRC) for part in archive.infolist()]
            if all(checksum for size, checksum in sums if size):
                return hashlib.sha256(repr(sums).encode()).hexdigest()[:12]
        except zipfile.BadZipFile:
            pass  # torch's older format.
        with self.checkpoint.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]

    def _is_named(self, pattern: str) -> bool:
        """Say whether the Hub id or a copy's path, in the Hub's cache too, matches a name."""
        path = Path(self.name).absolute() if self.is_local else Path(self.name.partition("@")[0])
        parts = (part.removeprefix("models--Unbabel--") for part in path.parts[-5:])
        return any(re.fullmatch(pattern, part, re.IGNORECASE) for part in parts)
