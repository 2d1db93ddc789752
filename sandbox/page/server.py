"""The page's files, what one person sees, and what they do."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from onelane.sandbox.page.actions import Action, Viewer
from onelane.sandbox.page.playground import NotPossible, Playground

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@asynccontextmanager
async def serving(playground: Playground, listener: socket.socket) -> AsyncIterator[str]:
    port = listener.getsockname()[1]

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        _require_own_page(request, port)
        try:
            response = await handler(request)
        except (NotPossible, msgspec.DecodeError) as error:
            response = web.json_response({"error": str(error)}, status=400)
        response.headers.update(_HEADERS)
        return response

    async def page(_: web.Request) -> web.StreamResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def look(request: web.Request) -> web.Response:
        return web.json_response(playground.seen_by(msgspec.convert(dict(request.query), Viewer)))

    async def act(request: web.Request) -> web.Response:
        action = msgspec.json.decode(await request.read(), type=Action)
        return web.json_response(await playground.perform(action))

    app = web.Application(middlewares=[guard])
    app.add_routes([web.get("/", page), web.get("/state", look), web.post("/act", act)])
    app.router.add_static("/static", _STATIC)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield f"http://127.0.0.1:{port}/"
    finally:
        await runner.cleanup()


def _require_own_page(request: web.Request, port: int) -> None:
    """Any site can make a browser call loopback, or point a name of its own at it."""
    origin = f"http://{request.host}"
    is_ours = request.host in (f"127.0.0.1:{port}", f"localhost:{port}")
    if not is_ours or request.headers.get("Origin", origin) != origin:
        raise web.HTTPForbidden(text=f"The sandbox answers only http://127.0.0.1:{port}/ itself.")
    if request.method == "POST" and request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Send application/json.")
