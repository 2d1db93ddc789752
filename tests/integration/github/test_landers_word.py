"""Where GitHub shows CI, it has the last word over a lander."""

from onelane.bot.core.actors import Role
from tests.support.landers import Lander, ready
from tests.support.red_main import FIX, Team
from tests.support.seat import agent, person


async def test_a_failure_that_ci_does_not_share_is_an_alarm_and_no_red(rig, hub):
    team, head = await Team(hub.seat).start(), rig.push("success")
    await team.join("fixer")
    await team.checked(head.sha, False)
    await hub.tick(1)
    assert (await team.checked(head.sha, False)).verdict == "green"
    assert (await team.tasks(), await team.alarms()) == ([], ["landing-base-failing"])


async def test_a_lander_ahead_of_ci_finds_a_fixer_and_only_ci_ends_the_red(rig, hub):
    rig.push("success")
    await hub.tick(1)
    team, head = await Team(hub.seat).start(), rig.push()
    await team.join("fixer")
    await team.checked(head.sha, False)
    await hub.tick(1)
    assert await team.lease("fixer")
    assert (await team.checked(FIX, True)).verdict == "held"
    rig.push("success")
    await hub.tick(1)
    assert await hub.verdict() == "green"


async def test_a_paused_fix_does_not_land_and_its_pull_request_passes_the_gate(rig, hub, broken):
    team = await Team(hub.seat).start()
    await team.join("fixer")
    await team.lease("fixer")
    await hub.elect()
    chain = await team.hand_in()
    lease = (await team.lander.fetch())[chain]
    ts = rig.rival_claims(broken.sha)
    await hub.seat.wait(30)
    await team.lander.report([chain])
    await hub.tick(31)
    assert (await team.lander.begin(chain)).red
    rig.rival_claims(broken.sha, ts, released=True)
    await hub.tick(16)
    fenced = {"lease_id": lease.lease_id, "fence": lease.fence}
    await hub.seat.do("lease renew", agent("lander"), pr=12, **fenced)
    assert ((await team.lander.begin(chain)).granted, (await hub.status()).pr) == (True, 12)


async def test_a_fix_that_github_shows_before_its_lander_answers_has_not_slipped(rig, hub, broken):
    team = await Team(hub.seat).start()
    await hub.own()
    await hub.do("UADA", "redmain land mend")
    await team.lander.begin(*await team.lander.holds())
    rig.push()
    await hub.tick(1)
    assert await hub.told("UADMIN", "slipped") == []


async def test_an_unknown_main_stops_the_push_and_leaves_the_lander_its_queue(rig, hub):
    rig.push("success")
    await hub.tick(1)
    [chain] = await ready(hub.seat, 1)
    lander = await Lander(hub.seat).start()
    assert await lander.holds() == [chain]
    await hub.seat.wait(600)  # with no reading of the board
    assert await hub.verdict() == "unknown"
    assert (await lander.report([chain])).blocked == []
    assert (await lander.begin(chain)).red


async def test_a_blocker_that_stops_merges_holds_the_lander_and_the_gate(rig, repo, hub):
    rig.push("success")
    pull = repo.open_pull()
    await hub.tick(1)
    [chain] = await ready(hub.seat, 1)
    lander = await Lander(hub.seat).start()
    assert await lander.holds() == [chain]
    clara = await rig.start("clara")
    await clara.do("UADA", "blocker report freeze --stops merges --lane lane-7")
    await clara.mirror()
    await hub.tick(61)
    assert (await lander.begin(chain)).red
    assert (await lander.report([chain])).blocked
    assert "freeze is already assigned to lane-7 on seat clara" in repo.status(pull).description


async def test_the_report_credits_the_commit_and_not_the_owner(rig, repo, hub, broken):
    await hub.own()
    await hub.do("UADA", f"redmain pr {repo.open_pull().number}")
    for _ in range(2):
        await hub.do("UBOB", "redmain report")
    fix = rig.push("success")
    await hub.tick()
    [news] = await hub.told("UBOB", "is green")
    stats = await hub.do("UBOB", "redmain stats")
    [red], figures = stats.reds.longest, stats.red_main
    assert f"Fixed by {fix.sha[:9]}" in news
    assert (red.fixed_by.sha, red.pr, red.owner) == (fix.sha, None, "@UADA")
    assert red.culprit.sha == broken.sha
    assert (figures.duplicates_avoided, figures.turned_away) == (1, 2)
    assert figures.to_fix.median < figures.seconds_open == stats.reds.causes[0].seconds
    assert f"fixed by <{red.fixed_by.url}|" in stats.describe()
    outsiders = await hub.do(person("UOLGA", Role.READER), "redmain stats")
    assert (fix.message in stats.describe(), fix.message in str(outsiders)) == (True, False)
