"""Scores segments with the heads of COMET's five classes of model."""

from collections.abc import Iterator, Sequence
from itertools import count, groupby, islice, takewhile
from statistics import fmean

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn

from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.segments import Score, Span
from mtgauge.models.comet.checkpoint import CometCheckpoint
from mtgauge.models.comet.encoder import PAD, Embedded, TextEncoder, load_linear
from mtgauge.models.inference import PROBE, Ids

Triple = tuple[str, str, str | None]
"""A source, a translation and a reference."""

KEPT_VECTORS = 20_000
"""How many vectors are kept between calls, so that the next system finds its sources encoded."""
PAIRS = 1024
"""How many pairs of candidates the head reads at once."""
SPAN_WEIGHTS = (0.1667, 0.3333, 0.5)
XCOMET_WEIGHTS, XCOMET_SPAN_WEIGHT = (0.12, 0.33, 0.33), 0.22
PENALTIES, MOST_PENALTY = {"minor": 1, "major": 5, "critical": 10}, 25


class CometModel:
    """A COMET model encodes the sides apart or joined, as its class says, and applies its head."""

    def __init__(
        self, checkpoint: CometCheckpoint, mix: str | None, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._kind, self._settings = checkpoint.kind, checkpoint.settings
        self._joins = checkpoint.joins_inputs
        self._encoder = TextEncoder(checkpoint, mix, device, dtype)
        self._max_tokens = self._encoder.transformer.max_tokens
        path = checkpoint.tokenizer_file()
        try:
            self._tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises plain exceptions.
            raise ModelError(f"{path} is damaged: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._max_tokens - 2)
        keys = (f"estimator.ff.{3 * index}" for index in count())
        present = list(takewhile(lambda key: checkpoint.has(f"{key}.weight"), keys))
        if len(present) < 2 and self._kind != "ranking_metric":
            checkpoint.take(f"estimator.ff.{3 * len(present)}.weight")  # Names what is missing.
        self._maps = [load_linear(checkpoint, [key], device, torch.float32) for key in present]
        self._activation = _activation(self._settings.get("activations", "Tanh"))
        self._final = _activation(self._settings.get("final_activation") or "Identity")
        self._vectors: dict[Ids, Embedded] = {}
        checkpoint.report_unused()
        with torch.inference_mode():  # See `Linear`: the first call must not depend on the input.
            self._encoder.embed([tuple(self._tokenizer.encode(t).ids) for t in PROBE], None)

    def fits(self, source: str, translation: str) -> bool:
        """Say whether the pair, joined, stays below the encoder's limit."""
        return len(self._tokenizer.encode(translation, source)) < self._max_tokens - 2

    @torch.inference_mode()
    def score(self, triples: Sequence[Triple], batch_size: int | None) -> list[Score]:
        if self._kind == "referenceless_regression_metric":
            triples = [(source, translation, None) for source, translation, _ in triples]
        texts = list({text for triple in triples for text in triple if text is not None})
        tokens = dict(zip(texts, self._tokenizer.encode_batch(texts), strict=True))
        sides = [[None if t is None else tokens[t] for t in triple] for triple in triples]
        scorer = self._score_joined if self._joins else self._score_separate
        return list(scorer(sides, batch_size)) if sides else []

    def can_pair(self, texts: Sequence[str]) -> bool:
        """Say whether `pairwise` can score these: the model encodes each apart, and to its end."""
        encodings = self._tokenizer.encode_batch(list(texts))
        return self._kind == "regression_metric" and not any(one.overflowing for one in encodings)

    @torch.inference_mode()
    def pairwise(self, source: str, texts: Sequence[str], batch_size: int | None) -> Tensor:
        """Score each text with each as its reference: [as translation, as reference].

        Each text is encoded once. Only two of the head's six features depend on both texts of a
        pair, so its first layer maps the other four once for each text.
        """
        ids = [tuple(one.ids) for one in self._tokenizer.encode_batch([source, *texts])]
        embedded = self._encoder.embed(ids, batch_size)
        origin, vectors = embedded[ids[0]][0], torch.stack([embedded[one][0] for one in ids[1:]])
        weights, bias = self._maps[0].split(6)
        alone = torch.cat([vectors, vectors * origin, (vectors - origin).abs()], dim=1)
        as_translation = alone @ torch.cat([weights[0], *weights[4:]], dim=1).T + bias
        as_reference, of_pairs = vectors @ weights[1].T, torch.cat(weights[2:4], dim=1)
        scores = vectors.new_empty(len(texts), len(texts))
        # Those two features are the same both ways round, so a pair's two scores share them.
        for a, b in torch.triu_indices(*scores.shape, device=scores.device).split(PAIRS, dim=1):
            features = [vectors[a] * vectors[b], (vectors[a] - vectors[b]).abs()]
            shared = torch.cat(features, dim=1) @ of_pairs.T
            scores[a, b] = self._upper_head(shared + as_translation[a] + as_reference[b])
            scores[b, a] = self._upper_head(shared + as_translation[b] + as_reference[a])
        return scores.cpu()

    def _head(self, features: Tensor) -> Tensor:
        return self._upper_head(self._maps[0](features))

    def _upper_head(self, hidden: Tensor) -> Tensor:
        """Turn the output of the head's first map into scores."""
        for linear in self._maps[1:]:
            hidden = linear(self._activation(hidden))
        scores: Tensor = self._final(hidden)
        return scores[:, 0]

    def _score_separate(
        self, sides: Sequence[Sequence[Encoding | None]], batch_size: int | None
    ) -> Iterator[Score]:
        ids = [[tuple(side.ids) for side in row if side is not None] for row in sides]
        known = self._vectors
        known |= self._encoder.embed([t for row in ids for t in row if t not in known], batch_size)
        columns = [torch.stack([known[t][0] for t in column]) for column in zip(*ids, strict=True)]
        for text in list(islice(known, max(0, len(known) - KEPT_VECTORS))):
            del known[text]
        source, translation, reference = columns[0], columns[1], columns[-1]
        if self._kind == "ranking_metric":
            near, far = (
                nn.functional.pairwise_distance(translation, x) for x in (source, reference)
            )
            values = 1 / (1 + 2 * near * far / (near + far))
        else:
            features = [translation, reference if len(columns) == 3 else source]
            for other in (reference, source) if len(columns) == 3 else (source,):
                features += [translation * other, (translation - other).abs()]
            values = self._head(torch.cat(features, dim=1))
        for row, value in zip(sides, values.tolist(), strict=True):
            yield _score(value, any(side is not None and side.overflowing for side in row))

    def _score_joined(
        self, sides: Sequence[Sequence[Encoding | None]], batch_size: int | None
    ) -> Iterator[Score]:
        passes = [self._passes(*row) for row in sides]
        inputs = [ids for its_passes in passes for ids, _ in its_passes]
        embedded = self._encoder.embed(inputs, batch_size)
        values = iter(self._head(torch.stack([embedded[ids][0] for ids in inputs])).tolist())
        for (_, translation, _), its_passes in zip(sides, passes, strict=True):
            scores = list(islice(values, len(its_passes)))
            labels = [label for ids, _ in its_passes if (label := embedded[ids][1]) is not None]
            spans = self._spans(labels, translation) if labels and translation is not None else ()
            value = _xcomet(scores, spans) if self._kind == "xcomet_metric" else fmean(scores)
            yield _score(value, any(cut for _, cut in its_passes), spans)

    def _passes(self, *row: Encoding | None) -> list[tuple[Ids, bool]]:
        """Join the translation to the source, the reference and both, and say if each was cut."""
        source, translation, reference = row
        wanted = (
            ("src", "ref") if self._kind == "xcomet_metric" else self._settings["input_segments"]
        )
        given = zip(("src", "ref"), (source, reference), strict=True)
        others = [side for name, side in given if name in wanted and side is not None]
        if not others or translation is None:
            raise InputError("This COMET model needs a reference for each segment.")
        passes = []
        groups = [[others[0]], [others[1]], others] if len(others) > 1 else [others]
        for group in groups:
            ids = [token for token in translation.ids if token != PAD]
            for other in group:
                ids += [ids[-1], *(token for token in other.ids[1:] if token != PAD)]
            cut = len(ids) > self._max_tokens or any(s.overflowing for s in (translation, *group))
            passes.append((tuple(ids[: self._max_tokens]), cut))
        return passes

    def _spans(self, labels: Sequence[Tensor], translation: Encoding) -> tuple[Span, ...]:
        """Return the runs of error tokens. As in COMET, a run has its first token's severity, and
        is lost if it never ends."""
        offsets, names = translation.offsets, self._settings["error_labels"]
        weights = SPAN_WEIGHTS if len(labels) > 1 else (1.0,)
        size = min(len(offsets), *map(len, labels))
        mixed = torch.stack(
            [w * label[:size] for w, label in zip(weights, labels, strict=True)]
        ).sum(0)
        probabilities, chosen = (values.tolist() for values in mixed.max(dim=1))
        runs = (list(run) for wrong, run in groupby(range(size), lambda i: chosen[i] > 0) if wrong)
        return tuple(
            Span(
                offsets[run[0]][0],
                offsets[run[-1]][1],
                severity=names[chosen[run[0]] - 1],
                confidence=round(fmean(probabilities[index] for index in run), 4),
            )
            for run in runs
            if run[-1] < size - 1
        )


def _xcomet(scores: Sequence[float], spans: Sequence[Span]) -> float:
    weights = XCOMET_WEIGHTS if len(scores) > 1 else (sum(XCOMET_WEIGHTS),)
    penalty = min(MOST_PENALTY, sum(PENALTIES[span.severity] for span in spans))
    regression = sum(w * min(score, 1.0) for w, score in zip(weights, scores, strict=True))
    return regression + XCOMET_SPAN_WEIGHT * (1 - penalty / MOST_PENALTY)


def _score(value: float, truncated: bool, spans: tuple[Span, ...] = ()) -> Score:
    return Score(round(value, 6), spans=spans, details={"truncated": bool(truncated)})


def _activation(name: str) -> nn.Module:
    if not (kind := getattr(nn, name.title(), None)):
        raise ModelError(f"The checkpoint names an unknown activation: {name}.")
    module: nn.Module = kind()
    return module
