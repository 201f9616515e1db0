"""From a valid request to its answer. All of this runs on the request's own thread."""

import base64
import io
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse

from mtgauge.core.errors import InputError
from mtgauge.core.segments import Result
from mtgauge.formats.records import result_values
from mtgauge.report.output import write_results
from mtgauge.report.review import write_review
from mtgauge.server.admission import Queue
from mtgauge.server.messages import Progress, input_of
from mtgauge.server.options import ServeOptions
from mtgauge.server.page import in_page_terms, own_format, scored_name
from mtgauge.server.service import Run, Service
from mtgauge.server.uploads import MEDIA_TYPES, FileQuery, read_upload
from mtgauge.server.visit import Visit

MOST_HEADER_BYTES = 3200


@dataclass(frozen=True)
class Answers:
    service: Service
    queue: Queue
    options: ServeOptions
    pair: str | None
    """For requests that name none."""
    progress: dict[str, Progress] = field(default_factory=dict)
    """Of the files under way, by their tickets."""

    def score(self, body: Any, visit: Visit) -> Response:
        with self.queue.segments.holding(len(body.segments)):
            segments = input_of(body.segments, body.pair or self.pair)
            return _as_json(self.service.score(visit, segments, body.metrics or ()), visit)

    def triage(self, body: Any, visit: Visit) -> Response:
        with self.queue.segments.holding(len(body.segments)):
            segments = input_of(body.segments, body.pair or self.pair)
            return _as_json(self.service.triage(visit, segments, body.threshold), visit)

    def file(self, body: bytes, query: FileQuery, visit: Visit) -> Response:
        try:
            with tempfile.TemporaryDirectory(prefix="mtgauge-") as folder:
                return self._file(body, query, visit, Path(folder))
        except InputError as error:
            if query.format == "bundle":
                raise InputError(in_page_terms(str(error))) from error
            raise

    def _file(self, body: bytes, query: FileQuery, visit: Visit, folder: Path) -> Response:
        service, upload = self.service, folder / "upload"
        upload.write_bytes(body)
        segments = read_upload(upload, query, service.metrics[0].needs, self.pair, self.options)
        with self.queue.segments.holding(len(segments)):
            decided = service.decides or query.threshold is not None
            run = (
                service.triage(visit, segments, query.threshold)
                if decided
                else service.score(visit, segments)
            )
            # Every score comes first, as the page reads the signatures when it is called.
            results = self._collect(run, len(segments), query.ticket, visit)
        scoring, statement = run.evaluator, run.statement or ""

        def page(warnings: Sequence[str]) -> str:
            out = io.StringIO()
            write_review(
                results, segments, scoring.metrics, scoring.signatures, out, statement, warnings
            )
            return out.getvalue()

        def written(form: str) -> bytes:
            write_results(results, segments, scoring, folder / "answer", form, decided, statement)
            return (folder / "answer").read_bytes()

        if query.format == "bundle":
            form = own_format(segments)
            bundle = {"name": scored_name(query.name, form)}
            try:
                bundle["file"] = base64.b64encode(written(form)).decode()
            except InputError as error:  # The review is worth having without it.
                bundle["problem"] = f"The results cannot be added to the file. {error}"
            return JSONResponse(bundle | {"page": page(list(map(in_page_terms, visit.warnings)))})
        content = page(visit.warnings) if query.format == "html" else written(query.format)
        # With no charset: a localisation file keeps its own encoding.
        headers = {"Content-Type": MEDIA_TYPES[query.format]}
        return Response(content, headers=headers | _warnings_header(visit.warnings))

    def _collect(self, run: Run, total: int, ticket: str | None, visit: Visit) -> list[Result]:
        results, progress = [], Progress(total=total)
        if ticket:
            self.progress[ticket] = progress
        try:
            for result in run.results:
                visit.check()
                results.append(result)
                progress.done += 1
        finally:
            self.progress.pop(ticket or "", None)
        return results


def _warnings_header(warnings: Sequence[str]) -> dict[str, str]:
    """A JSON list of as many as fit, since proxies refuse a long header."""
    listed = [warning[:250] for warning in warnings]
    while len(json.dumps(listed)) > MOST_HEADER_BYTES:
        listed.pop()
    return {"Mtgauge-Warnings": json.dumps(listed)} if listed else {}


def _as_json(run: Run, visit: Visit) -> Response:
    results = [{**result.segment.fields, **result_values(result)} for result in run.results]
    answer = {
        "results": results,
        "signatures": run.evaluator.signatures,
        "warnings": visit.warnings,
    }
    return JSONResponse(answer | ({"statement": run.statement} if run.statement else {}))
