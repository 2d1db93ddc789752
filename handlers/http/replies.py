"""Answers and errors, as JSON responses."""

import msgspec
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from onelane.bot.core.errors import Refusal

_STATUSES = {
    "invalid": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "too_large": 413,
    "key_reused": 422,
    "unavailable": 503,
}
_CONFLICT = 409  # any other refusal: the request was fine, and the state of things is not
_ROUTING = {
    404: ("not_found", "There is no such path. GET /openapi.json lists them."),
    405: ("method_not_allowed", "This path takes another method. See the Allow header."),
}

log = structlog.get_logger()


def as_response(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


def as_error(request: web.Request, error: Exception) -> web.Response:
    if isinstance(error, Refusal):
        response = _error(_STATUSES.get(error.code, _CONFLICT), error.code, str(error))
        if response.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, web.HTTPError):
        response = _error(error.status, *_ROUTING.get(error.status, ("invalid", error.reason)))
        if allowed := error.headers.get("Allow"):
            response.headers["Allow"] = allowed
    else:
        log.error("request_failed", method=request.method, path=request.path, exc_info=error)
        response = _error(500, "internal", "That failed inside the hub. Its log has the cause.")
    return response


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Exception as error:
        return as_error(request, error)


def _error(status: int, code: str, message: str) -> web.Response:
    printable = message.encode(errors="replace").decode()
    return as_response({"error": {"code": code, "message": printable}}, status)
