import pytest

from onelane.common.github.app import AppKey


async def test_an_idle_hour_with_300_pull_requests_costs_under_200_requests(rig, repo):
    for _ in range(300):
        repo.open_pull()
    hub = await rig.start(credential=AppKey("1234", rig.github.add_app("1234")))
    assert len(rig.writes()) == 301
    rig.github.calls.clear()
    for _ in range(120):
        await hub.tick(30)
    assert sum(call.is_counted for call in rig.github.calls) < 200
    assert [call.path for call in rig.writes()] == ["/app/installations/1/access_tokens"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [("tokens_expired", "Renew GITHUB_TOKEN"), ("quota_spent", "quota is spent")],
)
async def test_lost_access_keeps_the_state_shows_in_status_and_alarms_once(
    rig, repo, hub, broken, fault, words
):
    pull = repo.open_pull()
    await hub.tick()
    rig.push("success")
    with getattr(rig.github, fault)():
        for _ in range(3):
            await hub.tick()
        assert (await hub.first_sha(), repo.gate(pull)) == (broken.sha, "pending")
        assert words in await hub.words()
    await hub.tick(700)
    assert (await hub.verdict(), repo.gate(pull)) == ("green", "success")
    assert await hub.alarms("github-failing") == ["Alarm", "Recovered"]


@pytest.mark.parametrize("route", ["/pulls", "/actions/runs", "/git/ref", "/commits", "/jobs"])
async def test_a_read_that_fails_halfway_changes_nothing(rig, hub, broken, route):
    rig.push("success")
    with rig.github.failing(route):
        await hub.tick()
        assert await hub.first_sha() == broken.sha
    assert await hub.alarms("github-failing") == []


async def test_an_outage_that_lasts_raises_the_alarm(rig, hub):
    with rig.github.failing():
        await hub.tick()
        await hub.tick(300)
    assert await hub.alarms("github-failing") == ["Alarm"]
    assert "502" in (await hub.status()).github


async def test_a_limit_is_waited_out_in_silence(rig, repo, hub):
    pull = repo.open_pull()
    with rig.github.slowed("^GET", seconds=100):
        await hub.tick()
    rig.github.calls.clear()
    await hub.tick(90)
    assert rig.github.calls == []
    await hub.tick(11)
    assert repo.gate(pull) == "success"


async def test_a_limit_on_writes_does_not_hide_a_green(rig, repo, hub, broken):
    repo.open_pull()
    with rig.github.slowed(seconds=3600):
        await hub.tick()
        rig.push("success")
        await hub.tick()
    assert (await hub.verdict(), len(rig.writes())) == ("green", 1)


async def test_new_wording_never_takes_the_writes_that_green_will_need(
    rig, repo, hub, broken, monkeypatch
):
    monkeypatch.setattr("onelane.common.github.client.WRITES_AN_HOUR", 10)
    fix, *others = [repo.open_pull() for _ in range(5)]
    await hub.tick()
    await hub.own()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.tick()
    assert (repo.gate(fix), len(rig.writes())) == ("success", 6)
    monkeypatch.undo()
    await hub.tick()
    assert all("already assigned" in repo.status(pull).description for pull in others)


async def test_main_is_still_watched_when_pull_requests_may_not_be_read(rig, repo, hub):
    pull = repo.open_pull()
    await hub.tick()
    rig.github.denied.add("pull_requests:read")
    broken = rig.push("failure")
    for _ in range(3):
        await hub.tick()
    assert (await hub.first_sha(), repo.gate(pull)) == (broken.sha, "pending")
    assert "The merge gate cannot be written: it answers 403" in await hub.words()
    rig.github.denied.clear()
    await hub.tick()
    assert await hub.alarms("github-failing") == ["Alarm", "Recovered"]


async def test_a_gate_that_cannot_be_written_says_so_until_there_is_nothing_to_write(
    rig, repo, hub
):
    rig.github.denied.add("statuses:write")
    pull = repo.open_pull()
    await hub.tick()
    await hub.tick()
    assert "The merge gate cannot be written: it answers 403" in await hub.words()
    pull.state = "closed"
    await hub.tick()
    assert await hub.alarms("github-failing") == ["Alarm", "Recovered"]


async def test_a_branch_that_was_never_read_is_not_called_green(rig, repo):
    pull = repo.open_pull()
    hub = await rig.start(credential="ghp_mistyped")
    assert (await hub.verdict(), repo.gate(pull)) == ("unknown", None)


async def test_with_no_verdict_ever_the_gate_writes_nothing_and_alerts(rig, repo):
    repo.runs.clear()
    pull = repo.open_pull()
    hub = await rig.start()
    assert (repo.gate(pull), await hub.alarms("github-no-verdict")) == (None, ["Alarm"])
