"""Converts a model for CTranslate2. Importing this module loads torch and transformers."""

import json
from pathlib import Path
from typing import Any

from ctranslate2.converters import TransformersConverter


class Converter(TransformersConverter):  # type: ignore[misc]
    """CTranslate2's converter, with a vocabulary that has a token for each of the model's rows.

    M2M's tokenizer leaves its languages out of its vocabulary, and models pad theirs.
    """

    def __init__(self, name: str, revision: str | None, size: int) -> None:
        super().__init__(name, revision=revision)
        self._size = size

    def load_model(self, kind: Any, name: str, **keywords: Any) -> Any:
        return super().load_model(kind, name, use_kernels=False, **keywords)

    def load_tokenizer(self, kind: Any, name: str, **keywords: Any) -> Any:
        tokenizer = super().load_tokenizer(kind, name, **keywords)
        known = tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})
        tokens = {index: token for token, index in known.items()}
        whole = {tokens.get(index, f"<unused {index}>"): index for index in range(self._size)}
        tokenizer.get_vocab, tokenizer.num_madeup_words = whole.copy, 0
        return tokenizer

    def save(self, folder: Path, quantization: str) -> None:
        self.convert(str(folder), quantization=quantization, force=True)
        # mBART-50 starts from the end token, and its tokenizer may name no other for a start.
        config = json.loads((path := folder / "config.json").read_bytes())
        for token in ("bos_token", "decoder_start_token"):
            config[token] = config.get(token) or config["eos_token"]
        path.write_text(json.dumps(config, indent=2), "utf-8")
