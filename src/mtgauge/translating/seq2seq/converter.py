"""CTranslate2's converter, with a vocabulary that has a token for each of the model's rows."""

from typing import Any

from ctranslate2.converters import TransformersConverter


class Converter(TransformersConverter):  # type: ignore[misc]
    """M2M's tokenizer leaves its languages out of its vocabulary, and models pad theirs."""

    def __init__(self, name: str, revision: str | None, size: int) -> None:
        super().__init__(name, revision=revision)
        self._size = size

    def load_model(self, kind: Any, name: str, **how: Any) -> Any:
        return super().load_model(kind, name, use_kernels=False, **how)

    def load_tokenizer(self, kind: Any, name: str, **how: Any) -> Any:
        tokenizer = super().load_tokenizer(kind, name, **how)
        known = tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})
        tokens = {index: token for token, index in known.items()}
        whole = {tokens.get(index, f"<unused {index}>"): index for index in range(self._size)}
        tokenizer.get_vocab, tokenizer.num_madeup_words = whole.copy, 0
        return tokenizer

    def _load(self) -> Any:
        """mBART-50 starts from the end token, and its tokenizer may name no other for a start."""
        specification = super()._load()
        config = specification.config
        config.bos_token = config.bos_token or config.eos_token
        config.decoder_start_token = config.decoder_start_token or config.eos_token
        return specification
