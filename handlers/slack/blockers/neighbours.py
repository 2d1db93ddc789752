"""Every seat that watches a repository sees its red, but the channel needs only one card."""

from dataclasses import dataclass
from typing import NamedTuple

import structlog
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.messaging.failures import CallFailed
from onelane.handlers.slack.api.client import checked
from onelane.handlers.slack.blockers import card

MESSAGES_READ = 150

_LOOKBACK_SECONDS = 3 * 3600
_FIRST_PAUSE_SECONDS = 1.0
_LAST_PAUSE_SECONDS = 64.0

log = structlog.get_logger()


class Question(NamedTuple):
    """Does another seat's card already speak for this red?"""

    channel: str
    item: str
    ours: str | None  # the ts of our card, once it is up
    owner: str | None  # another seat


@dataclass
class Inquiry:
    """It is repeated for a while, because history lags, and a card follows its seat's claim."""

    question: Question
    due_at: float = 0.0
    pause: float = _FIRST_PAUSE_SECONDS
    is_spoken_for: bool = False

    @property
    def is_over(self) -> bool:
        return self.is_spoken_for or self.pause > _LAST_PAUSE_SECONDS

    async def pursue(self, web: AsyncWebClient, now: float) -> None:
        """Delete our card if it proves to be the spare one."""
        if self.is_over or now < self.due_at:
            return
        self.due_at, self.pause = now + self.pause, 2 * self.pause
        channel, _, ours, _ = self.question
        try:
            is_spare = await self._is_spare(web, now)
            if is_spare and ours is not None:
                await checked(web.chat_delete(channel=channel, ts=ours))
            self.is_spoken_for = is_spare
        except CallFailed as failure:
            log.warning("other_cards_unchecked", error=failure.error)  # two are better than none

    async def _is_spare(self, web: AsyncWebClient, now: float) -> bool:
        channel, item, ours, owner = self.question
        # With `oldest`, Slack would give the page at that end, and not the newest.
        page = await checked(web.conversations_history(channel=channel, limit=MESSAGES_READ))
        messages = {message["ts"]: message for message in page["messages"]}
        if ours is not None and (ours not in messages or messages.pop(ours).get("reply_count")):
            return False  # people are, or may be, talking under ours
        seats = {
            ts: card.seat_showing(message, item)
            for ts, message in messages.items()
            if float(ts) > now - _LOOKBACK_SECONDS
        }
        return any(ours is None or ts < ours or seat == owner for ts, seat in seats.items() if seat)
