"""Publishing App Home: at once when it is opened, then slowly for as long as it may be in view."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import structlog

from onelane.bot.core.actors import Address, Role
from onelane.bot.core.errors import Unavailable
from onelane.bot.core.text import Text, moment, say
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.messaging.outbox import Alarm, Blocks
from onelane.bot.ownership.blockers.rows import Episode, Tenure
from onelane.bot.ownership.claims.rows import Board, Sighting
from onelane.bot.scheduling.rows import Agent
from onelane.bot.stats.readers import DigestReader
from onelane.bot.tasks.rows import Lease, Project, StagedImport, Task
from onelane.handlers.slack import redraws
from onelane.handlers.slack.api.client import checked
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.home.digests import note_viewer
from onelane.handlers.slack.home.view import draw
from onelane.handlers.slack.kit import Kit
from onelane.handlers.slack.people import actor_for

_IN_VIEW_SECONDS = 600  # Slack does not say when Home is closed
_BANNER_SECONDS = 20
_PACE_SECONDS = 2.0  # between refreshes, which leaves most of Slack's 100 a minute for openings
_NOT_FOR_GUESTS = say(
    "Tasks are not shown to guests, unless an admin adds them to ONELANE_MEMBERS. "
    "`/redmain status` says how main stands."
)

log = structlog.get_logger()


@dataclass(slots=True)
class _Viewer:
    seen_at: float
    banner: Text | None  # the answer to their last click
    shown: Blocks | None = None


class Homes:
    """Each replica refreshes those who came through it. A restart only forgets who is looking."""

    def __init__(self, door: SlackDoor) -> None:
        self._door = door
        self._kit = Kit(door.voice)
        self._viewers: dict[str, _Viewer] = {}
        self._wanted: dict[str, None] = {}  # in order of asking
        self._has_wanted = asyncio.Event()
        self._changed = door.writer.signal(
            *(Episode, Tenure, Board, Sighting, Alarm, DigestReader),
            *(Task, StagedImport, Lease, Agent, Project),
        )

    async def opened(self, event: dict[str, Any]) -> None:
        if event.get("tab", "home") == "home":
            self.show(event["user"])

    def show(self, user: str, banner: Text | None = None) -> None:
        self._viewers[user] = _Viewer(time.monotonic(), banner)
        self._want(user)

    def refresh_now(self, user: str) -> None:
        if user in self._viewers:
            self._want(user)

    async def refresh(self) -> None:
        await self._changed.wait()
        self._changed.clear()
        for user in list(self._viewers):
            if time.monotonic() - self._viewers[user].seen_at > _IN_VIEW_SECONDS:
                del self._viewers[user]
            else:
                self._want(user)
                await asyncio.sleep(_PACE_SECONDS)

    async def publish(self) -> None:
        """One at a time, so that an older view never lands on top of a newer one."""
        await self._has_wanted.wait()
        await redraws.give_way()
        while self._wanted:
            user = next(iter(self._wanted))
            del self._wanted[user]
            try:
                await self._publish(user)
            except CallFailed as failure:
                log.warning("home_not_published", user=user, error=failure.error)
                if failure.is_outage:
                    self._want(user)
                    await asyncio.sleep(failure.retry_after or _PACE_SECONDS)
        self._has_wanted.clear()

    def _want(self, user: str) -> None:
        self._wanted[user] = None
        self._has_wanted.set()

    async def _publish(self, user: str) -> None:
        if (viewer := self._viewers.get(user)) is None:
            return
        blocks = await self._drawn(user)
        if viewer.banner and time.monotonic() - viewer.seen_at < _BANNER_SECONDS:
            blocks = [self._kit.section(say(":white_check_mark: {}", viewer.banner)), *blocks]
        if blocks != viewer.shown:
            # If the hub stops, this is all that says the view is old.
            stamp = say("Seat {}, as of {}", self._door.writer.policy.seat, moment(time.time()))
            view = {"type": "home", "blocks": [self._kit.context(stamp), *blocks]}
            await checked(self._door.web.views_publish(user_id=user, view=view))
            viewer.shown = blocks

    async def _drawn(self, user: str) -> Blocks:
        actor = actor_for(self._door.writer.policy, user, Address(user), is_outsider=False)
        try:
            actor = await self._door.colleagues.vetted(self._door.writer.policy, actor)
            if actor.role is Role.READER:
                return [self._kit.section(_NOT_FOR_GUESTS)]
            await self._door.writer.decide(note_viewer, actor)
            return await self._door.writer.run(partial(draw, self._kit, actor))
        except Unavailable as refusal:
            return [self._kit.section(refusal.text)]
