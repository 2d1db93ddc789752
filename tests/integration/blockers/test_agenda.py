"""Passing over quiet blockers changes nothing but the time that it takes."""

import math
import random
from contextlib import suppress

import pytest

from onelane.bot.core.errors import Refusal
from onelane.bot.ownership import upkeep
from onelane.bot.ownership.blockers.holds import holds
from onelane.bot.ownership.blockers.rows import Blockers, Turn
from tests.support.seat import agent, person

LANES = (agent("a"), agent("b"), person("UADA"), person("UBOB"))
VERBS = ("report", "report", "report", "accept", "renew", "release", "assign", "clear")


def check_against_a_full_walk(txn):
    writes, wake_at, txn.wake_at = txn.writes, txn.wake_at, math.inf
    for episode in txn.model[Blockers].episodes:
        upkeep.advance(txn, episode)
    assert txn.writes == writes
    assert wake_at <= txn.wake_at
    owners = {tenure.episode_id: tenure.lane for tenure in txn.model[Blockers].tenures}
    stopping = [it for it in txn.model[Blockers].episodes if it.stops]
    expected = {(it.key, it.stops, it.until, owners.get(it.id)) for it in stopping}
    assert {(it.key, it.stops, it.until, it.owner) for it in holds(txn)} == expected


@pytest.mark.parametrize("seed", range(3))
async def test_nothing_is_left_undone_on_either_replica(open_seat, seed):
    dice, replicas = random.Random(seed), [await open_seat(), await open_seat()]
    for _ in range(200):
        verb, arguments = dice.choice(VERBS), {"key": dice.choice("xyz")}
        if verb in ("report", "assign"):
            arguments |= dice.choice(({}, {"stops": dice.choice("pq")}, {"until": "1h"}))
        with suppress(Refusal):
            await dice.choice(replicas).do(f"blocker {verb}", dice.choice(LANES), **arguments)
        replicas[0].clock.now += dice.choice((0, 0, 50, 130, 1000))
        await dice.choice(replicas).writer.decide(check_against_a_full_walk)


async def test_a_quiet_blocker_is_not_looked_at(seat, monkeypatch):
    for key in ("quiet", "busy"):
        await seat.do("blocker report", agent("a"), key=key)
    await seat.wait(1)
    seen, advance = set(), upkeep.advance
    monkeypatch.setattr(upkeep, "advance", lambda txn, it: seen.add(it.key) or advance(txn, it))
    await seat.do("blocker renew", agent("a"), key="busy")
    assert seen == {"busy"}


async def test_a_change_to_only_its_tenure_or_a_reporter_is_acted_on(seat):
    async def change(table, **fields):
        await seat.wait(1)
        await seat.writer.decide(
            lambda txn: txn.update(getattr(txn.model[Blockers], table)[1], **fields)
        )
        return await seat.look(lambda model: model[Blockers].episodes[1])

    await seat.do("blocker report", agent("a"), key="npm")
    assert (await change("tenures", alive_at=0.0)).ownerless_at is not None
    assert (await change("reporters", turn=Turn.WAITING)).offered_to == 1
