"""Whoever is handed a blocker in Slack must be able to act on it."""

import asyncio
from collections.abc import Mapping

import structlog

from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import who
from onelane.bot.messaging.failures import CallFailed
from onelane.handlers.commands.base.declare import Verb
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.people import is_outsider

_ASKING_SECONDS = 1.0  # of the three in which Slack wants an acknowledgement

log = structlog.get_logger()


async def require_able(door: SlackDoor, verb: Verb, arguments: Mapping[str, object]) -> None:
    """If Slack will not say, they lose the blocker as soon as they turn out to be an outsider."""
    heir = arguments.get("owner") if verb.status else None
    if not (isinstance(heir, str) and heir.startswith("@") and heir.isupper()):
        return
    try:
        async with asyncio.timeout(_ASKING_SECONDS):
            profile = await door.colleagues.profile(heir[1:])
    except (CallFailed, TimeoutError) as failure:
        log.warning("heir_not_checked", error=repr(failure))
        return
    if profile.has_left:
        raise Refusal("{}'s account is deactivated. Name somebody else.", who(heir))
    if is_outsider(door.writer.policy, door.workspace, heir[1:], profile.team, in_house=False):
        raise Refusal(
            "{} is from another organisation, so they could not act on it. Name somebody here.",
            who(heir),
        )
