"""The JSON of requests and answers. The schema states this server's own limits and metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    Base64Bytes,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    model_validator,
)

from mtgauge.core.errors import InputError
from mtgauge.core.languages import parse_pair
from mtgauge.core.segments import Metric, Role, Segment
from mtgauge.formats.inputs import Input
from mtgauge.server.options import ServeOptions

MOST_REFERENCES, MOST_KEYS = 16, 100
EXAMPLE = {"source": "The ferry leaves at nine.", "translation": "Die Fähre legt um neun ab."}
Label = Annotated[str, Field(max_length=1000)]
PairName = Annotated[str, Field(max_length=60, examples=["en-de", "en-US:pt-BR"])]
Decision = Literal["accept", "review"]
Threshold = Annotated[float, Field(allow_inf_nan=False)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _few_keys(cls, given: Any) -> Any:
        """Each unknown key would get an error of its own, and a body can hold a million."""
        if isinstance(given, dict) and len(given) > MOST_KEYS:
            raise ValueError(f"it has {len(given):,} keys; use {', '.join(cls.model_fields)}")
        return given


class Problem(BaseModel):
    detail: str


class Edits(Strict):
    file: Annotated[Base64Bytes, Field(strict=False, description="The original file, in base64.")]
    verdicts: str = Field(description="The text of the table that the review page saves.")


class Edited(BaseModel):
    name: str
    file: str = Field(description="The file with the verdicts and edits in it, in base64.")
    problems: list[str] = Field(description="Why each of the others was not applied.")
    warnings: list[str]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Progress(BaseModel):
    """Both are 0 until the file is read, and once it is answered."""

    done: int = 0
    total: int = 0


class Span(BaseModel):
    """An error at translation[start:end], counted in Unicode code points."""

    text: str
    start: int
    end: int
    severity: str
    confidence: float | None = None
    category: str | None = None


@dataclass(frozen=True)
class Messages:
    """The models of the two requests, and of their answers."""

    score: type[BaseModel]
    triage: type[BaseModel]
    scores: type[BaseModel]
    decisions: type[BaseModel]


def messages(metrics: Sequence[Metric], options: ServeOptions) -> Messages:
    """Make the models for a server with these metrics and limits."""
    text: Any = Annotated[str, Field(max_length=options.max_characters)]
    texts: Any = Annotated[list[text], Field(max_length=MOST_REFERENCES)]
    references = Annotated[texts, BeforeValidator(_listed, json_schema_input_type=text | texts)]
    name: Any = Literal[tuple(metric.name for metric in metrics)]

    class Item(Strict):
        id: Label | int | None = Field(None, description="Repeated in the result.")
        source: text | None = None
        translation: text
        reference: references | None = None
        document: Label | None = Field(None, description="Its id, for the doc- metrics.")
        pair: PairName | None = None

    class Segments(Strict):
        segments: list[Item] = Field(
            max_length=options.max_segments, fail_fast=True, examples=[[EXAMPLE]]
        )
        pair: PairName | None = Field(None, description="For segments that name none.")

    class ScoreRequest(Segments):
        metrics: list[name] | None = Field(
            None, fail_fast=True, description="Unless given, all that the segments allow."
        )

    class TriageRequest(Segments):
        threshold: Threshold | None = Field(None, description="In place of the server's policy.")

    result = _result(metrics)
    decided = create_model("Decided", __base__=result, decision=(Decision, Field()))
    return Messages(
        ScoreRequest,
        TriageRequest,
        _answer("Scores", result),
        _answer("Decisions", decided, statement=(str, Field(description="The bound on errors."))),
    )


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _result(metrics: Sequence[Metric]) -> type[BaseModel]:
    columns: dict[str, Any] = {}
    for number, metric in enumerate(metrics):
        for suffix, kind in (("", float | None), ("_reason", str), ("_spans", list[Span])):
            key = metric.name + suffix
            columns[f"metric{number}{suffix}"] = (kind, Field(None, alias=key, title=key))
    return create_model(
        "Result",
        __config__=ConfigDict(extra="allow"),
        id=(str | int | None, None),
        **columns,
        flags=(list[str], Field(description="The checks that failed.")),
        notes=(list[str], Field([], description="The reasons, for people.")),
    )


def _answer(name: str, result: Any, **more: Any) -> type[BaseModel]:
    return create_model(
        name,
        results=(list[result], Field(description="One a segment, in order.")),
        signatures=(dict[str, str], Field()),
        warnings=(list[str], Field()),
        **more,
    )


def input_of(items: Sequence[Any], pair: str | None) -> Input:
    """Read the `segments` of a request. A side counts as given if any of them has it."""
    segments = [_segment(item, f"segments.{index}", pair) for index, item in enumerate(items)]
    sides: tuple[Role, ...] = ("source", "translation", "reference", "document")
    roles = frozenset(
        side for side in sides if not items or any(getattr(i, side) is not None for i in items)
    )
    return Input("the request", len(segments), (), roles, segments.__iter__)


def _segment(item: Any, place: str, pair: str | None) -> Segment:
    try:
        languages = parse_pair(written) if (written := item.pair or pair) else None
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    fields = {} if item.id is None else {"id": item.id}
    references = tuple(item.reference or ())
    return Segment(
        item.source or "", item.translation, references, languages, item.document, fields, place
    )
