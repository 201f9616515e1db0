"""Turns a valid request into its answer. All of this runs on the request's own thread."""

import base64
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse

from mtgauge.core.errors import InputError, spelling_for_request
from mtgauge.core.files import Output, Snapshot, is_packed
from mtgauge.core.segments import Result, Role, result_values
from mtgauge.fixing.run import apply_edits
from mtgauge.formats.verdicts import read_verdicts
from mtgauge.report.output import write_results
from mtgauge.report.review import review_page
from mtgauge.scoring.results import Results, Stream
from mtgauge.server.admission import Queue
from mtgauge.server.clients import Client
from mtgauge.server.messages import Edited, Edits, Progress, input_of
from mtgauge.server.options import ServeOptions
from mtgauge.server.service import Service
from mtgauge.server.uploads import (
    MEDIA_TYPES,
    FileQuery,
    ReadQuery,
    as_control,
    as_parameter,
    format_to_return,
    read_upload,
    returned_name,
)

MOST_HEADER_BYTES = 3200


@dataclass(frozen=True)
class Answers:
    """The work behind each route: it reads the segments, starts a run and renders it."""

    service: Service
    queue: Queue
    options: ServeOptions
    pair: str | None
    """The language pair of requests that name none."""
    progress: dict[str, Progress] = field(default_factory=dict)
    """How far each file under way has come, by its ticket."""

    def score(self, body: Any, client: Client) -> Response:
        with self.queue.segments.holding(len(body.segments)), spelling_for_request(as_parameter):
            segments = input_of(body.segments, body.pair or self.pair)
            return _as_json(self.service.score(client, segments, body.metrics or ()), client)

    def triage(self, body: Any, client: Client) -> Response:
        with self.queue.segments.holding(len(body.segments)), spelling_for_request(as_parameter):
            segments = input_of(body.segments, body.pair or self.pair)
            return _as_json(self.service.triage(client, segments, body.threshold), client)

    def file(self, body: bytes, query: FileQuery, client: Client) -> Response:
        spelling = as_control if query.format == "bundle" else as_parameter
        with (
            tempfile.TemporaryDirectory(prefix="mtgauge-") as folder,
            spelling_for_request(spelling),
        ):
            return self._file(body, query, client, Path(folder))

    def _file(self, body: bytes, query: FileQuery, client: Client, folder: Path) -> Response:
        service, upload = self.service, folder / "upload"
        upload.write_bytes(body)
        segments = read_upload(upload, query, service.metrics[0].needs, self.pair, self.options)
        with self.queue.segments.holding(len(segments)):
            if service.decides or query.threshold is not None:
                run = service.triage(client, segments, query.threshold)
            else:
                run = service.score(client, segments)
            results = self._collect(run, query.ticket, client)

        def written(form: str) -> bytes:
            write_results(results, folder / "answer", form, warnings=client.warnings)
            return (folder / "answer").read_bytes()

        if query.format == "bundle":
            form = format_to_return(segments)
            bundle = {"name": returned_name(query.name, form)}
            try:
                bundle["file"] = base64.b64encode(written(form)).decode()
            except InputError as error:  # The review is worth having without it.
                bundle["problem"] = f"The results cannot be added to the file. {error}"
            return JSONResponse(bundle | {"page": review_page(results, client.warnings)})
        content = written(query.format)
        # With no charset: a localisation file keeps its own encoding.
        headers = {"Content-Type": MEDIA_TYPES[query.format]}
        return Response(content, headers=headers | _warnings_header(client.warnings))

    def fix(self, body: Edits, query: ReadQuery, client: Client) -> Response:
        with (
            tempfile.TemporaryDirectory(prefix="mtgauge-") as folder,
            spelling_for_request(as_parameter),
        ):
            upload, table = Path(folder, "upload"), Path(folder, "verdicts")
            upload.write_bytes(body.file)
            table.write_text(body.verdicts, "utf-8", "replace", newline="")
            sides: list[Role] = ["source", "translation"]
            segments = read_upload(upload, query, sides, self.pair, self.options)
            with self.queue.segments.holding(len(segments)):
                rows = read_upload(table, ReadQuery(name="verdicts.tsv"), sides, None, self.options)
                # Written over itself, a table keeps its encoding and its layout.
                output = Output(upload, updates=Snapshot.of(upload))
                report = apply_edits(segments, read_verdicts(rows), output)
            name = returned_name(query.name, format_to_return(segments), "reviewed")
            edited = Edited(
                name=f"{name}.gz" if is_packed(upload) else name,
                file=base64.b64encode(upload.read_bytes()).decode(),
                problems=report.problems,
                warnings=client.warnings,
            )
        return JSONResponse(edited.model_dump())

    def _collect(self, run: Stream, ticket: str | None, client: Client) -> Results:
        progress = Progress(total=len(run.segments))

        def counted(results: Iterator[Result]) -> Iterator[Result]:
            for result in results:
                client.check()
                progress.done += 1
                yield result

        if ticket:
            self.progress[ticket] = progress
        try:
            return Results(run.through(counted))
        finally:
            self.progress.pop(ticket or "", None)


def _warnings_header(warnings: Sequence[str]) -> dict[str, str]:
    """Make a JSON list of as many as fit, since proxies refuse a long header."""
    listed = [warning[:250] for warning in warnings]
    while len(json.dumps(listed)) > MOST_HEADER_BYTES:
        listed.pop()
    return {"Mtgauge-Warnings": json.dumps(listed)} if listed else {}


def _as_json(run: Stream, client: Client) -> Response:
    results = [{**result.segment.fields, **result_values(result)} for result in run]
    answer = {
        "results": results,
        "signatures": run.signatures,
        "warnings": client.warnings,
    }
    return JSONResponse(answer | ({"statement": run.statement} if run.statement else {}))
