"""Text to a model's tokens and back, without the seconds that importing transformers takes."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from mtgauge.prepared import prepared_folder
from mtgauge.translators.seq2seq.checkpoint import Checkpoint


class Vocabulary:
    """Marian's and M2M's tokenizers have no fast form, so those two do load transformers."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        folder = prepared_folder(checkpoint.kept("tokens"), self._describe)
        self.facts: dict[str, Any] = json.loads((folder / "facts.json").read_bytes())
        """The tokenizer's kind, its marked tokens, and the languages and beam that it states."""
        self._hidden, self._fast = set(self.facts["hidden"]), None
        if (folder / "tokenizer.json").exists():
            self._fast = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._fast.no_truncation()
            self._fast.no_padding()
            self._fast.encode_special_tokens = True  # A "</s>" in the user's text is only text.

    @cached_property
    def full(self) -> Any:
        """The tokenizer of transformers."""
        return self._checkpoint.load("AutoTokenizer")

    def split(self, text: str) -> list[str]:
        """With no special token."""
        if self._fast:
            ids = self._fast.encode(text, add_special_tokens=False).ids
            return list(filter(None, map(self._fast.id_to_token, ids)))
        ids = self.full.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(self.full.convert_ids_to_tokens(ids))

    def join(self, tokens: list[str]) -> str:
        tokens = [token for token in tokens if token not in self._hidden]
        if self._fast:
            ids = [i for token in tokens if (i := self._fast.token_to_id(token)) is not None]
            return " ".join(self._fast.decode(ids).split())
        return " ".join(self.full.convert_tokens_to_string(tokens).split())

    def _describe(self, folder: Path) -> None:
        tokenizer = self.full
        if backend := getattr(tokenizer, "backend_tokenizer", None):
            backend.save(str(folder / "tokenizer.json"))
        marked = [*tokenizer.get_vocab(), *getattr(tokenizer, "lang_token_to_id", ())]
        plain = tokenizer.convert_ids_to_tokens(tokenizer.encode(""))
        facts = {
            "kind": type(tokenizer).__name__,
            "hidden": tokenizer.all_special_tokens,
            "start": [token for token in plain[:-1] if token == tokenizer.bos_token],
            "end": tokenizer.eos_token,
            "marked": sorted({t for t in marked if "_" in t or t.startswith((">>", "<2"))}),
            "languages": [
                getattr(tokenizer, f"{side}_lang", None) for side in ("source", "target")
            ],
            "beam": self._stated_beam(),
        }
        (folder / "facts.json").write_text(json.dumps(facts))

    def _stated_beam(self) -> int | None:
        checkpoint = self._checkpoint
        with checkpoint.loading() as transformers:
            try:
                stated = transformers.GenerationConfig.from_pretrained(
                    checkpoint.name, revision=checkpoint.revision
                ).num_beams
            except OSError:  # Older models have no such file.
                stated = None
        beam: int | None = stated or checkpoint.config.get("num_beams")
        return beam
