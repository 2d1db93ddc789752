"""Verbs' answers, kept fresh for open pages. However many pages ask, each is worked out once."""

import asyncio
import hashlib
import math
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.store import Changes
from onelane.bot.core.writer import Writer
from onelane.handlers.commands.base.declare import TENANT
from onelane.handlers.commands.base.results import as_json
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command, require_role

_OLDEST_SECONDS = 4.0  # some things change with no commit, such as a board that goes stale
_REST_PER_READ = 10  # so that a slow answer, or a busy hub, is asked less often
_FORGET_SECONDS = 30.0


class _Pace(NamedTuple):
    seconds: float = 1.0  # between reads, at the least
    is_personal: bool = False  # or else it is the same for everybody in a tenant


_READABLE = {
    "fleet": _Pace(),
    "alarms": _Pace(is_personal=True),
    "trends": _Pace(seconds=10),
    "task decisions": _Pace(is_personal=True),
    "task options": _Pace(is_personal=True),
    **{f"task {it}": _Pace() for it in ("show", "why", "graph", "events", "logs")},
}


class WantedAnswer(Struct, frozen=True, forbid_unknown_fields=True):
    verb: str
    arguments: dict[str, str | int] = {}
    seen: str | None = None  # the mark of the one that the page has


class MarkedAnswer(Struct, frozen=True):
    mark: str
    answer: Raw  # the verb's, or its refusal


@dataclass(slots=True)
class _SharedRead:
    answer: asyncio.Task[MarkedAnswer]
    commits: int  # how many there had been when it began
    rests_until: float = math.inf
    expires_at: float = math.inf


class Readings:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._reads: dict[Hashable, _SharedRead] = {}
        self._commits = 0
        self._news = asyncio.Event()
        self._turn = asyncio.Lock()  # so that an agent waits for one read, and not a page's worth
        self._swept_at = 0.0
        self.is_closed = False
        writer.subscribe(self._committed)

    async def changed(
        self, actor: Actor, wanted: Mapping[str, WantedAnswer]
    ) -> dict[str, MarkedAnswer]:
        """Those that differ from what the page has."""
        reads = {name: self._read(actor, it).answer for name, it in wanted.items()}
        # Shielded, because other pages may be waiting for the same ones.
        answers = await asyncio.shield(asyncio.gather(*reads.values()))
        found = zip(reads, answers, strict=True)
        return {name: it for name, it in found if it.mark != wanted[name].seen}

    async def rest(self, actor: Actor, wanted: Mapping[str, WantedAnswer], until: float) -> None:
        """Until one of these is worth reading again."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(until):
                reads = [self._reads.get(_key(actor, it)) for it in wanted.values()]
                if not all(reads):
                    return
                if all(it and it.commits == self._commits for it in reads):
                    await self._news.wait()
                behind = (it.rests_until for it in reads if it and it.commits != self._commits)
                if not self.is_closed:
                    soonest = min(behind, default=0) - self._loop.time()
                    await asyncio.sleep(min(max(soonest, 0), _Pace().seconds))

    def forget(self) -> None:
        """Whoever has just acted sees the effect at once."""
        self._reads.clear()

    def close(self) -> None:
        self.is_closed = True
        self._news.set()

    def _committed(self, changes: Changes) -> None:
        self._commits += 1
        self._news.set()
        self._news.clear()

    def _read(self, actor: Actor, wanted: WantedAnswer) -> _SharedRead:
        key, now = _key(actor, wanted), self._loop.time()
        read = self._reads.get(key)
        if read and (
            now < read.rests_until or (now < read.expires_at and read.commits == self._commits)
        ):
            return read
        self._sweep(now)
        work = asyncio.create_task(self._answer(actor, wanted))
        fresh = self._reads[key] = _SharedRead(work, self._commits)

        def note_its_cost(_: object) -> None:
            rest = min(_REST_PER_READ * (self._loop.time() - now), _OLDEST_SECONDS)
            fresh.rests_until = now + max(rest, _READABLE[wanted.verb].seconds)
            fresh.expires_at = now + _OLDEST_SECONDS

        work.add_done_callback(note_its_cost)
        return fresh

    async def _answer(self, actor: Actor, wanted: WantedAnswer) -> MarkedAnswer:
        command = Command(BY_SPELLING[wanted.verb], actor, wanted.arguments)
        try:
            async with self._turn:
                answer = as_json(await self._writer.run(command))
        except Refusal as refusal:
            answer = {"error": {"code": refusal.code, "message": str(refusal)}}
        encoded = msgspec.json.encode(answer)
        return MarkedAnswer(hashlib.sha256(encoded).hexdigest()[:16], Raw(encoded))

    def _sweep(self, now: float) -> None:
        if now > self._swept_at + _FORGET_SECONDS:
            self._swept_at, since = now, now - _FORGET_SECONDS
            self._reads = {key: it for key, it in self._reads.items() if it.expires_at > since}


def _key(actor: Actor, wanted: WantedAnswer) -> Hashable:
    if (pace := _READABLE.get(wanted.verb)) is None or TENANT.name in wanted.arguments:
        raise Invalid("The page reads only its own tenant, with: {}.", ", ".join(_READABLE))
    require_role(BY_SPELLING[wanted.verb], actor)
    reader = actor if pace.is_personal else actor.tenant
    return reader, wanted.verb, *sorted(wanted.arguments.items())
