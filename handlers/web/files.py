"""The page's own files, and the headers that keep other sites away from it."""

from functools import cache
from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *("base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'"),
    *("require-trusted-types-for 'script'", "trusted-types 'none'"),  # no text can become markup
)
HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


async def serve(request: web.Request) -> web.Response:
    name = request.match_info.get("name", "index.html")
    if (body := _files().get(name)) is None:
        raise web.HTTPNotFound
    kind = _TYPES[Path(name).suffix]
    return web.Response(body=body, content_type=kind, charset="utf-8", headers=HEADERS)


async def redirect(request: web.Request) -> web.Response:
    """Relative, as is every address in the page, so that a proxy may serve it under any path."""
    return web.Response(status=302, headers={"Location": "fleet/"})


@cache
def _files() -> dict[str, bytes]:
    return {it.name: it.read_bytes() for it in _FOLDER.iterdir() if it.suffix in _TYPES}
