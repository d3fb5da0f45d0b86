"""Every failure as a status and an error in OpenAI's shape."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from chatts_mm.app.output import json_text
from chatts_mm.errors import EngineUnavailable, InputError

_MESSAGE_CHARACTERS = 2_000
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_CODES = {401: "invalid_api_key", 413: "request_too_large", 429: "queue_full", 503: "engine_unavailable"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}


def described(error: BaseException) -> tuple[int, dict[str, Any]]:
    """An unexpected error is logged, and the client is told nothing of it."""
    param = None
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        param = ".".join(map(str, first["loc"][1:]))[:200] or None
        cause = first["msg"].removeprefix("Value error, ")
        status, message = 400, f"{param}: {cause}." if param else "The body must be a JSON object. See /docs."
    elif isinstance(error, InputError | EngineUnavailable):
        status, message = 400 if isinstance(error, InputError) else 503, str(error)
    else:
        logging.getLogger("chatts_mm").error("A request failed.", exc_info=error)
        status, message = 500, "The server failed on this request. Its log has the cause."
    kind = _TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    code = _CODES.get(status, HTTPStatus(status).name.lower())
    return status, {"error": {"message": message[:_MESSAGE_CHARACTERS], "type": kind, "param": param, "code": code}}


def refusal(error: BaseException) -> Response:
    status, body = described(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    return Response(
        json_text(body).encode(errors="replace"), status, headers or _HEADERS.get(status), "application/json"
    )
