"""Accepting connections, but never so many that the hub has no files left for its own work.

When all are taken, newcomers wait in the kernel's queue while room is made for them: idle
connections are closed, and the oldest long polls are answered early.

# Open files

Each waiting agent holds a connection. The hub raises its limit on open files to 65,536, or to the
hard limit, and keeps up to 192 for itself. When the rest are in use it logs `connections_full`,
closes idle connections and answers the oldest waits early. Raise the hard limit then. A worker
needs 32 files and 10 for each slot, or it refuses to start.
"""

import asyncio
import math
import socket
from collections.abc import Callable

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from onelane.common import open_files
from onelane.handlers.http.polls import Polls

_FILES_WANTED = 65_536
_FILES_RESERVED = 192  # for the database, Slack and GitHub
_BACKLOG = 2048  # a whole swarm reports a red main at once
_PAUSE_SECONDS = 0.05
_IDLE_SECONDS = 1.0
_WARN_EVERY_SECONDS = 60

log = structlog.get_logger()


class _ClientConnection(web.RequestHandler):
    def __init__(self, server: web.Server, on_lost: Callable[["_ClientConnection"], None]) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, access_log=None)  # type: ignore[arg-type]
        self.idle_since = loop.time()  # infinite during a request
        self._on_lost = on_lost

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._on_lost(self)


class Listener:
    def __init__(self, polls: Polls) -> None:
        self._polls = polls
        self._loop = asyncio.get_running_loop()
        self._files = open_files.raise_limit(_FILES_WANTED)
        self.capacity = self._files - min(_FILES_RESERVED, self._files // 2)
        self._sockets: list[socket.socket] = []
        self._connections: set[_ClientConnection] = set()
        self._opening: set[asyncio.Task[None]] = set()
        self._full_at = self._warned_at = -math.inf

    def open(self, server: web.Server, host: str, port: int) -> tuple[str, int]:
        """Listen on each of the host's addresses, and return the first."""
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        for family, *_, address in dict.fromkeys(found):
            listening = socket.create_server(address, family=family, backlog=_BACKLOG)
            listening.setblocking(False)
            self._sockets.append(listening)
            self._watch(server, listening)
        host, port, *_ = self._sockets[0].getsockname()
        return host, port

    async def close(self) -> None:
        while self._sockets:
            listening = self._sockets.pop()
            self._loop.remove_reader(listening.fileno())
            listening.close()
        await asyncio.gather(*self._opening)

    @web.middleware
    async def noting_use(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        connection = request.protocol
        assert isinstance(connection, _ClientConnection)
        connection.idle_since = math.inf
        try:
            response = await handler(request)
        finally:
            connection.idle_since = self._loop.time()
        if connection.idle_since < self._full_at + _IDLE_SECONDS:
            response.force_close()  # or its next poll would jump the queue
        return response

    def _watch(self, server: web.Server, listening: socket.socket) -> None:
        if listening in self._sockets:
            self._loop.add_reader(listening.fileno(), self._accept, server, listening)

    def _accept(self, server: web.Server, listening: socket.socket) -> None:
        if len(self._connections) >= self.capacity:
            self._make_room(server, listening, "every connection is in use")
        while len(self._connections) < self.capacity:
            try:
                accepted, _ = listening.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError as error:
                self._make_room(server, listening, str(error))
                return
            connection = _ClientConnection(server, self._connections.discard)
            self._connections.add(connection)
            opening = self._loop.create_task(self._serve(connection, accepted))
            self._opening.add(opening)
            opening.add_done_callback(self._opening.discard)

    async def _serve(self, connection: _ClientConnection, accepted: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(lambda: connection, accepted)
        except OSError as error:
            log.warning("connection_failed", error=str(error))
            self._connections.discard(connection)
            accepted.close()

    def _make_room(self, server: web.Server, listening: socket.socket, cause: str) -> None:
        self._loop.remove_reader(listening.fileno())
        self._loop.call_later(_PAUSE_SECONDS, self._watch, server, listening)
        now = self._full_at = self._loop.time()
        if now >= self._warned_at + _WARN_EVERY_SECONDS:
            self._warned_at = now
            log.warning(
                "connections_full",
                cause=cause,
                connections=len(self._connections),
                open_files_limit=self._files,
                effect="idle connections are closed, and long polls are answered early",
                mend="raise the hard limit on open files (ulimit -Hn), and restart the hub",
            )
        idle = [it for it in self._connections if it.idle_since <= now - _IDLE_SECONDS]
        for connection in idle:
            connection.force_close()
        self._polls.end_oldest(math.ceil(self.capacity / 8) - len(idle))
