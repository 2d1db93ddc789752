"""The HTTP API's listener."""

import logging
from collections.abc import Iterable

import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.log import server_logger

from onelane.handlers.http import local
from onelane.handlers.http.api import Api
from onelane.handlers.http.listener import Listener
from onelane.handlers.http.polls import Polls
from onelane.handlers.http.replies import errors_as_json
from onelane.handlers.hub import health
from onelane.handlers.hub.context import Hub
from onelane.handlers.settings.startup import CannotStart

_OPEN_PATHS = ("/healthz", "/readyz")
_GRACE_SECONDS = 5

log = structlog.get_logger()


async def start(hub: Hub, page: Iterable[web.RouteDef]) -> None:
    polls = Polls(hub.writer)
    api = Api(hub.writer, polls)
    listener = Listener(polls)
    app = web.Application(middlewares=[listener.noting_use, errors_as_json])
    app.add_routes([*api.routes(), *page])
    app.add_routes(
        it if it.path in _OPEN_PATHS else api.guarded(it, spans_tenants=True)
        for it in health.routes(hub)
    )
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=_GRACE_SECONDS)
    server_logger.addFilter(_without_raw_requests)
    await runner.setup()
    hub.stack.push_async_callback(runner.cleanup)
    hub.stack.callback(polls.close)
    hub.stack.push_async_callback(listener.close)
    assert runner.server is not None
    host, port = hub.settings.listen
    try:
        address = listener.open(runner.server, host, port)
    except OSError as error:
        raise CannotStart(
            f"The HTTP API cannot listen on {host}:{port} ({error.strerror}). "
            "Give this hub a host:port of its own in ONELANE_LISTEN."
        ) from error
    url = await local.publish(hub, *address)
    log.info("http_listening", url=url, most_connections=listener.capacity)


def _without_raw_requests(record: logging.LogRecord) -> bool:
    """aiohttp quotes the line that it could not parse, which may be the one with the token."""
    if record.exc_info and isinstance(record.exc_info[1], HttpProcessingError):
        log.warning("malformed_request", fault=type(record.exc_info[1]).__name__)
        return False
    return True
