"""From a valid request to its answer. All of this runs on the request's own thread."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse

from mtgauge.api.output import write_results
from mtgauge.formats.records import result_values
from mtgauge.server.admission import Queue
from mtgauge.server.messages import input_of
from mtgauge.server.options import ServeOptions
from mtgauge.server.service import Run, Service
from mtgauge.server.uploads import MEDIA_TYPES, FileQuery, read_upload
from mtgauge.server.visit import Visit


@dataclass(frozen=True)
class Answers:
    service: Service
    queue: Queue
    options: ServeOptions
    pair: str | None
    """For requests that name none."""

    def score(self, body: Any, visit: Visit) -> Response:
        with self.queue.segments.holding(len(body.segments)):
            segments = input_of(body.segments, body.pair or self.pair)
            return _as_json(self.service.score(visit, segments, body.metrics or ()), visit)

    def triage(self, body: Any, visit: Visit) -> Response:
        with self.queue.segments.holding(len(body.segments)):
            segments = input_of(body.segments, body.pair or self.pair)
            return _as_json(self.service.triage(visit, segments, body.threshold), visit)

    def file(self, body: bytes, query: FileQuery, visit: Visit) -> Response:
        service = self.service
        with tempfile.TemporaryDirectory(prefix="mtgauge-") as folder:
            upload, output = Path(folder, "upload"), Path(folder, "answer")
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
                results, statement = list(run.results), run.statement or ""
            write_results(
                results, segments, run.evaluator, output, query.format, decided, statement
            )
            # With no charset: a localisation file keeps its own encoding.
            return Response(
                output.read_bytes(), headers={"Content-Type": MEDIA_TYPES[query.format]}
            )


def _as_json(run: Run, visit: Visit) -> Response:
    results = [{**result.segment.fields, **result_values(result)} for result in run.results]
    answer = {
        "results": results,
        "signatures": run.evaluator.signatures,
        "warnings": visit.warnings,
    }
    return JSONResponse(answer | ({"statement": run.statement} if run.statement else {}))
