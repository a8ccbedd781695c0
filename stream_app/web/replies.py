"""JSON replies, and the status that each kind of error gets."""

import logging
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from typing_extensions import TypedDict

from stream_app.contract.errors import UserError, describe
from stream_app.contract.roles import ConflictError, JudgingError, NotStoredError, UnavailableError
from stream_app.ledger.exports import BROKEN

log = logging.getLogger(__name__)

PERSPECTIVE, OPENAI = "/v1alpha1/", "/v1/moderations"

_GOOGLE_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    413: "INVALID_ARGUMENT",
    503: "UNAVAILABLE",
}
_STATUSES = {NotStoredError: 404, ConflictError: 409, JudgingError: 500, UnavailableError: 503}


class Failure(TypedDict):
    """The body of every reply with a status of 400 or more."""

    error: str


class RefusedError(UserError):
    """A refusal that has its own status."""

    def __init__(self, status: int, reason: str, code: str | None = None) -> None:
        """`code` is a vendor's name for it."""
        super().__init__(reason)
        self.status, self.code = status, code


def reply(body: Any, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(body), status=status, content_type="application/json"
    )


def failure(
    request: web.Request, status: int, reason: str, code: str | None = None
) -> web.Response:
    """In the shape that the route's clients expect."""
    error: object = reason
    if request.path == OPENAI:
        kind = "invalid_request_error" if status < 500 else "server_error"
        error = {
            "message": reason,
            "type": kind,
            "param": None,
            "code": "invalid_api_key" if status == 401 else code,
        }
    elif request.path.startswith(PERSPECTIVE):
        detail = {
            "@type": "type.googleapis.com/google.commentanalyzer.v1alpha1.Error",
            "errorType": code,
        }
        name = _GOOGLE_STATUSES.get(status, "INTERNAL")
        error = {"code": status, "message": reason, "status": name} | (
            {"details": [detail]} if code else {}
        )
    response = reply({"error": error}, status)
    if status == 503:
        response.headers["Retry-After"] = "1"
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="matchwarden"'
    return response


def reason_of(body: bytes, status: int) -> str:
    """What a worker said in a failure. A proxy on the way may have answered instead."""
    try:
        return str(msgspec.json.decode(body)["error"])
    except (ValueError, LookupError, TypeError):
        return f"HTTP status {status}"


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RefusedError as error:
        return failure(request, error.status, str(error), error.code)
    except UserError as error:
        kinds = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return failure(request, next(kinds, 400), str(error))
    except ValidationError as error:
        return failure(request, 400, describe(error))
    except web.HTTPError as error:
        response = failure(request, error.status, error.reason)
        if "Allow" in error.headers:
            response.headers["Allow"] = error.headers["Allow"]
        return response
    except Exception:
        log.exception("A request failed")
        return failure(request, 500, "The worker failed on this request. Its log has the cause.")


async def break_off(request: web.Request, response: web.StreamResponse) -> None:
    """Hang up before the final chunk. The last line tells whoever ignores the framing."""
    with suppress(ConnectionError):
        await response.write(BROKEN)
    if request.transport:
        request.transport.close()
