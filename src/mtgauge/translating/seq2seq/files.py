"""Finds a model's files, tells whether it is an encoder-decoder, and converts it once."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtgauge.core.cache import cached_folder, key_of
from mtgauge.core.errors import ModelError, MtgaugeError, first_line, needs_extra
from mtgauge.core.files import cache_folder
from mtgauge.core.hub import download, downloaded

FORMAT_VERSION = 1
CONVERTIBLE = ("bart", "m2m_100", "marian", "mbart", "mt5", "pegasus", "t5", "umt5")
"""The families that run on CTranslate2. Any other runs on torch."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Seq2SeqFiles:
    """An encoder-decoder as transformers saved it. `digest` changes when its files do."""

    name: str
    """A folder, or a Hub id."""
    revision: str | None
    config: dict[str, Any]
    digest: str

    @contextmanager
    def loading(self) -> Iterator[Any]:
        """Yield the transformers module, silenced, and turn its failures into a `ModelError`."""
        with needs_extra("torch", "Preparing an encoder-decoder"):
            import transformers

            from mtgauge.models.devices import quiet_transformers
        try:
            with quiet_transformers(), warnings.catch_warnings(action="ignore"):
                yield transformers
        except MtgaugeError:
            raise
        except Exception as error:  # Each library, and each file format, has errors of its own.
            raise ModelError(f"Cannot load {self.name}: {first_line(error)}.") from error

    def load(self, kind: str, **keywords: Any) -> Any:
        """Load the class of transformers that `kind` names. No code of the model's own is run."""
        with self.loading() as transformers:
            return getattr(transformers, kind).from_pretrained(
                self.name, revision=self.revision, trust_remote_code=False, **keywords
            )

    def converted(self, quantization: str) -> Path:
        """Return the folder of the model in CTranslate2's format, which is made on first use."""

        def convert(folder: Path) -> None:
            log.info("Preparing %s. This happens once.", self.name)
            with self.loading():
                from mtgauge.translating.seq2seq.converter import Converter

                converter = Converter(self.name, self.revision, self.config["vocab_size"])
                converter.save(folder, quantization)

        return cached_folder(self.cache_path(quantization), convert)

    def cache_path(self, part: str) -> Path:
        return cache_folder() / "runtimes" / f"seq2seq-{self.digest}-{part}-{FORMAT_VERSION}"


def find_encoder_decoder(name: str) -> Seq2SeqFiles | None:
    """Return None for another kind of model, or a missing one, which the LLM loader reports."""
    folder, revision = Path(name).expanduser(), None
    if folder.is_dir():
        name = str(folder)
        files = [(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in folder.glob("*.*")]
        identity: Any = (str(folder.resolve()), sorted(files))
    else:
        try:  # A copy that is here already comes first, so that a rerun finds its translations.
            folder = (downloaded(name, "config.json") or download(name, "config.json")).parent
        except ModelError:
            return None
        name, revision = name.partition("@")[0], folder.name
        identity = (name, revision)
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(config, dict) or not config.get("is_encoder_decoder"):
        return None
    return Seq2SeqFiles(name, revision, config, key_of(identity).hex()[:12])
