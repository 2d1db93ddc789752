"""Reading the board once, for a seat that runs no hub. It writes nothing."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Struct
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.text import permalink
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.ownership.blockers.standing import Verdict
from onelane.bot.ownership.claims.calls import LOOKBACK_SECONDS, Read
from onelane.bot.ownership.claims.messages import Message
from onelane.common.exit_codes import Outcome
from onelane.handlers.settings.board import BoardSettings
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack.api.client import BoardClient, slack_session, web_client
from onelane.handlers.slack.api.workspace import SlackWorkspace, find_channel, identify

FREE = "free"

_OUTCOMES = {FREE: Outcome.OK, Verdict.HELD: Outcome.HELD, Verdict.UNKNOWN: Outcome.COULD_NOT_CHECK}


class LiveClaim(Struct, frozen=True):
    item: str
    seat: str
    human: str
    until: float | None
    doubt: str | None
    ts: str
    url: str
    ours: bool  # posted by the app whose token this is


class Scan(Struct, frozen=True):
    verdict: str
    message: str
    claims: tuple[LiveClaim, ...] = ()  # earliest first

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES[self.verdict]


async def scan(*, ignore_own: bool) -> Scan:
    try:
        claims = await _live_claims(BoardSettings.load())
    except (CannotStart, CallFailed) as failure:
        return Scan(Verdict.UNKNOWN, f"Could not check; hold: {failure}")
    holding = [claim for claim in claims if not (claim.ours and ignore_own)]
    if holding:
        return Scan(Verdict.HELD, "\n".join(map(_describe, holding)), claims)
    whose = "other seat's" if claims else "live"
    return Scan(FREE, f"Free: no {whose} claim is on the board.", claims)


@asynccontextmanager
async def slack_for(settings: BoardSettings) -> AsyncIterator[AsyncWebClient]:
    async with slack_session() as session:
        token = settings.slack_bot_token.get_secret_value()
        yield web_client(token, settings.onelane_slack_api_url, session)


async def read_board(
    web: AsyncWebClient, workspace: SlackWorkspace, channel: str, started: float
) -> list[Message]:
    """The top-level messages that a hub reads when it starts, earliest first."""
    read = Read(started, f"{started - LOOKBACK_SECONDS:.6f}", (), thorough=True)
    messages = await BoardClient(web, workspace.us).read(channel, read)
    return sorted((it for it in messages if it.is_top_level), key=lambda message: message.ts)


async def _live_claims(settings: BoardSettings) -> tuple[LiveClaim, ...]:
    async with slack_for(settings) as web:
        workspace = await identify(web, needs=())
        channel = await find_channel(web, workspace, settings.slack_bridge_channel)
        started = time.time()
        messages = await read_board(web, workspace, channel, started)
    return tuple(
        LiveClaim(
            item=claim.item,
            seat=claim.seat,
            human=claim.human,
            until=claim.until,
            doubt=claim.doubt,
            ts=message.ts,
            url=permalink(workspace.url, channel, message.ts),
            ours=message.is_ours,
        )
        for message in messages
        if (claim := message.claim)
        and not claim.is_hold
        and message.can_own(settings.onelane_siblings)
        and claim.is_live(started - settings.timing.margin)
    )


def _describe(claim: LiveClaim) -> str:
    about = ", ".join(filter(None, (claim.human, claim.url)))
    doubt = f" It holds because {claim.doubt}." if claim.doubt else ""
    return f"{claim.item} is already assigned to {claim.seat} ({about}).{doubt}"
