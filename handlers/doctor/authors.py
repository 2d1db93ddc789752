"""Who has posted CLAIMs on a board, and how this seat reads each of them."""

import time
from collections import defaultdict

from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.text import count, duration, permalink
from onelane.bot.ownership.claims.calls import LOOKBACK_SECONDS
from onelane.bot.ownership.claims.messages import Message
from onelane.handlers.doctor.report import Diagnoses
from onelane.handlers.settings.board import ClaimSettings
from onelane.handlers.slack.api.workspace import SlackWorkspace
from onelane.handlers.slack.blockers.scan import read_board


async def list_authors(
    found: Diagnoses,
    web: AsyncWebClient,
    workspace: SlackWorkspace,
    channel: str,
    settings: ClaimSettings,
) -> None:
    started = time.time()
    # One person can both paste a claim and have a script post as them.
    by_author: defaultdict[tuple[str, bool], list[Message]] = defaultdict(list)
    for message in await read_board(web, workspace, channel, started):
        if message.claim:
            by_author[message.author, message.by_app].append(message)
    if not by_author:
        found.add("CLAIM authors", True, f"none in the last {duration(LOOKBACK_SECONDS)}")
    for (author, _), messages in by_author.items():
        claims = {message.ts: message.claim for message in messages if message.claim}
        live = [it for it in claims.values() if it.is_live(started - settings.timing.margin)]
        seats = ", ".join(sorted({claim.seat for claim in claims.values()}))
        tally = f"{count(len(claims), 'claim')}, {len(live)} live, as seat {seats}"
        mend = ""
        if not messages[0].can_own(settings.onelane_siblings):
            mend = f"If this is another seat, add {author} to ONELANE_SIBLINGS."
        elif ts := next((ts for ts, claim in claims.items() if claim.doubt), None):
            url = permalink(workspace.url, channel, ts)
            mend = (
                f"{url} holds because {claims[ts].doubt}. Have its "
                f"author mend it, or run `onelane redmain void {ts}` if nobody has."
            )
        found.add(f"CLAIMs by {author}", True, f"{_reading(messages[0], settings)} ({tally})", mend)


def _reading(message: Message, settings: ClaimSettings) -> str:
    if message.is_ours:
        return "this seat's own"
    if not message.can_own(settings.onelane_siblings):
        return "a person, whose claims own nothing"
    return f"{'an app' if message.by_app else 'a sibling'}, whose live claims hold this seat"
