"""Every refusal is `{"detail": "What is wrong, and what to do."}`."""

import json
import logging

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from mtgauge.errors import InputError, MtgaugeError

HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
log = logging.getLogger(__name__)


class Refusal(HTTPException):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail, HEADERS.get(status))


def response_for(refusal: HTTPException) -> Response:
    # As ASCII, since the detail may quote a lone surrogate.
    body = json.dumps({"detail": refusal.detail[:1000]})
    return Response(body, refusal.status_code, refusal.headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return response_for(_as_refusal(error))

    for kind in (HTTPException, RequestValidationError, MtgaugeError):
        app.add_exception_handler(kind, handle)


def _as_refusal(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        return _invalid(error)
    if isinstance(error, InputError):
        return Refusal(422, str(error))
    log.error("A request failed: %s", error)  # It may name the operator's files and services.
    return Refusal(503, "A metric is out of order. The server's log says why.")


def _invalid(error: RequestValidationError) -> Refusal:
    faults = error.errors()
    if isinstance(error.body, bytes):
        return Refusal(415, "Send JSON, with the header Content-Type: application/json.")
    if faults[0]["type"] == "json_invalid":
        place, why = faults[0]["loc"][1], faults[0]["ctx"]["error"]
        return Refusal(400, f"The body is not valid JSON at character {place}: {why}.")
    long = [f for f in faults if f["type"].endswith("too_long") and "segments" in f["loc"]]
    told = (
        f"{'.'.join(str(part)[:40] for part in fault['loc'][1:]) or 'The body'}: {fault['msg']}."
        for fault in (long or faults)[:3]
    )
    return Refusal(413 if long else 422, " ".join(told))
