"""The routes of the service, and the middleware around them."""

from concurrent.futures import Executor
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect

from mtgauge.report.page import render
from mtgauge.server.admission import OPEN_PATHS, Access, Admission, Refusal, handle_errors
from mtgauge.server.answers import Answers
from mtgauge.server.clients import run_for_client
from mtgauge.server.messages import (
    EXAMPLE,
    Edited,
    Edits,
    Health,
    Label,
    Problem,
    Progress,
    messages,
)
from mtgauge.server.monitor import Counted, Monitor
from mtgauge.server.uploads import MEDIA_TYPES, READING, FileQuery, ReadQuery

REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "With no token: another host's name, or another site's page.",
    408: "The body came too slowly.",
    413: "Too many bytes, segments or characters.",
    415: "The Content-Type is not application/json.",
    422: "The input cannot be used.",
    429: "The queue is full. Retry-After says when to try again.",
    503: "A metric is out of order.",
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": text} for status, text in REFUSALS.items()
}
TABLE = "".join("\t".join(row) + "\n" for row in (EXAMPLE.keys(), EXAMPLE.values()))
BYTES = {"schema": {"type": "string", "format": "binary"}, "example": TABLE}
ANY_FILE = {"application/octet-stream": BYTES}


def make_app(answers: Answers, monitor: Monitor, threads: Executor, token: str | None) -> FastAPI:
    app = FastAPI(
        title="mtgauge",
        summary="How good is a machine translation?",
        version=version("mtgauge"),
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's own pages load scripts from another site, and its telemetry can export input.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    _add_work(app, answers, threads)
    _add_status(app, answers, monitor, bool(token))
    handle_errors(app)
    # The last one sees a request first.
    app.add_middleware(Admission, answers.queue, answers.options)
    app.add_middleware(Access, token)
    app.add_middleware(Counted, monitor)
    if token:
        _declare_token(app.openapi())
    return app


def _add_work(app: FastAPI, answers: Answers, threads: Executor) -> None:
    kinds = messages(answers.service.metrics, answers.options)
    score_request: Any = kinds.score
    triage_request: Any = kinds.triage

    @app.post("/v1/score", response_model=kinds.scores, responses=PROBLEMS)
    async def score(body: score_request, request: Request) -> Response:
        """Score and check each segment. A score that fails is null, with a reason."""
        return await run_for_client(request, threads, partial(answers.score, body))

    @app.post("/v1/triage", response_model=kinds.decisions, responses=PROBLEMS)
    async def triage(body: triage_request, request: Request) -> Response:
        """Accept the safe segments, and mark the rest for review."""
        return await run_for_client(request, threads, partial(answers.triage, body))

    @app.post(
        "/v1/file",
        response_class=Response,
        responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}, **PROBLEMS},
        openapi_extra={"requestBody": {"required": True, "content": ANY_FILE}},
    )
    async def file(query: Annotated[FileQuery, Query()], request: Request) -> Response:
        """Score a table, XLIFF, TMX or PO, and triage it if there is a policy or a threshold."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise Refusal(415, "Send the file itself as the body, as curl --data-binary does.")
        try:
            body = await request.body()
        except ClientDisconnect:
            raise Refusal(499, "The client has left.") from None
        return await run_for_client(request, threads, partial(answers.file, body, query))

    @app.post("/v1/fix", response_model=Edited, responses=PROBLEMS)
    async def fix(body: Edits, query: Annotated[ReadQuery, Query()], request: Request) -> Response:
        """Put a reviewer's verdicts and edits into the file that they were given for."""
        return await run_for_client(request, threads, partial(answers.fix, body, query))

    @app.get("/v1/progress", responses=PROBLEMS)
    async def progress(ticket: Label) -> Progress:
        """How many segments are done, of the file that was sent with this ticket."""
        return answers.progress.get(ticket, Progress())


def _add_status(app: FastAPI, answers: Answers, monitor: Monitor, locked: bool) -> None:
    html = render(
        "serve.html",
        metrics=answers.service.metrics,
        takes_references=any("reference" in metric.needs for metric in answers.service.metrics),
        decides=answers.service.decides,
        pair=answers.pair,
        limits=answers.options,
        locked=locked,
        reading=READING,
    )

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return HTMLResponse(html, headers={"X-Frame-Options": "DENY"})

    @app.get("/health")
    async def health() -> Health:
        """The server listens only once its models are loaded, so any answer means ready."""
        return Health()

    @app.get("/metrics", response_class=PlainTextResponse, responses={401: PROBLEMS[401]})
    async def metrics() -> Response:
        """Counts and times, in Prometheus's text format."""
        return Response(generate_latest(monitor.registry), media_type=CONTENT_TYPE_LATEST)


def _declare_token(schema: dict[str, Any]) -> None:
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path in schema["paths"].keys() - OPEN_PATHS:
        for operation in schema["paths"][path].values():
            operation["security"] = [{"token": []}]
