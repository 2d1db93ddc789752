"""Around a landing: approval, races with the push, landers that die, and what people see."""

import pytest
from msgspec.structs import astuple

from onelane.bot.core.errors import Refusal
from onelane.bot.core.store import StoreError
from onelane.bot.core.text import plain
from onelane.bot.scheduling.drops import MOST_DROPS
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.pushes import TooLate
from tests.support.landers import LANDED, SHA, Lander, ready
from tests.support.seat import agent, person

ANN, NEWER = person("UANN"), "b" * 40


async def said(seat, verb, **arguments):
    return plain((await seat.do(verb, **arguments)).describe())


async def holding(seat, how_many, **offer):
    ids = await ready(seat, how_many, ANN)
    lander = await Lander(seat, **offer).start()
    await lander.fetch()
    return lander, ids


async def kinds(seat, id):
    return [it.kind for it in (await seat.do("task events", id=id)).events]


async def test_the_database_keeps_a_second_lander_off_a_turn(seat):
    lander, [_, id] = await holding(seat, 2)

    def trespass(txn):
        txn.update(txn.model[Allocator].landings[lander.given[id].lease_id], lander=99)

    with pytest.raises(StoreError, match=r"(?i)foreign key"):
        await seat.writer.decide(trespass)


async def test_approval_releases_one_commit_and_no_later_one(seat):
    await seat.do("project add", name="default", approve_landings=True)
    lander, [id] = await holding(seat, 1)
    [asked] = await seat.told("UANN")
    assert SHA[:12] in asked
    assert (await seat.do("task wait", id=id)).verdict == "needs_person"
    assert (await seat.do("task resume", ids=id)).count == 0
    await seat.do("task approve", ANN, ids=id, commit=SHA[:8])
    assert await lander.holds() == [id]

    await lander.end("superseded", id, commit=NEWER)
    await seat.do("task accept", id=id)
    assert (await seat.do("task show", id=id)).hold_kind == "landing"
    with pytest.raises(Refusal, match=f"would now land {NEWER}"):
        await seat.do("task approve", ANN, ids=id, commit=SHA)
    await seat.do("task changes", ANN, id=id, notes="Not like that")
    assert [it.state for it in (await seat.do("task show", id=id)).stages] == ["open"] * 3


async def test_asking_for_approval_reaches_what_is_already_leased(seat):
    lander, [id] = await holding(seat, 1)
    await seat.do("project edit", name="default", approve_landings=True)
    assert (await lander.begin(id)).held
    assert (await lander.report([id])).lost
    assert (await seat.do("task show", id=id)).hold_kind == "landing"
    await seat.do("project edit", name="default", no_approve_landings=True)
    assert await lander.holds() == [id]


async def test_once_a_push_has_begun_it_is_too_late_to_stop(seat):
    lander, [pushed, other] = await holding(seat, 2)
    assert (await lander.begin(pushed)).granted
    for verb, arguments in {
        "cancel": {"ids": pushed},
        "edit": {"id": pushed, "title": "new"},
        "changes": {"id": pushed, "notes": "no"},
        "giveback": {"id": pushed},
    }.items():
        with pytest.raises(TooLate):
            await seat.do(f"task {verb}", **arguments)
    everything = await seat.do("task cancel", all=True)
    assert ([it.id for it in everything.tasks], everything.may_land) == ([other], [pushed])
    assert "may be too late" in await said(seat, "task hold", ids=pushed)
    assert (await lander.report([pushed])).lost == []
    await lander.land(pushed)
    assert (await seat.do("task wait", id=pushed)).landed == LANDED


async def test_a_cancel_after_an_unconfirmed_push_says_so_until_it_is_ruled_out(seat):
    lander, [unknown, retried] = await holding(seat, 2)
    await seat.wait((await lander.begin(unknown, retried)).seconds)
    await lander.report([unknown, retried], [retried])
    assert (await seat.do("task cancel", ids=[unknown, retried])).may_land == [unknown]
    assert "may have landed" in await said(seat, "task why", id=unknown)
    assert ["may have landed" in it for it in await seat.told("UANN")] == [True]


@pytest.mark.parametrize("meanwhile", ["nothing", "cancelled", "leased", "landed"])
async def test_a_landing_that_is_reported_late_is_done_once(seat, meanwhile):
    frozen, [id] = await holding(seat, 1)
    waiter = await seat.do("task add", title="next", after=id)
    await frozen.begin(id)
    await seat.wait(901)
    if meanwhile == "cancelled":
        await seat.do("task cancel", ANN, ids=id)
    elif meanwhile != "nothing":
        successor = await Lander(seat, "successor").start()
        assert await successor.holds() == [id]
        if meanwhile == "landed":
            await successor.land(id)
    for _ in "ab":
        assert (await frozen.land(id))[0].accepted
    if meanwhile == "leased":
        assert (await successor.land(id))[0].accepted
    shown, told = await seat.do("task show", id=id), await seat.told("UANN")
    assert (shown.state, shown.work.landed_as, shown.attempts) == ("done", LANDED, 0)
    assert (await kinds(seat, id)).count("landed") == 1
    assert sum(it.startswith("Landed") for it in told) == 1
    assert any("had already landed" in it for it in told) == (meanwhile == "cancelled")
    assert (await seat.do("task show", id=waiter.id)).work.prerequisites[0].landed


async def test_a_late_landing_does_not_end_rework(seat):
    frozen, [id] = await holding(seat, 1)
    await seat.wait(901)
    await seat.do("task changes", ANN, id=id, notes="One more thing")
    await frozen.land(id)
    assert (await seat.do("task show", id=id)).state == "open"
    assert "An earlier version" in (await seat.told("UANN"))[-1]


@pytest.mark.parametrize("how", ["dies", "leaves", "hands back and leaves"])
async def test_a_lander_that_keeps_ending_spends_nothing_and_then_one_person_is_told(seat, how):
    lander, ids = await holding(seat, 12)
    for _ in range(MOST_DROPS):
        assert await lander.holds() == ids
        if how.startswith("hands back"):
            await lander.end("returned", *ids)
        if how.endswith("leaves"):
            await lander.leave()
        lander = await Lander(seat).start()
    shown = [await seat.do("task show", id=id) for id in ids]
    assert {(it.attempts, it.hold_kind) for it in shown} == {(0, "stalled")}
    [told] = await seat.told("UANN")
    assert "resume --project default --stage integrate" in told
    assert await seat.told("UADMIN") == []
    await seat.do("task resume", project="default", stage="integrate")
    assert await lander.holds() == ids


@pytest.mark.parametrize("leaves", [False, True])
async def test_a_lander_that_ends_between_landings_never_meets_the_bound(seat, leaves):
    lander, ids = await holding(seat, MOST_DROPS + 2)
    for id in ids:
        await lander.fetch()
        await seat.wait(1)
        await lander.land(id)
        if leaves:
            await lander.leave()
        lander = await Lander(seat).start()
    assert (await seat.do("stats")).delivery.landed == len(ids)


async def test_a_change_that_one_lander_keeps_giving_back_is_held(seat):
    lander, [id] = await holding(seat, 1)
    for _ in range(MOST_DROPS):
        assert await lander.holds() == [id]
        await lander.end("blocked", id)
        await seat.wait(300)
    assert (await seat.do("task show", id=id)).hold_kind == "stalled"


@pytest.mark.parametrize("meanwhile", ["it is resumed", "another lands"])
async def test_a_later_hold_in_the_same_turn_is_told_too(seat, meanwhile):
    lander, [first, second, other, _] = await holding(seat, 4)

    async def times_told_after_holding(id):
        while id in await lander.holds():
            await lander.end("blocked", id)
            await lander.report(await lander.holds())
            await seat.wait(300)
        return sum("are held" in it for it in await seat.told("UANN"))

    assert await times_told_after_holding(first) == 1
    if meanwhile == "another lands":
        await lander.land(other)
    else:
        await seat.do("task resume", ids=first)
    assert await times_told_after_holding(second) == 2


async def test_a_long_queue_raises_no_signal_while_it_moves(seat):
    lander, ids = await holding(seat, 12, slots=2)
    for id in ids[:9]:
        await seat.wait(80)
        await lander.report(await lander.holds())
        await lander.land(id)
    assert not [it for it in await seat.told("UANN") + await seat.told("UADMIN") if "Warn" in it]
    for _ in range(5):
        await seat.wait(80)
        await lander.report(await lander.holds())
    assert "has decided on no change" in " ".join(await seat.told("UANN"))


async def test_why_gives_the_place_in_the_queue_and_what_is_being_verified(seat):
    ids = await ready(seat, 5)
    assert "No lander is running" in await said(seat, "task why", id=ids[0])
    lander = await Lander(seat, slots=3).start()
    a, b, c = await lander.holds()
    await lander.report([b, a, c], [b], [b, a])
    assert astuple((await seat.do("task why", id=a)).landing) == (
        *("lander", True, 2, 5),
        [[b], [b, a]],
    )
    words = await said(seat, "task why", id=ids[4])
    assert "number 5 of 5 in the queue to land, and the lander" in words
    assert f"in 2 runs: `{b}`; `{b}` to `{a}` (2 changes). It is in none of them." in words
    await seat.wait(100)
    assert "silent since" in await said(seat, "task why", id=a)


async def test_many_landings_make_few_messages_that_count_them_all(seat):
    lander, ids = await holding(seat, 20)
    for id in ids:
        await lander.land(id)
    await seat.wait(300)
    first, rest = await seat.told("UANN")
    assert first == f"Landed: `{ids[0]}` Change 0, as {LANDED[:12]}."
    assert rest.startswith("19 changes of yours landed")
    assert "and 4 more" in rest
    landed = (await seat.do("task events", id=ids[-1])).events[-1]
    assert (landed.kind, landed.details) == ("landed", {"commit": LANDED, "told": "@UANN"})


async def test_stats_say_where_the_time_went(seat):
    async def work(seconds, outcome, **more):
        [it] = (await seat.do("agent fetch", agent("w"))).assignments
        await seat.wait(seconds)
        result = {"lease_id": it.lease_id, "fence": it.fence, "outcome": outcome, **more}
        await seat.do("agent fetch", agent("w"), results=[result])

    await seat.do("project add", name="default", approve_landings=True)
    id = (await seat.do("task add", title="t", stages="author,review,integrate")).id
    await seat.wait(7)
    await seat.do("agent heartbeat", agent("w"), stages="author,review")
    await work(60, "completed", commit=NEWER)
    await work(10, "changes", notes="again")
    await work(40, "completed", commit=SHA)
    await work(20, "completed", commit=SHA)
    await seat.wait(500)
    await seat.do("task approve", ids=id)
    await seat.wait(3)
    lander = await Lander(seat).start()
    await lander.fetch()
    await seat.wait(60)
    await lander.land(id)
    found = (await seat.do("stats")).delivery
    assert (found.add_to_main_median, found.rework_rounds) == (700, 1)
    assert astuple(found.time_spent) == (10, 100, 30, 500, 60)
    assert "71% people" in await said(seat, "allocate stats")
