"""Where a local model's files are, and what fixes their content. This loads no torch."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mtgauge.errors import ModelError

ADAPTER_CONFIG = "adapter_config.json"
NEEDED = [
    "*.json",
    "model*.safetensors",
    "adapter_model.safetensors",
    "*.jinja",
    "*.model",
    "*.txt",
]
INDEX = "model.safetensors.index.json"
WEIGHT_FILES = ("model.safetensors", "adapter_model.safetensors", INDEX)
SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Weights:
    """A Hub id or a folder, of a whole model or of a LoRA adapter that names its base."""

    name: str

    @cached_property
    def folder(self) -> Path:
        if (path := Path(self.name).expanduser()).is_dir():
            return path.resolve()
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        try:
            # A model that is here already is used as it is, so that a rerun finds its replies.
            for name in WEIGHT_FILES:
                found = try_to_load_from_cache(self.name, name)
                if isinstance(found, str) and _is_whole(Path(found).parent):
                    return Path(found).parent
            return Path(snapshot_download(self.name, allow_patterns=NEEDED))
        except Exception as error:  # The Hub's client passes on those of its HTTP library.
            reason = str(error).strip().split("\n")[0]
            raise ModelError(
                f"'{self.name}' is neither a folder nor a model that the Hugging Face Hub gives: "
                f"{reason}"
            ) from error

    @cached_property
    def base(self) -> "Weights | None":
        """The model under an adapter."""
        if not (config := self.folder / ADAPTER_CONFIG).exists():
            return None
        try:
            base = Weights(json.loads(config.read_bytes())["base_model_name_or_path"])
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{config} does not name the adapter's base model.") from error
        if (base.folder / ADAPTER_CONFIG).exists():
            raise ModelError(f"The base model of {self.name} is itself an adapter.")
        return base

    @cached_property
    def digest(self) -> str:
        """Of the files' content. Large files are sampled in 256 places, as they may fill a disk."""
        digest = hashlib.sha256(self.base.digest.encode() if self.base else b"")
        for path in sorted({path for pattern in NEEDED for path in self.folder.glob(pattern)}):
            size = path.stat().st_size
            digest.update(f"{path.name} {size}".encode())
            with path.open("rb") as file:
                for start in range(0, size, max(SAMPLE_BYTES, size // 256)):
                    file.seek(start)
                    digest.update(file.read(SAMPLE_BYTES))
        return digest.hexdigest()[:12]


def _is_whole(folder: Path) -> bool:
    """Whether a download ran to its end."""
    if (folder / ADAPTER_CONFIG).exists():
        return True
    index = folder / INDEX
    shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
    names = {"config.json", "tokenizer.json", "tokenizer_config.json", *shards}
    return all((folder / name).exists() for name in names)
