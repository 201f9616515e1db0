"""Finds a model, tells whether it is an encoder-decoder, and prepares it once."""

import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtgauge.core.cache import cached_folder, key_of
from mtgauge.core.errors import ModelError, MtgaugeError, needs_extra
from mtgauge.core.files import cache_folder

FORMAT_VERSION = 1
CONVERTIBLE = ("bart", "m2m_100", "marian", "mbart", "mt5", "pegasus", "t5", "umt5")
"""The families that run on CTranslate2. Any other runs on torch."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """A folder, or a Hub id."""
    revision: str | None
    config: dict[str, Any]
    digest: str

    @contextmanager
    def loading(self) -> Iterator[Any]:
        """Yield transformers, quiet, with its failures as ours."""
        with needs_extra("torch", "Preparing an encoder-decoder"):
            import transformers

            from mtgauge.models.loading import quiet_transformers
        # For a model with only pytorch_model.bin, transformers would post its id to a service
        # that converts it, from a thread that outlives the load.
        os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
        try:
            with quiet_transformers(), warnings.catch_warnings(action="ignore"):
                yield transformers
        except MtgaugeError:
            raise
        except Exception as error:  # Each library, and each file format, has errors of its own.
            reason = str(error).strip().split("\n")[0]
            raise ModelError(f"Cannot load {self.name}: {reason}") from error

    def load(self, kind: str, **how: Any) -> Any:
        """`kind` names a class of transformers. No code of the model's own is run."""
        with self.loading() as transformers:
            return getattr(transformers, kind).from_pretrained(
                self.name, revision=self.revision, trust_remote_code=False, **how
            )

    def converted(self, quantization: str) -> Path:
        """The folder of the model in CTranslate2's format."""

        def convert(folder: Path) -> None:
            log.info("Preparing %s. This happens once.", self.name)
            with self.loading():
                from mtgauge.translating.seq2seq.converter import Converter

                converter = Converter(self.name, self.revision, self.config["vocab_size"])
                converter.convert(str(folder), quantization=quantization, force=True)

        return cached_folder(self.kept(quantization), convert)

    def kept(self, part: str) -> Path:
        return cache_folder() / "runtimes" / f"seq2seq-{self.digest}-{part}-{FORMAT_VERSION}"


def find_encoder_decoder(name: str) -> Checkpoint | None:
    """None for any other model, and for one that is not found: the LLM layer says why."""
    folder, revision = Path(name).expanduser(), None
    if folder.is_dir():
        name = str(folder)
        files = [(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in folder.glob("*.*")]
        identity: Any = (str(folder.resolve()), sorted(files))
    elif (config_path := _hub_config(name)) is None:
        return None
    else:
        folder = config_path.parent
        identity = (name, revision := folder.name)
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(config, dict) or not config.get("is_encoder_decoder"):
        return None
    return Checkpoint(name, revision, config, key_of(identity).hex()[:12])


def _hub_config(name: str) -> Path | None:
    """A model that is here already is used as it is, so that a rerun finds its translations."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, "config.json")
        return Path(found if isinstance(found, str) else hf_hub_download(name, "config.json"))
    except Exception:  # The Hub's client passes on those of its HTTP library.
        return None
