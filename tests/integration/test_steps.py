"""A step that fails is set aside with an alarm. What depends on it holds, and the rest goes on."""

import asyncio

import pytest

from onelane.bot.core.errors import StepIsAside
from onelane.bot.core.text import plain, say
from onelane.bot.messaging.outbox import Alarm, Outbox
from onelane.bot.ownership.blockers.agenda import Agenda
from onelane.bot.scheduling import expiry, rounds
from onelane.bot.scheduling.diagnosis import signals
from onelane.bot.scheduling.reasons import Code
from onelane.bot.tasks.rows import State
from onelane.handlers.hub import metrics
from tests.support.seat import agent
from tests.support.work import add, codes, held, join, report, state, titles


def crash(*_):
    raise ZeroDivisionError


def break_a_constraint(txn):
    for _ in range(2):
        txn.insert(Alarm(txn.next_id(Alarm), "bad", "", say("twice"), txn.now))


async def alarmed(seat):
    alarms = await seat.look(lambda model: list(model[Outbox].alarms_named["step-failed"]))
    return [alarm.subject for alarm in alarms]


@pytest.mark.parametrize("fault", [crash, break_a_constraint])
async def test_a_failing_round_stops_new_leases_and_nothing_else(seat, monkeypatch, fault):
    await join(seat, "a")
    running = await add(seat, "running")
    with monkeypatch.context() as patch:
        patch.setattr(signals, "escalate", fault)
        loads = seat.writer.tally.loads
        await seat.wait(0)
        shown = await asyncio.gather(*(state(seat, running) for _ in range(64)))
        assert (set(shown), seat.writer.tally.loads) == ({State.LEASED}, loads + 1)

        waiting = await add(seat, "waiting")
        assert (await report(seat, "a")).state is State.DONE
        assert await held(seat, "a") == []
        assert (await codes(seat, waiting))[0] is Code.HUB_FAULT
        with pytest.raises(StepIsAside):
            await seat.do("task ready")
        assert (await seat.do("blocker report", agent("b"), key="npm")).verdict == "yours"

        await seat.wait(6)  # its retry fails too
        assert await alarmed(seat) == [rounds.STEP.name]
    await seat.wait(11)
    assert (await titles(seat, "a"), await alarmed(seat)) == (["waiting"], [])
    assert [it.split()[0] for it in await seat.told("UADMIN")] == ["Alarm", "Recovered"]


async def test_no_lease_is_renewed_or_given_while_leases_cannot_expire(seat, monkeypatch):
    await join(seat, "a", slots=2)
    await add(seat, "running")
    [lease] = await held(seat, "a")
    with monkeypatch.context() as patch:
        patch.setattr(expiry.leases, "end", crash)
        await seat.wait(seat.writer.policy.lease_seconds + 1)
        await join(seat, "a")
        await add(seat, "waiting")
        assert await titles(seat, "a") == ["running"]
        with pytest.raises(StepIsAside) as refusal:
            await report(seat, "a", "renew", lease)
        assert plain(refusal.value.text).startswith("Could not check; hold")
    await seat.wait(6)
    assert await titles(seat, "a") == ["waiting"]


async def test_nobody_is_told_to_go_ahead_while_owners_are_not_tracked(seat, monkeypatch):
    await seat.do("blocker report", agent("b"), key="npm", stops="node")
    await join(seat, "a", slots=2, capabilities="node")
    with monkeypatch.context() as patch:
        patch.setattr(Agenda, "pressing", crash)
        with pytest.raises(StepIsAside):
            await seat.do("blocker status", agent("b"), key="npm")
        await add(seat, "stopped", needs="node")
        await add(seat, "unrelated")
        assert (await titles(seat, "a"), len(await alarmed(seat))) == (["unrelated"], 1)
        gauges = {it.name: it.samples for it in await seat.writer.run(metrics.of_seat)}
        assert (gauges["onelane_alarms"][0].value, "onelane_owners" in gauges) == (1, False)
    await seat.wait(6)
    assert (await seat.do("blocker status", agent("b"), key="npm")).verdict == "yours"


async def test_operations_that_crash_before_they_write_cost_no_reload(seat):
    await seat.wait(0)
    loads = seat.writer.tally.loads
    batch = [*(seat.writer.decide(crash) for _ in range(64)), add(seat)]
    *crashes, added = await asyncio.gather(*batch, return_exceptions=True)
    assert {type(it) for it in crashes} == {ZeroDivisionError}
    assert (await state(seat, added), seat.writer.tally.loads) == (State.OPEN, loads)


async def test_a_subscription_can_be_ended(seat):
    heard = []
    unsubscribe = seat.writer.subscribe(heard.append)
    await add(seat)
    unsubscribe()
    await add(seat)
    assert len(heard) == 1
