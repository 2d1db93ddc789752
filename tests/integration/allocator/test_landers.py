"""A lander's leases: the turn that they share, its reports, and the check before each push."""

import pytest

from onelane.bot.core.errors import Refusal, Stale
from tests.support.landers import SHA, Lander, ready
from tests.support.seat import agent


async def test_one_lander_holds_the_branch_until_it_has_no_change_left(seat):
    ids = await ready(seat, 3, needs="gpu", resources="gb=64", platform="darwin")
    first, second = await Lander(seat, "first", slots=2).start(), await Lander(seat, "b").start()
    await seat.do("agent heartbeat", agent("w"), capabilities="gpu", resources="gb=64")
    assert await first.holds() == ids[:2]
    await first.land(ids[0])
    assert (await first.holds(), await second.holds()) == (ids[1:], [])
    await first.leave()
    assert await second.holds() == ids[1:]


async def test_needs_that_were_asked_of_the_integrate_stage_bind_a_lander(seat):
    ids = await ready(seat, 1, stages="author,review,integrate:signing")
    assert await (await Lander(seat).start()).holds() == []
    assert await (await Lander(seat, "signer", capabilities="signing").start()).holds() == ids


async def test_assignments_carry_the_allocators_order(seat):
    low, high, last = [(await ready(seat, 1, priority=it))[0] for it in (0, 5, 0)]
    given = await (await Lander(seat).start()).fetch()
    assert sorted(given, key=lambda id: -given[id].order) == [high, low, last]


async def test_a_lander_takes_only_its_own_repositorys_changes(seat):
    for name in ("web", "api"):
        await seat.do("project add", name=name, repository=f"Acme/{name}")
    web, api = await ready(seat, 1, project="web"), await ready(seat, 1, project="api")
    await seat.do("task add", title="not a change")
    lander = await Lander(seat, repositories="acme/API").start()
    assert await lander.holds() == api
    assert (await seat.do("task why", id=web[0])).reasons[0].code == "no_capable_agent"


async def test_a_report_renews_the_queue_and_says_what_was_lost_or_edited(seat):
    kept, edited, cancelled, held = await ready(seat, 4)
    lander = await Lander(seat).start()
    given = await lander.fetch()
    await seat.do("task edit", id=edited, title="new")
    await seat.do("task cancel", ids=cancelled)
    await seat.do("task hold", ids=held)
    await seat.wait(800)
    said = await lander.report(list(given))
    assert said.lost == [given[cancelled].lease_id, given[held].lease_id]
    assert (said.edited, said.red) == ([given[edited].lease_id], False)
    await seat.wait(800)
    assert await lander.holds() == [kept, edited]


async def test_a_push_is_refused_for_each_thing_that_changed(seat):
    fine, edited, cancelled, held = ids = await ready(seat, 4)
    lander = await Lander(seat).start()
    given = await lander.fetch()
    await seat.do("task edit", id=edited, title="new")
    await seat.do("task cancel", ids=cancelled)
    await seat.do("task hold", ids=held)
    said = await lander.begin(*ids)
    named = [[given[id].lease_id] for id in (cancelled, edited, held)]
    assert (said.granted, [said.lost, said.edited, said.held]) == (False, named)
    assert (await lander.begin(fine)).granted


async def test_only_a_current_lander_may_push(seat):
    await seat.do("agent heartbeat", agent("w"))
    with pytest.raises(Refusal, match="not a lander"):
        await seat.do("landing begin", agent("w"), leases=[], commit=SHA)
    await seat.do("agent leave", agent("w"))
    [id] = await ready(seat, 1)
    old = await Lander(seat).start()
    await old.fetch()
    await Lander(seat).start()
    with pytest.raises(Stale):
        await old.begin(id)
