"""Reading a request's JSON, within limits."""

import asyncio
import gc
from typing import Any

import msgspec
from aiohttp import web

from onelane.bot.core.errors import Invalid, TooLarge

DEEPEST_NESTING = 32

_LARGE = 1 << 20
_PAUSE_SECONDS = 0.02  # in which a request that waited for the decoding can be answered
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")


async def read_object(request: web.Request, limit: int) -> dict[str, Any]:
    """No body at all is an empty object."""
    if not request.body_exists:
        return {}
    body = await _read(request, limit)
    try:
        value = _decoded(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
    except RecursionError:
        raise _too_deep() from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Invalid("The body must be a JSON object in UTF-8: {}.", error) from None
    if not isinstance(value, dict):
        raise Invalid("The body must be a JSON object, with each argument under its name.")
    if len(body) > _LARGE:
        await asyncio.sleep(_PAUSE_SECONDS)
    if _is_too_deep(body):
        raise _too_deep()
    return value


async def _read(request: web.Request, limit: int) -> bytes:
    chunks, size = list[bytes](), 0
    try:
        while max(size, request.content_length or 0) <= limit:
            if not (chunk := await request.content.readany()):
                return b"".join(chunks)
            chunks.append(chunk)
            size += len(chunk)
    except web.RequestPayloadError:
        raise Invalid("The body does not match its Content-Encoding or length.") from None
    raise TooLarge("The body is over this call's limit of {} MiB. Send less.", limit >> 20)


def _decoded(json: bytes) -> object:
    """JSON has no cycles, and looking for them triples the time that a large body takes."""
    gc.disable()
    try:
        return msgspec.json.decode(json)
    finally:
        gc.enable()


def _is_too_deep(json: bytes) -> bool:
    """Works on the text, since walking a large import's values would hold up the event loop."""
    if json.count(b"[") + json.count(b"{") <= DEEPEST_NESTING:
        return False
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(_AS_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])
    for _ in range(DEEPEST_NESTING):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def _too_deep() -> TooLarge:
    return TooLarge("The JSON is nested more than {} levels deep. Flatten it.", DEEPEST_NESTING)
