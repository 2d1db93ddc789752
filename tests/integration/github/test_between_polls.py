"""At the default pace, much happens between two polls, and two hubs poll at different times."""

import pytest

from onelane.bot.github.state.rows import GitHubState
from tests.support.seat import agent


def states(repo, pull):
    return [status.state for status in repo.history(pull)]


def reads_wanted(hub):
    return hub.seat.look(lambda model: model[GitHubState].of(hub.branch_id).reads_wanted)


async def test_a_hub_that_has_yet_to_see_green_does_not_put_the_hold_back(rig, repo, hub, broken):
    pull = repo.open_pull()
    await hub.own()
    clara = await rig.start("clara")
    rig.push("success")
    await hub.tick()
    rig.clock.now += 31
    await clara.mirror()
    await clara.gate()
    assert states(repo, pull) == ["pending", "success"]
    await clara.tick(1)
    assert (await clara.verdict(), states(repo, pull)) == ("green", ["pending", "success"])


async def test_a_hub_that_has_yet_to_see_red_does_not_lift_the_hold(rig, repo, hub):
    clara, pull = await rig.start("clara"), repo.open_pull()
    await clara.poll()
    rig.push("failure")
    await hub.tick(1)
    await clara.gate()
    await clara.tick(1)
    assert states(repo, pull) == ["pending"]


async def test_a_claim_that_runs_out_while_its_fix_is_in_ci_starts_no_second_fixer(
    rig, repo, hub, broken
):
    rig.rival_claims(broken.sha, lasting=200)
    fix = repo.open_pull("red-main: mend it")
    await hub.tick(61)
    await hub.do("UADA", "redmain report")
    run = repo.run(repo.merge(fix))
    await hub.tick()
    with rig.github.failing():
        await hub.tick()
    await hub.tick()
    await hub.tick(300)
    await hub.elect()
    assert await hub.verdict("UADA") == "held"
    repo.finish(run, "failure")
    await hub.tick()
    await hub.elect()
    assert await hub.verdict("UADA") == "yours"


async def test_a_legacy_seat_that_merges_and_releases_between_polls_causes_no_noise(
    rig, repo, hub, broken
):
    ts = rig.rival_claims(broken.sha)
    other, fix = repo.open_pull(), repo.open_pull("red-main: mend it")
    await hub.tick(61)
    run = repo.run(repo.merge(fix))
    rig.rival_claims(broken.sha, ts, released=True)
    rig.clock.now += 61
    await hub.mirror()
    await hub.gate()
    await hub.tick(1)
    repo.finish(run, "success")
    await hub.tick()
    assert await hub.told("UADMIN", "slipped") == []
    assert states(repo, other) == ["pending", "success"]


async def test_a_hub_that_dies_while_its_fix_is_in_ci_leaves_no_second_fixer(
    rig, repo, hub, broken
):
    fix = repo.open_pull()
    await hub.own()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.tick()
    clara = await rig.start("clara")
    await clara.do("UBOB", "redmain report")
    repo.run(repo.merge(fix))
    await clara.tick()
    await clara.tick(1000)
    await clara.elect()
    assert await clara.verdict("UBOB") == "held"
    assert "CI will say" in await clara.words("UBOB")


async def test_an_owner_who_merges_and_leaves_before_the_poll_has_no_successor_until_ci_fails(
    repo, hub, broken
):
    fix, fixer = repo.open_pull(), agent("fixer")
    await hub.own()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.gate()
    await hub.seat.do("agent heartbeat", fixer, capabilities=["red-main"])
    run = repo.run(repo.merge(fix))
    await hub.do("UADA", "redmain release")
    await hub.do("UBOB", "redmain report")
    await hub.poll()
    await hub.elect()
    assert [await hub.verdict(lane) for lane in ("UBOB", fixer)] == ["held", "held"]
    repo.finish(run, "failure")
    await hub.tick(61)
    await hub.elect()
    assert sorted([await hub.verdict(lane) for lane in ("UBOB", fixer)]) == ["held", "yours"]


async def test_a_candidate_a_registered_fix_and_a_release_each_wake_the_poller(rig, hub, broken):
    counts = [await reads_wanted(hub)]
    await hub.own()
    counts.append(await reads_wanted(hub))
    await hub.do("UADA", "redmain pr 1")
    counts.append(await reads_wanted(hub))
    await hub.do("UADA", "redmain release")
    ts = rig.rival_claims(broken.sha)
    await hub.tick(61)
    rig.rival_claims(broken.sha, ts, released=True)
    rig.push()
    for _ in range(3):
        await hub.tick(61)
    assert [*counts, await reads_wanted(hub)] == [0, 1, 2, 3]


async def test_a_fix_that_is_not_open_against_main_is_pointed_out(repo, hub, broken):
    fix = repo.open_pull(base="release")
    await hub.own()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.tick()
    assert "no open PR #1 to main" in await hub.words("UADA")
    assert ((await hub.status()).pr, len(await hub.told("UADA", "Name the right one"))) == (None, 1)
    fix.base = "main"
    doubted = await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.tick()
    assert "looking again" in doubted.message
    assert ((await hub.status()).pr, (await hub.status()).github) == (1, None)


@pytest.mark.parametrize(
    ("mend", "credit"),
    [("merge", "PR #2"), ("push", "/commit/"), ("rerun", "/actions/runs/")],
)
async def test_the_fix_on_record_is_what_made_main_green(rig, repo, hub, broken, mend, credit):
    unmerged = repo.open_pull()
    await hub.own()
    await hub.do("UADA", f"redmain pr {unmerged.number}")
    if mend == "merge":
        repo.run(repo.merge(repo.open_pull(), bypass=True), "success")
    elif mend == "push":
        rig.push("success")
    else:
        repo.rerun(run := repo.runs[max(repo.runs)])
        repo.finish(run, "success")
    await hub.tick()
    document = (await hub.do("UADA", "redmain timeline")).markdown
    assert credit in next(line for line in document.splitlines() if "**Fix:**" in line)
