import pytest

from onelane.bot.core.errors import Forbidden
from onelane.bot.scheduling.state import Allocator
from tests.support.seat import ADMIN, agent

FIXER = agent("fixer")


async def join(hub, slots=1):
    await hub.seat.do("agent heartbeat", FIXER, capabilities=["red-main"], slots=slots)


async def tasks(hub):
    return await hub.seat.look(lambda model: list(model[Allocator].tasks))


async def lease(hub):
    await hub.seat.wait(0)
    return await hub.seat.look(lambda model: next(iter(model[Allocator].leases), None))


async def end_lease(hub, verb, **arguments):
    held = await lease(hub)
    await hub.seat.do(f"lease {verb}", FIXER, lease_id=held.id, fence=held.fence, **arguments)


async def start_work(hub):
    """Let any back-off pass, and the election run."""
    await hub.tick(61)
    await join(hub)
    assert await lease(hub)
    await hub.elect()
    assert await hub.verdict(FIXER) == "yours"


async def test_the_fix_jumps_the_queue_and_its_holder_waits_for_the_election(rig, repo, hub):
    await hub.do(ADMIN, "task add Urgent --priority 1000000")
    await join(hub, slots=0)
    broken = rig.push("failure")
    await hub.poll()
    await join(hub)
    [_, fix] = await tasks(hub)
    assert (await lease(hub)).task == fix.id
    assert broken.sha[:9] in fix.title
    assert "Failing:" in fix.body
    assert await hub.verdict(FIXER) == "pending"
    assert "already assigned to fixer" in (await hub.do("UADA", "redmain report")).message
    await hub.elect()
    assert await hub.verdict(FIXER) == "yours"
    rig.push("success")
    await hub.poll()
    assert (await hub.do(ADMIN, f"task show {fix.key}")).state == "done"


async def test_the_red_is_the_fixs_lease_and_not_its_workers_other_slots(hub, broken):
    await start_work(hub)
    id = (await lease(hub)).id
    assert await hub.verdict(agent("fixer", lease=id)) == "yours"
    assert (await hub.do(agent("fixer", lease=id + 1), "redmain report")).verdict == "held"
    with pytest.raises(Forbidden):
        await hub.do(agent("fixer", lease=id + 1), "redmain pr 9")


async def test_with_no_such_agent_there_is_no_task(hub, broken):
    await hub.seat.do("agent heartbeat", FIXER, capabilities=["python"])
    assert await tasks(hub) == []


async def test_a_reporter_who_comes_first_owns_it_and_the_task_is_withdrawn(hub, broken):
    await join(hub, slots=0)
    assert len(await tasks(hub)) == 1
    await hub.own()
    await join(hub)
    assert (await tasks(hub), await lease(hub)) == ([], None)


async def test_a_rivals_claim_holds_the_mint_until_it_runs_out(rig, hub, broken):
    rig.rival_claims(broken.sha, lasting=100)
    await join(hub)
    assert await lease(hub)
    await hub.elect()
    assert (await tasks(hub), await hub.verdict(FIXER)) == ([], "held")
    await hub.tick(200)
    await start_work(hub)


@pytest.mark.parametrize("releases_first", [True, False])
async def test_the_morning_at_37_of_35_sessions_spends_no_attempt(hub, broken, releases_first):
    await join(hub, slots=0)
    await hub.tick(60)
    for _ in range(3):
        await start_work(hub)
        if releases_first:
            await hub.do(FIXER, "redmain release --refused")
        await end_lease(hub, "return", refused=True)
    await start_work(hub)
    assert [task.attempts for task in await tasks(hub)] == [0]
    assert await hub.told("UADMIN", "Alarm") == []


async def give_up(hub):
    await hub.do(FIXER, "redmain release")
    if await lease(hub):
        await end_lease(hub, "fail")


async def fail_the_lease(hub):
    await end_lease(hub, "fail", final=True)


async def fall_silent(hub):
    for _ in range(16):
        await hub.seat.wait(61)
        await hub.mirror()


async def merge_a_bad_fix(hub):
    repo = hub.rig.repo
    fix = repo.open_pull()
    await end_lease(hub, "complete", pr=fix.number)
    await hub.tick()
    run = repo.run(repo.merge(fix))
    await hub.tick()
    assert await lease(hub) is None
    repo.finish(run, "failure")
    await hub.tick()


@pytest.mark.parametrize("fail", [give_up, fail_the_lease, fall_silent, merge_a_bad_fix])
async def test_two_real_failures_raise_the_cap_once_and_a_lane_can_still_be_adopted(
    rig, hub, broken, fail
):
    for _ in range(2):
        assert await hub.alarms("red-main-mint-cap") == []
        await start_work(hub)
        await fail(hub)
    await hub.tick(120)
    await join(hub)
    assert (await tasks(hub), await hub.alarms("red-main-mint-cap")) == ([], ["Alarm"])
    await hub.do(ADMIN, "redmain assign by-hand")
    await hub.elect()
    assert await hub.verdict(agent("by-hand")) == "yours"
    rig.push("success")
    await hub.tick()
    assert await hub.alarms("red-main-mint-cap") == ["Alarm", "Recovered"]


async def test_a_fix_that_an_admin_cancels_is_not_minted_again(hub, broken):
    await start_work(hub)
    [fix] = await tasks(hub)
    await hub.do(ADMIN, f"task cancel {fix.key}")
    await hub.tick()
    assert (await tasks(hub), (await hub.status()).owner) == ([], None)


async def test_a_lease_that_ends_while_the_fix_is_in_ci_is_not_offered_again(hub, broken):
    await start_work(hub)
    await hub.do(FIXER, "redmain fixed")
    await end_lease(hub, "return")
    assert (await tasks(hub), (await hub.status()).owner) == ([], "fixer")


async def test_starts_that_keep_being_refused_sound_the_alarm_once(hub, broken):
    for _ in range(3):
        await join(hub, slots=0)
        await hub.tick(400)
        await start_work(hub)
        await end_lease(hub, "return", refused=True)
    assert await hub.alarms("red-main-claim-broken") == ["Alarm"]
    await start_work(hub)
    await hub.tick(61)
    assert await hub.alarms("red-main-claim-broken") == ["Alarm", "Recovered"]
