import asyncio

import pytest
from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid, NotFound, Stale
from onelane.bot.core.store import Conflict
from onelane.bot.scheduling.agents import with_news
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Lease
from tests.support.seat import ADMIN, agent, person
from tests.support.work import add, codes, held, join, report, state, titles

BOB = person("UBOB")


async def fetch(seat, name, **said):
    return await seat.do("agent fetch", agent(name), **said)


def result(lease, outcome="completed", **said):
    return {"lease_id": lease.lease_id, "fence": lease.fence, "outcome": outcome, **said}


async def test_one_fetch_finishes_work_and_gets_more(seat):
    for title in "abc":
        await add(seat, title)
    await join(seat, "w", slots=2)
    a, b = (await fetch(seat, "w")).assignments
    answer = await fetch(seat, "w", results=[result(a)], known=[a.lease_id, b.lease_id])
    assert [it.title for it in answer.assignments] == ["c"]
    assert (answer.results[0].accepted, answer.lost) == (True, [a.lease_id])


async def test_each_result_has_its_own_outcome_and_may_be_sent_again(seat):
    await join(seat, "w", slots=3)
    await join(seat, "other")
    for name in ("w", "w", "w", "other"):
        await add(seat, to=name)
    (a, b, c), [theirs] = await held(seat, "w"), await held(seat, "other")
    results = [result(a), result(b, fence=99), result(theirs), result(c, "unprepared")]
    for _ in range(2):
        receipts = (await fetch(seat, "w", results=results)).results
        assert [it.outcome for it in receipts] == ["completed", "stale", "not_found", "invalid"]
    assert await held(seat, "w") == [b, c]


async def test_a_commit_says_which_agents_were_given_work(seat):
    woken = []
    await join(seat, "idle")
    await join(seat, "w")
    seat.writer.subscribe(lambda changes: woken.extend(with_news(changes)))
    await add(seat, to="w")
    await report(seat, "w", "renew")
    assert woken == [(await fetch(seat, "w")).agent_id]


async def test_expiry_spends_an_attempt_backs_off_and_tells_the_creator_once(seat):
    await join(seat, "a")
    id = await add(seat, actor=BOB)
    await seat.wait(900)
    assert await codes(seat, id) == ["backoff"]
    await seat.wait(5)
    assert await seat.told("UBOB") == [f"a went quiet and lost 1 lease: `{id}` task."]
    await join(seat, "b")
    assert [lease.attempt for lease in await held(seat, "b")] == [2]


async def test_a_heartbeat_does_not_renew_a_lease_and_a_renewal_does(seat):
    await join(seat, "a", slots=2)
    await add(seat, "renewed")
    await add(seat, "abandoned")
    active = [lease.lease_id for lease in await held(seat, "a")]
    await seat.wait(899)
    await join(seat, "a", active=active)
    await report(seat, "a", "renew")
    await seat.wait(1)
    assert (await join(seat, "a", active=active)).lost == active[1:]


@pytest.mark.parametrize("verb", ["renew", "complete", "fail", "return"])
async def test_a_stale_fence_is_refused_even_under_the_same_name(seat, verb):
    await join(seat, "a")
    id = await add(seat)
    [old] = await held(seat, "a")
    await seat.wait(900)
    await seat.wait(5)
    await join(seat, "a")
    [new] = await held(seat, "a")
    assert new.fence > old.fence
    with pytest.raises(Stale):
        await report(seat, "a", verb, old)
    with pytest.raises(Stale):
        await seat.do(f"lease {verb}", agent("a"), lease_id=new.lease_id, fence=old.fence)
    for fence in (old.fence, None):
        with pytest.raises(Stale):
            await seat.do("task done", agent("a"), id=id, fence=fence)
    assert await held(seat, "a") == [new]


async def test_the_next_lease_carries_what_earlier_attempts_left(seat):
    await join(seat, "a")
    await add(seat)
    await report(seat, "a", "renew", branch="Fix/Login", pr="#41")
    await report(seat, "a", "fail", notes="tests hang", evidence={"log": "x"})
    await join(seat, "b")
    await seat.wait(5)
    [[earlier]] = [lease.history for lease in await held(seat, "b")]
    left = earlier.evidence
    assert (earlier.agent, earlier.outcome) == ("a", "failed")
    assert (left.branch, left.pr, left.notes, left.data) == (
        "Fix/Login",
        41,
        "tests hang",
        {"log": "x"},
    )


async def test_a_task_fails_when_its_attempts_are_spent_and_its_creator_is_told(seat):
    await join(seat, "a")
    id = await add(seat, actor=BOB, attempts=2)
    assert (await report(seat, "a", "fail")).attempts_left == 1
    await seat.wait(5)
    assert (await report(seat, "a", "fail")).state == "failed"
    assert [f"`{id}` task failed after 2 attempts" in it for it in await seat.told("UBOB")] == [
        True
    ]


async def test_refused_starts_are_waiting_and_not_attempts(seat):
    await join(seat, "full")
    id = await add(seat, attempts=2)
    for _ in range(4):
        await report(seat, "full", "return", refused=True)
        assert await codes(seat, id) == ["backoff"]
        await seat.wait(80)
        await join(seat, "full")
    assert [lease.attempt for lease in await held(seat, "full")] == [1]


async def test_a_task_that_is_handed_back_goes_straight_to_someone_else(seat):
    await join(seat, "a")
    await add(seat)
    await join(seat, "b")
    await report(seat, "a", "return")
    assert await titles(seat, "b") == ["task"]


async def test_a_renewal_reports_an_edit_once(seat):
    await join(seat, "a")
    id = await add(seat)
    await seat.do("task edit", id=id, body="use the new API")
    renewed = await report(seat, "a", "renew")
    assert (renewed.edited, renewed.assignment.body) == (True, "use the new API")
    assert not (await report(seat, "a", "renew")).edited


async def test_a_new_generation_gets_new_fences_and_the_old_one_is_shut_out(seat):
    await join(seat, "a", generation="one")
    await add(seat)
    [old] = await held(seat, "a")
    await join(seat, "a", generation="two")
    [new] = await held(seat, "a")
    assert (new.fence > old.fence, new.attempt) == (True, 1)
    for verb in ("agent heartbeat", "agent fetch", "agent leave"):
        with pytest.raises(Stale):
            await seat.do(verb, agent("a"), generation="one")


async def test_an_agent_that_shrinks_or_leaves_hands_work_back_unspent(seat):
    for title in "abc":
        await add(seat, title)
    await join(seat, "w", slots=3)
    await join(seat, "w", slots=1)
    assert await titles(seat, "w") == ["a"]
    assert (await seat.do("agent leave", agent("w"))).returned == 1
    await join(seat, "w", slots=3)
    assert [lease.attempt for lease in await held(seat, "w")] == [1, 1, 1]


async def test_lanes_that_share_an_account_cannot_touch_each_others_work(seat):
    await join(seat, "a")
    id = await add(seat)
    [lease] = await held(seat, "a")
    for verb in ("done", "fail", "giveback", "renew"):
        with pytest.raises(Forbidden):
            await seat.do(f"task {verb}", agent("b"), id=id)
    with pytest.raises(Forbidden):
        await seat.do("task cancel", agent("b"), ids=id)
    with pytest.raises(Forbidden):
        await report(seat, "b", lease=lease)
    assert (await seat.do("task done", agent("a"), id=id)).state == "done"


async def test_an_agent_belongs_to_the_account_that_registered_it(seat):
    await join(seat, "a")
    await add(seat)
    [lease] = await held(seat, "a")
    stranger = Actor(account="token:other", role=Role.MEMBER, lane="a")
    for verb in ("agent heartbeat", "agent fetch", "agent leave"):
        with pytest.raises(Forbidden):
            await seat.do(verb, stranger)
    fenced = {"lease_id": lease.lease_id, "fence": lease.fence}
    with pytest.raises(Forbidden):
        await seat.do("lease complete", stranger, **fenced)
    with pytest.raises(NotFound):
        await seat.do("lease complete", agent("a", tenant="acme"), **fenced)
    assert (await seat.do("agent fetch", ADMIN, agent="a")).assignments == [lease]


async def test_a_token_takes_only_its_own_names_and_never_a_persons(seat):
    token = Actor(account="token:ci", role=Role.MEMBER, agents=("ci-*",))
    for name in ("web-1", "@UBOB"):
        with pytest.raises(Forbidden):
            await join(seat, name, token)
    with pytest.raises(Invalid, match="Say which agent"):
        await seat.do("agent join", token)
    assert (await join(seat, "ci-1", token)).name == "ci-1"


async def test_an_admin_can_complete_any_task_and_its_holder_is_fenced(seat):
    await seat.do("allocate join", BOB)
    leased, waiting, dead = [await add(seat, needs=needs) for needs in ("", "gpu", "gpu")]
    await seat.do("task cancel", ids=dead)
    for id in (leased, waiting, dead):
        await seat.do("allocate done", id=id)
        assert await state(seat, id) == "done"
    assert (await seat.told("UBOB"))[-1].startswith(f"Stop work on `{leased}`")
    with pytest.raises(Stale):
        await seat.do("allocate fail", BOB, id=leased)


async def test_a_person_is_asked_and_loses_the_task_only_by_not_answering(seat):
    await seat.do("allocate join", BOB)
    id = await add(seat)
    await seat.wait(1799)
    assert len(await seat.told("UBOB")) == 1
    await seat.wait(1)
    assert (await seat.told("UBOB"))[-1].startswith("Still on")
    await seat.do("allocate renew", BOB, id=id)
    await seat.wait(1800)
    await seat.wait(899)
    assert await state(seat, id) == "leased"
    await seat.wait(1)
    await seat.wait(5)
    assert await codes(seat, id) == ["agents_offline"]


async def test_two_models_on_one_database_lease_each_task_once(open_seat):
    seats = [await open_seat(), await open_seat()]
    added = await seats[0].do("task batch", tasks=[{"title": "t"}] * 60)

    async def drain(name, turn):
        await join(seats[turn % 2], name, slots=3)
        done, leases = [], []
        while True:
            turn += 1
            answer = await fetch(seats[turn % 2], name, results=list(map(result, leases)))
            assert all(it.accepted for it in answer.results)
            if not (leases := answer.assignments):
                return done
            done += [lease.task_id for lease in leases]

    done = await asyncio.gather(*(drain(f"w{n}", n) for n in range(4)))
    assert sorted(id for ids in done for id in ids) == sorted(it.id for it in added.tasks)


async def test_a_restart_resumes_the_same_leases_and_holds(open_seat):
    before = await open_seat()
    await join(before, "a", slots=2)
    first = await add(before, exclusive="db")
    rival, later = await add(before, exclusive="db"), await add(before, after=first)
    after = await open_seat()
    assert await held(after, "a") == await held(before, "a")
    assert await codes(after, rival) == ["resource_busy"]
    assert await codes(after, later) == ["dependency_pending", "leased"]


async def test_an_agents_leases_page(seat):
    await seat.do("task batch", tasks=[{"title": title} for title in "abc"])
    await join(seat, "w", slots=3)

    first = await seat.do("task mine", agent="w", limit=2)
    rest = await seat.do("task mine", agent="w", limit=2, cursor=first.cursor)

    assert [it.title for it in first.assignments + rest.assignments] == ["a", "b", "c"]
    assert (first.total, rest.cursor) == (3, None)


async def test_the_database_allows_a_task_many_leases_but_one_that_is_live(seat):
    await add(seat)
    await join(seat, "w")
    [live] = await seat.look(lambda model: model[Backlog].leases)

    def copy(txn, **fields):
        txn.insert(replace(live, id=txn.next_id(Lease), slot=1, **fields))

    for _ in range(2):
        await seat.writer.decide(copy, ended_at=seat.clock.now)
    with pytest.raises(Conflict):
        await seat.writer.decide(copy)
