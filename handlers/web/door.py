"""The page's routes.

A session's secret travels in a header, and never in a cookie, which a browser would also send to
every other port of the host and with other sites' requests. Only the page's own origin can read it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from onelane.bot.access import sessions, tokens
from onelane.bot.access.rows import Token
from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden, Invalid
from onelane.bot.core.operations import Promised
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.common.api import FLEET_PAGE, LARGEST_BODY
from onelane.handlers.commands.access import declarations as access
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.presses import require_current
from onelane.handlers.http import bodies
from onelane.handlers.http.calls import Answer, Call
from onelane.handlers.http.replies import as_error, as_response
from onelane.handlers.hub.context import Hub
from onelane.handlers.slack.colleagues import Colleagues
from onelane.handlers.slack.profiles import MENTION
from onelane.handlers.web import files
from onelane.handlers.web.readings import MarkedAnswer, Readings, WantedAnswer

T = TypeVar("T")

SESSION_HEADER = "Onelane-Session"  # not Authorization, which a proxy's own sign-in may be using

_MOST_NAMES = 30
_HOLD_SECONDS = 4.0  # the page takes a much longer silence for a lost hub


class _SignIn(Struct, frozen=True, forbid_unknown_fields=True):
    link: Annotated[str, Meta(max_length=200)]


class _Wanted(Struct, frozen=True, forbid_unknown_fields=True):
    parts: Annotated[dict[str, WantedAnswer], Meta(min_length=1, max_length=12)]
    wait: bool = False  # for one of them to change


class _Pressed(Struct, frozen=True, forbid_unknown_fields=True):
    button: Button
    answers: dict[str, str] = {}


class WebDoor:
    def __init__(self, hub: Hub, colleagues: Colleagues | None = None) -> None:
        self._colleagues = colleagues
        self._writer = hub.writer
        self._seat = hub.settings.onelane_seat
        self._readings = Readings(hub.writer)

    def routes(self) -> list[web.RouteDef]:
        calls = {
            "sign-in": self._sign_in,
            "sign-out": self._sign_out,
            "watch": self._watch,
            "press": self._press,
        }
        return [
            *(web.get(path, files.redirect) for path in ("/", FLEET_PAGE.rstrip("/"))),
            web.get(FLEET_PAGE, files.serve),
            *(web.post(FLEET_PAGE + name, partial(_as_json, it)) for name, it in calls.items()),
            web.get(FLEET_PAGE + "{name}", files.serve),
        ]

    def close(self) -> None:
        self._readings.close()

    async def _sign_in(self, request: web.Request) -> object:
        link, secret = tokens.digest_of((await _body(request, _SignIn)).link), tokens.new_secret()
        await self._writer.decide(sessions.sign_in, link, tokens.digest_of(secret))
        await self._sign_out(request)  # of the session that this one replaces
        return {"session": secret}

    async def _sign_out(self, request: web.Request) -> object:
        await self._writer.decide(sessions.sign_out, _session(request))
        return {}

    async def _watch(self, request: web.Request) -> object:
        loop, readings, session = asyncio.get_running_loop(), self._readings, _session(request)
        # Each look asks again, so that an answer proves the database is there and the token stands.
        token, now = await self._writer.decide(_token_and_time, session)
        watch = await _body(request, _Wanted)
        deadline = loop.time() + _HOLD_SECONDS * watch.wait
        while not (changed := await readings.changed(token.actor, watch.parts)):
            if readings.is_closed or loop.time() >= deadline:
                break
            await readings.rest(token.actor, watch.parts, deadline)
            token, now = await self._writer.decide(_token_and_time, session)
        reader = {
            "seat": self._seat,
            "tenant": token.tenant,
            "token": token.name,
            "is_admin": token.actor.role is Role.ADMIN,
        }
        return {"now": now, "reader": reader, "parts": changed, "names": await self._names(changed)}

    async def _names(self, parts: Mapping[str, MarkedAnswer]) -> dict[str, str]:
        """Of the people in these answers, who are stored as Slack's ids."""
        if self._colleagues is None:
            return {}
        found = (MENTION.findall(bytes(it.answer).decode()) for it in parts.values())
        return await self._colleagues.names(islice(dict.fromkeys(chain(*found)), _MOST_NAMES))

    async def _press(self, request: web.Request) -> object:
        session = _session(request)
        await self._writer.decide(sessions.token_of, session)  # no stranger's body is read
        pressed = await _body(request, _Pressed)
        try:
            return await self._writer.run(partial(_press, session, pressed))
        finally:
            self._readings.forget()


def _token_and_time(txn: Transaction, session: str) -> tuple[Token, float]:
    return sessions.token_of(txn, session), txn.now


async def _press(session: str, pressed: _Pressed, txn: Transaction) -> Promised[Answer]:
    token, button = sessions.token_of(txn, session), pressed.button
    # Those of `access` would let a session outlive its week, by making its own successor.
    if (verb := BY_SPELLING.get(button.verb)) is None or verb in access.VERBS:
        raise Forbidden("The page has no such button.")
    if button.lease is not None:
        raise Forbidden("That button is for whoever holds the task, in Slack.")
    await require_current(txn, button, token.actor)
    return await Call(token.digest, verb, pressed.answers | button.arguments)(txn)


def _session(request: web.Request) -> str:
    return tokens.digest_of(request.headers.get(SESSION_HEADER, ""))


async def _body(request: web.Request, kind: type[T]) -> T:
    try:
        return msgspec.convert(await bodies.read_object(request, LARGEST_BODY), kind)
    except msgspec.ValidationError as error:
        raise Invalid("The page sent something unexpected ({}). Reload it.", error) from None


async def _as_json(
    call: Callable[[web.Request], Awaitable[Any]], request: web.Request
) -> web.Response:
    try:
        response = as_response(await call(request))
    except Exception as error:
        response = as_error(request, error)
    response.headers.update(files.HEADERS)
    return response
