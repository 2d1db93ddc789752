"""From a request to a verb's answer."""

import asyncio
from functools import cache, partial
from typing import Any

import msgspec
from aiohttp import web

from onelane.bot.access import tokens
from onelane.bot.core.actors import DEFAULT_TENANT
from onelane.bot.core.errors import Forbidden, Invalid
from onelane.bot.core.operations import overtaking
from onelane.bot.core.text import shortened
from onelane.bot.core.writer import Writer
from onelane.common.api import LARGEST_BATCH_BODY, LARGEST_BODY, LONGEST_WAIT, USUAL_WAIT
from onelane.handlers.commands.base.declare import Kind, Verb
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.remote import WAIT
from onelane.handlers.http import bodies, openapi, padding, routes
from onelane.handlers.http.calls import LONGEST_KEY, Answer, Call, RetryKey
from onelane.handlers.http.polls import Polls
from onelane.handlers.http.routes import Route

_LONGEST_WORK_SECONDS = 600  # such as the largest import, on a small machine
_MOST_ADMITTED = 20_000  # each run brings a new credential


class Api:
    def __init__(self, writer: Writer, polls: Polls) -> None:
        self._writer = writer
        self._polls = polls
        self._admitted: set[str] = set()
        self._under_way: dict[tuple[str, RetryKey], asyncio.Future[Answer]] = {}

    def routes(self) -> list[web.RouteDef]:
        served = (*routes.REST, *routes.COMMANDS, *routes.OTHER_SPELLINGS)
        verbs = (web.route(it.method, it.path, partial(self._serve, it)) for it in served)
        return [*verbs, self.guarded(web.get("/openapi.json", _openapi))]

    def guarded(self, route: web.RouteDef, *, spans_tenants: bool = False) -> web.RouteDef:
        """The same route, for holders of a token alone."""

        async def handler(request: web.Request) -> web.StreamResponse:
            token, actor = await self._writer.decide(tokens.authenticate, _digest(request))
            if spans_tenants and actor.is_run:
                raise Forbidden("{} is not for a command that Onelane runs.", route.path)
            if spans_tenants and token.tenant != DEFAULT_TENANT:
                raise Forbidden(
                    "{} covers every tenant. Use a token made without --tenant.", route.path
                )
            return await route.handler(request)

        return web.route(route.method, route.path, handler, **route.kwargs)

    async def _serve(self, route: Route, request: web.Request) -> web.StreamResponse:
        verb, digest = route.verb, _digest(request)
        # No stranger's body is read. The call checks again, so a revocation counts at once.
        if digest not in self._admitted:
            with overtaking():
                await self._writer.decide(tokens.authenticate, digest)
            if len(self._admitted) >= _MOST_ADMITTED:
                self._admitted.clear()
            self._admitted.add(digest)
        arguments = await _arguments(request, verb)
        wait = _seconds(arguments.pop(WAIT.name, None)) if verb.awaits else None
        retry = _retry_key(request, verb, arguments)
        call = Call(digest, verb, arguments, retry, table=request.query.get("table") == "true")
        if wait is not None:
            return await padding.respond(request, self._polls.answer(call, wait), wait)
        return await padding.respond(request, self._run(call), _LONGEST_WORK_SECONDS)

    async def _run(self, call: Call) -> Answer:
        """Work that takes turns has no receipt until it ends, so its retry waits for that."""
        if call.retry is None:
            return await self._writer.run(call)
        key = call.digest, call.retry
        while earlier := self._under_way.get(key):
            await asyncio.wait([earlier])
        answer = self._under_way[key] = self._writer.run(call)
        answer.add_done_callback(lambda _: self._under_way.pop(key))
        return await answer


def _digest(request: web.Request) -> str:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return tokens.digest_of(secret.strip() if scheme.lower() == "bearer" else "")


async def _arguments(request: web.Request, verb: Verb) -> dict[str, Any]:
    takes_batches = any(arg.kind is Kind.DATA for arg in verb.args)
    limit = LARGEST_BATCH_BODY if takes_batches else LARGEST_BODY
    arguments = await bodies.read_object(request, limit)
    lists = {arg.name for arg in verb.args if arg.kind is Kind.WORDS} if request.query else set()
    in_url = [
        (name, ",".join(request.query.getall(name)) if name in lists else value)
        for name, value in request.query.items()
        if name != "table"
    ]
    for name, value in (*in_url, *request.match_info.items()):
        if str(arguments.setdefault(name, value)) != value:
            raise Invalid("{} is given twice. Give it once.", shortened(ascii(name), 80))
    return arguments


def _seconds(wait: object) -> float:
    if wait is None or isinstance(wait, bool):
        return USUAL_WAIT if wait else 0
    if isinstance(wait, float) and 0 <= wait <= LONGEST_WAIT:
        return wait
    return float(str(read_value(WAIT, wait, now=0)))


def _retry_key(request: web.Request, verb: Verb, arguments: dict[str, Any]) -> RetryKey | None:
    if (key := request.headers.get("Idempotency-Key")) is None:
        return None
    if not (0 < len(key) <= LONGEST_KEY and key.isascii() and key.isprintable()):
        raise Invalid("Idempotency-Key must be 1 to {} ASCII characters.", LONGEST_KEY)
    try:
        return RetryKey.of(key, verb, arguments)
    except UnicodeEncodeError:
        raise Invalid("The URL must be percent-encoded UTF-8.") from None


async def _openapi(request: web.Request) -> web.Response:
    return web.Response(body=_document(), content_type="application/json")


@cache
def _document() -> bytes:
    return msgspec.json.encode(openapi.document())
