"""Where a card may go: where it was asked for, if that is safe, and otherwise to its asker."""

import time
from collections.abc import Collection
from typing import NamedTuple

import structlog
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.actors import DEFAULT_TENANT, Address
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.tasks.asking.threads import TaskThread
from onelane.handlers.slack.api.client import checked
from onelane.handlers.slack.sharing import SHARED_BY

_RECHECK_SECONDS = 120
_DIRECT = ("D", "U", "W")  # how the ids of direct conversations, and of people, begin

log = structlog.get_logger()


class _Access(NamedTuple):
    is_open: bool
    checked_at: float


class Places:
    def __init__(self, web: AsyncWebClient, boards: Collection[str]) -> None:
        self._web = web
        self._boards = boards
        self._access: dict[str, _Access] = {}  # by channel

    async def choose(self, thread: TaskThread) -> Address | None:
        """None while Slack cannot say who reads the channel. A card never moves back to one."""
        wanted, channel = as_asked(thread), str(thread.origin.channel)
        if thread.place == privately(thread) or channel.startswith(_DIRECT):
            return thread.place or wanted
        is_noise = channel in self._boards and not thread.origin.thread_ts
        if is_noise or thread.tenant != DEFAULT_TENANT:
            return privately(thread)
        try:
            is_open = await self._is_open(channel, afresh=thread.place is None)
        except CallFailed as failure:
            log.warning("channel_not_checked", channel=channel, error=failure.error)
            return None
        return wanted if is_open else privately(thread)

    async def _is_open(self, channel: str, *, afresh: bool) -> bool:
        """Whether we can post there, and no other organisation can read it."""
        known = self._access.get(channel)
        age = time.monotonic() - known.checked_at if known else _RECHECK_SECONDS
        if known and age < (_RECHECK_SECONDS if known.is_open or not afresh else 1):
            return known.is_open
        try:
            info = (await checked(self._web.conversations_info(channel=channel)))["channel"]
        except CallFailed as failure:
            if failure.is_outage:
                raise
            info = {}  # such as a private channel that we are not in
        closed_by = (*SHARED_BY, "is_archived")
        is_open = bool(info.get("is_member")) and not any(map(info.get, closed_by))
        self._access[channel] = _Access(is_open, time.monotonic())
        return is_open


def as_asked(thread: TaskThread) -> Address:
    origin = thread.origin
    if origin.thread_ts:
        return Address(thread.asker[1:], origin.channel, origin.thread_ts)
    return privately(thread) if str(origin.channel).startswith(_DIRECT) else origin


def privately(thread: TaskThread) -> Address:
    return Address(thread.asker[1:])


def is_direct(thread: TaskThread) -> bool:
    place = thread.place or thread.origin
    return place.channel is None or place.channel.startswith(_DIRECT)
