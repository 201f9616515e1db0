"""Merges an adapter into its base, and writes it as an int8 CTranslate2 model, without torch."""

import json
import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.cache import cached_folder
from mtgauge.core.errors import ModelError
from mtgauge.core.files import PathLike, cache_folder
from mtgauge.models.gauge.model import ADAPTED, BaseFolder, Model

BUILD_VERSION = 3
"""Raise this with any change to what a conversion writes."""
INT8 = f"int8:{BUILD_VERSION}"
"""Signatures name a converted model so, since each way of rounding gives its own results."""

log = logging.getLogger(__name__)


def runtime_folder(model: Model, copies: Sequence[PathLike] = ()) -> Path:
    """Return the cache's folder of the converted model, which is built on first use.

    `copies` are folders that may hold its base encoder.
    """

    def fill(draft: Path) -> None:
        log.info("Preparing the model. This happens once.")
        base = model.shape.base.locate(copies)
        specification = _specification(model, base)
        specification.save(str(draft))
        arrays = [v for v in specification.variables().values() if hasattr(v, "shape")]
        (draft / "parameters.txt").write_text(str(sum(math.prod(a.shape) for a in arrays)))
        (draft / "tokenizer.json").write_bytes(_sorted_tokenizer(base))

    return cached_folder(cache_folder() / "runtimes" / f"{model.digest}-{BUILD_VERSION}", fill)


def _sorted_tokenizer(base: BaseFolder) -> bytes:
    """Return the base's tokenizer with its vocabulary in order, which loads a third faster."""
    try:
        tokenizer = json.loads((base.path / "tokenizer.json").read_bytes())
        return json.dumps(tokenizer, sort_keys=True, ensure_ascii=False).encode()
    except ValueError as error:
        raise ModelError(f"The tokenizer in {base.path} is damaged: {error}") from error


def _specification(model: Model, base: BaseFolder) -> Any:
    from ctranslate2 import specs  # Imports torch where it is installed, so only a build does.

    config = base.config
    if config["hidden_act"] != "gelu":
        raise ModelError(f"{base.path} uses {config['hidden_act']}; only gelu is supported.")
    encoder = specs.TransformerEncoderSpec(
        model.shape.layers,
        len(model.tensor(base, f"encoder.layer.0.{ADAPTED[0]}.bias")) // base.head_size,
        head_dim=base.head_size,
        pre_norm=False,
        # This form is 3% faster, and moves scores by under a tenth as much as rounding does.
        activation=specs.Activation.GELUTanh,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    words, sides = encoder.embeddings
    # The vocabulary is most of the model: in blocks, it never stands whole in float32.
    blocks = (slice(start, start + 8192) for start in range(0, config["vocab_size"], 8192))
    vectors = (base.tensor("embeddings.word_embeddings.weight", rows) for rows in blocks)
    _set_int8(words, vectors, multiplied=False)
    first_type = base.tensor("embeddings.token_type_embeddings.weight")[0]
    _set_int8(sides, [model.weights["sides"].astype(np.float32)], multiplied=False)
    positions = base.tensor("embeddings.position_embeddings.weight")[base.first_position :]
    encoder.position_encodings.encodings = positions + first_type
    _set_norm(encoder.layernorm_embedding, model, base, "embeddings")

    for index, layer in enumerate(encoder.layer):
        prefix = f"encoder.layer.{index}"
        query, key, value, mixed, widened, narrowed = (f"{prefix}.{name}" for name in ADAPTED)
        for linear, names in (
            (layer.self_attention.linear[0], [query, key, value]),
            (layer.self_attention.linear[1], [mixed]),
            (layer.ffn.linear_0, [widened]),
            (layer.ffn.linear_1, [narrowed]),
        ):
            _set_int8(linear, (model.merged(base, name) for name in names))
            linear.bias = np.concatenate([model.tensor(base, f"{name}.bias") for name in names])
        _set_norm(layer.self_attention.layer_norm, model, base, f"{prefix}.attention.output")
        _set_norm(layer.ffn.layer_norm, model, base, f"{prefix}.output")

    specification = specs.TransformerEncoderModelSpec(encoder)
    specification.config.layer_norm_epsilon = config["layer_norm_eps"]
    specification.config.unk_token = "0"
    # The runtime is given ids, so its vocabulary only has to be of the right size. One word
    # throughout spares each start the building of a large table.
    specification.register_vocabulary(["0"] * config["vocab_size"])
    specification.validate()
    return specification


def _set_int8(layer: Any, blocks: Iterable[NDArray[np.float32]], multiplied: bool = True) -> None:
    """Give a layer the rows of `blocks`, each scaled to fill as much of int8's range as is safe.

    An x86 processor without VNNI multiplies two neighbouring weights by inputs of up to 255, and
    clips their sum to 16 bits. Where no two neighbours add up to more than 128, nothing is clipped,
    and every processor gives the same integers. That costs half as many bits as 7-bit weights.
    """
    weights, scales = [], []
    for block in blocks:
        largest = np.abs(block).max(axis=1, initial=1e-8)
        if multiplied:
            sums = block[:, :-1:2] + block[:, 1::2]
            largest = np.maximum(largest, np.abs(sums).max(axis=1))
        scale = 127 / largest
        weights.append(np.rint(block * scale[:, None]).astype(np.int8))
        scales.append(scale.astype(np.float32))
    layer.weight, layer.weight_scale = np.concatenate(weights), np.concatenate(scales)


def _set_norm(norm: Any, model: Model, base: BaseFolder, prefix: str) -> None:
    norm.gamma = model.tensor(base, f"{prefix}.LayerNorm.weight")
    norm.beta = model.tensor(base, f"{prefix}.LayerNorm.bias")
