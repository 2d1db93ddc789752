"""People's names and time zones, which take the optional scope `users:read`."""

import asyncio
import re
from collections.abc import Mapping

import structlog

from onelane.bot.core.actors import Actor
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.ownership.blockers import reporters
from onelane.handlers.commands.base.declare import Kind, Verb
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.people import alias_of

MENTION = re.compile(r"(?<![\w<])@([UW][A-Z0-9]{8,})\b")
_MOST_NAMED = 5
_NAMING_SECONDS = 1.0  # of the three in which Slack wants an acknowledgement

log = structlog.get_logger()


async def with_names(door: SlackDoor, text: str) -> str:
    """With "@ada" for each mention. It stays text, so a title never pings anybody."""
    names = await door.colleagues.names([*dict.fromkeys(MENTION.findall(text))][:_MOST_NAMED])
    return MENTION.sub(lambda it: f"@{names.get(it[1]) or it[1]}", text)


async def name_the_lane(door: SlackDoor, actor: Actor) -> None:
    """A mention does not say who wrote it, and on GitHub an account's id means nothing.

    Call this after the answer, so that waiting for Slack costs nobody their place in the queue.
    """
    if actor.alias or not actor.is_person:
        return
    if await door.writer.decide(reporters.nameless, actor.account):
        try:
            name = (await door.colleagues.profile(actor.account[1:])).name
        except CallFailed as failure:
            log.warning("names_not_read", error=repr(failure))
        else:
            await door.writer.decide(reporters.learn_alias, actor.account, alias_of(name))


def lacks_zone(arguments: Mapping[str, object]) -> bool:
    return "zone" not in arguments and ("at" in arguments or "every" in arguments)


async def with_zone(
    door: SlackDoor, actor: Actor, arguments: dict[str, object]
) -> dict[str, object]:
    """If Slack does not say in time, the verb goes by what it last said, and states the zone."""
    if not (actor.is_person and lacks_zone(arguments)):
        return arguments
    try:
        async with asyncio.timeout(_NAMING_SECONDS):
            zone = (await door.colleagues.profile(actor.account[1:])).zone
    except (CallFailed, TimeoutError) as failure:
        log.warning("zone_not_read", person=actor.account, error=repr(failure))
        return arguments
    return {**arguments, "zone": zone} if zone else arguments


async def named(door: SlackDoor, verb: Verb, arguments: Mapping[str, object]) -> dict[str, object]:
    """The arguments, with names in those that are prose."""
    prose = {arg.name for arg in verb.args if arg.kind in (Kind.LINE, Kind.TEXT)}
    return {
        name: await with_names(door, it)
        if name in prose and isinstance(it, str) and "@" in it
        else it
        for name, it in arguments.items()
    }
