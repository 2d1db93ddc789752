"""The one way to make a session for calling out: the environment's proxies, and never ~/.netrc.

aiohttp's `trust_env` gives both or neither, and Slack's SDK picks a proxy without reading NO_PROXY.
"""

import asyncio
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.helpers import strip_auth_from_url
from yarl import URL

from onelane.common.api import LOOPBACK

_PROXIED_AS = {"ws": "http", "wss": "https"}


def new_session(seconds: float, *traces: aiohttp.TraceConfig) -> aiohttp.ClientSession:
    """`seconds` is the time allowed for each call."""
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=seconds),
        middlewares=[_through_proxy],
        trace_configs=list(traces),
    )


def proxy_for(url: URL, suggested: URL | None = None) -> URL | None:
    """`suggested` is the SDK's choice, which falls back on HTTP_PROXY for an https URL."""
    if proxy_bypass(f"{url.host}:{url.port}"):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get(_PROXIED_AS.get(url.scheme, url.scheme))
    if proxy is None:
        return suggested
    return URL(proxy if "://" in proxy else f"http://{proxy}")


async def _through_proxy(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    proxy = password = None
    # In a thread, since macOS may look the host up to match it with the system's exceptions.
    if request.url.host not in LOOPBACK and (
        chosen := await asyncio.to_thread(proxy_for, request.url, request.proxy)
    ):
        proxy, password = strip_auth_from_url(chosen)  # errors repeat the proxy's URL
    request.update_proxy(proxy, password, None)
    return await send(request)
