"""Keeping a slow answer's connection alive, with the spaces that JSON allows before a value.

A router cuts a request that stays silent: Heroku's after 30 s, and nginx after 60 s.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from aiohttp import web

from onelane.handlers.http.replies import as_error, as_response

# Longer than a client's usual timeout, so that a space never hides a hub that is stuck.
_SILENT_SECONDS = 20.0
_HEADERS = {"Content-Type": "application/json", "X-Accel-Buffering": "no"}


async def respond(
    request: web.Request, answer: Awaitable[object], expected_seconds: float
) -> web.StreamResponse:
    """The spaces stop after `expected_seconds`, so that the client's own timeout can run out."""
    padding = _Padding(request, expected_seconds)
    try:
        response = as_response(await answer)
    except Exception as error:
        response = as_error(request, error)
    finally:
        padding.stop()
    return await padding.finish(response)


class _Padding:
    """Until the first space is due this is only a timer, which is all that most requests cost."""

    def __init__(self, request: web.Request, seconds: float) -> None:
        self._request = request
        self._seconds = seconds
        self._stream: web.StreamResponse | None = None
        self._pending: asyncio.TimerHandle | asyncio.Task[None]
        self._pending = asyncio.get_running_loop().call_later(_SILENT_SECONDS, self._start)

    def stop(self) -> None:
        self._pending.cancel()

    async def finish(self, response: web.Response) -> web.StreamResponse:
        if self._stream is None:
            return response
        if response.status < 500:
            assert isinstance(response.body, bytes)
            with suppress(ConnectionError):  # the client has gone
                await self._stream.write(response.body)
        elif transport := self._request.transport:
            transport.abort()  # under a 200, a client would take it for a refusal and not retry
        return self._stream

    def _start(self) -> None:
        self._pending = asyncio.create_task(self._pad())

    async def _pad(self) -> None:
        self._stream = web.StreamResponse(headers=_HEADERS)
        with suppress(ConnectionError):
            await self._stream.prepare(self._request)
            for _ in range(int(self._seconds / _SILENT_SECONDS) + 1):
                await self._stream.write(b" ")
                await asyncio.sleep(_SILENT_SECONDS)
