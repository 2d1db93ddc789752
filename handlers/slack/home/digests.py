"""Sending each reader's daily digest, and keeping up with their time zone."""

from functools import partial

import structlog

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.text import lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.messaging import notices, pacing
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.stats import readers
from onelane.bot.stats.readers import DAY, DigestReader, Readers
from onelane.handlers.commands.overview.digest import compose
from onelane.handlers.slack.colleagues import SlackProfile
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.people import actor_for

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
                    profile = await self._door.colleagues.profile(reader.person[1:])
            except CallFailed as failure:
                log.warning("zone_not_read", person=reader.person, error=failure.error)
                break
            await writer.decide(_note_profile, reader, profile)
        for person in await writer.decide(due):
            await writer.run(partial(send, person=person))
        await rest(self._changed, _PAUSE_SECONDS)


def with_stale_zones(txn: Transaction) -> list[DigestReader]:
    """Everybody whom the settings name is a reader. Others become so by opening Home."""
    for user in (*txn.policy.admins, *sorted(txn.policy.members or ())):
        readers.enrol(txn, f"@{user}", wants_digest=True)
    old = txn.now - _ZONE_SECONDS
    return [it for it in txn.model[Readers].table if (it.zone_read_at or 0) < old][:_ZONES_AT_ONCE]


def _note_profile(txn: Transaction, reader: DigestReader, profile: SlackProfile) -> None:
    """Somebody may have been made a guest since they subscribed."""
    if profile.is_guest and not txn.policy.names(reader.person[1:]):
        reader = txn.ensure(reader, wants_digest=False)
    readers.note_zone(txn, reader, profile.zone)


def note_viewer(txn: Transaction, actor: Actor) -> None:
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
