"""Whether another organisation can read a channel. One that cannot be checked counts as shared."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import structlog
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.messaging.failures import CallFailed
from onelane.handlers.slack.api.client import checked

SHARED_BY = ("is_ext_shared", "is_pending_ext_shared")

_RECHECK_SECONDS = 50

log = structlog.get_logger()


class _Check(NamedTuple):
    is_in_house: bool
    content: object
    at: float


class Sharing:
    def __init__(self, web: AsyncWebClient) -> None:
        self._web = web
        self._checks: dict[str, _Check] = {}  # by channel

    def is_in_house(self, channel: str) -> bool:
        return channel in self._checks and self._checks[channel].is_in_house

    async def check(self, contents: Mapping[str, object]) -> None:
        """Slack is asked again before a channel's content changes, and now and then."""
        known, self._checks = self._checks, {}
        for channel, content in contents.items():
            last = known.get(channel)
            if not last or last.content != content or time.monotonic() > last.at + _RECHECK_SECONDS:
                last = _Check(await self._ask(channel), content, time.monotonic())
            self._checks[channel] = last

    async def _ask(self, channel: str) -> bool:
        try:
            info = (await checked(self._web.conversations_info(channel=channel)))["channel"]
        except CallFailed as failure:
            log.warning("channel_not_checked", channel=channel, error=failure.error)
            return False
        return not any(map(info.get, SHARED_BY))
