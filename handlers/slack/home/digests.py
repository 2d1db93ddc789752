"""Sending each reader's daily digest, and keeping up with their time zone."""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from onelane.bot.core.actors import Address, Role
from onelane.bot.core.text import lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices, pacing
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.stats import readers
from onelane.bot.stats.readers import DAY, DigestReader, Readers
from onelane.handlers.commands.overview.digest import compose
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.people import actor_for
from onelane.handlers.slack.profiles import profile_of

TURN_OFF = Button("Turn off the digest", "allocate digest", {"switch": "off"})

_PAUSE_SECONDS = 60
_ZONE_SECONDS = DAY / 4  # people travel
_ZONES_AT_ONCE = 30

log = structlog.get_logger()


class DailyDigests:
    def __init__(self, door: SlackDoor) -> None:
        self._door = door
        self._changed = door.writer.signal(DigestReader)

    async def step(self) -> None:
        writer = self._door.writer
        self._changed.clear()
        for reader in await writer.decide(with_stale_zones):
            try:
                with pacing.ranked(pacing.Rank.CARD):
                    profile = await profile_of(self._door, reader.person[1:])
            except CallFailed as failure:
                log.warning("zone_not_read", person=reader.person, error=failure.error)
                break
            await writer.decide(readers.note_zone, reader, profile.zone)
        for person in await writer.decide(due):
            await writer.run(partial(send, person=person))
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), _PAUSE_SECONDS)


def with_stale_zones(txn: Transaction) -> list[DigestReader]:
    """Everybody whom the settings name is a reader. Others become so by opening Home."""
    for user in (*txn.policy.admins, *sorted(txn.policy.members or ())):
        readers.enrol(txn, f"@{user}", wants_digest=True)
    old = txn.now - _ZONE_SECONDS
    return [it for it in txn.model[Readers].table if (it.zone_read_at or 0) < old][:_ZONES_AT_ONCE]


def note_viewer(txn: Transaction, user: str) -> None:
    actor = actor_for(txn.policy, user, Address(user), is_outsider=False)
    readers.enrol(txn, actor.account, wants_digest=actor.role >= Role.MEMBER)


def due(txn: Transaction) -> list[str]:
    return [it.person for it in txn.model[Readers].table if it.is_due(txn.now)]


async def send(txn: Transaction, person: str) -> None:
    reader, address = txn.model[Readers].of_person[person], Address(person[1:])
    if not reader.is_due(txn.now):
        return
    actor = actor_for(txn.policy, person[1:], address, is_outsider=False)
    digest = await compose(txn, actor, reader.told_until)
    txn.update(reader, last_day=reader.digest_day(txn.now), told_until=txn.now)
    if not digest.is_empty:
        words = lines(say("*Your daily digest*"), digest.describe())
        notices.tell(txn, address, words, [TURN_OFF], rank=pacing.Rank.CARD)
