import pytest

from onelane.bot.core.errors import Forbidden, Refusal
from onelane.bot.github.state.rows import GitHubState
from onelane.bot.github.state.signals import CiSignals
from tests.support.seat import ADMIN


async def test_an_episode_keeps_its_first_failing_sha_until_green(rig, hub, broken):
    rig.push("failure")
    rig.push()
    await hub.tick()
    assert (await hub.status()).item == f"red-main-{broken.sha[:9]}"
    rig.push("success")
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_git_orders_commits_and_finish_time_does_not(rig, repo, hub):
    older = repo.run(repo.push())
    rig.push("success")
    await hub.tick()
    repo.finish(older, "failure")
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_stale_page_does_not_announce_an_outage_on_a_green_main(rig, repo):
    rig.push("failure")
    weeks_old = rig.github.stale()
    rig.push("success")
    hub = await rig.start()
    with weeks_old:
        await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_listed_failure_that_has_since_passed_is_read_again_by_id(rig, repo, hub):
    run = repo.run(repo.push(), "failure")
    with rig.github.stale():
        repo.rerun(run)
        repo.finish(run, "success")
        await hub.tick()
    assert await hub.verdict() == "green"


async def test_an_empty_list_erases_nothing(rig, repo, hub, broken):
    repo.runs.clear()
    await hub.tick()
    assert await hub.first_sha() == broken.sha


async def test_a_lagging_head_is_not_taken_for_a_force_push(rig, hub):
    lagging = rig.github.stale("/git/ref/")
    broken = rig.push("failure")
    await hub.tick()
    with lagging:
        await hub.tick()
    assert await hub.first_sha() == broken.sha


@pytest.mark.parametrize("conclusion", [None, "cancelled", "skipped", "neutral", "unheard_of"])
async def test_a_run_with_no_verdict_changes_nothing(rig, hub, conclusion):
    rig.push(conclusion)
    await hub.tick()
    assert await hub.verdict() == "green"
    broken = rig.push("timed_out")
    rig.push(conclusion)
    await hub.tick()
    assert await hub.first_sha() == broken.sha


async def test_green_waits_for_every_run_on_the_clearing_commit(rig, repo, hub, broken):
    slow = repo.run(rig.push("success"), workflow="slow.yml")
    await hub.tick()
    assert await hub.first_sha() == broken.sha
    repo.finish(slow, "success")
    await hub.tick()
    assert await hub.verdict() == "green"


@pytest.mark.parametrize(
    "origin",
    [
        {"event": "pull_request", "from_fork": True},
        {"from_fork": True},
        {"event": "schedule"},
        {"event": "workflow_run"},
        {"event": "workflow_dispatch"},
        {"branch": "release"},
    ],
)
async def test_only_a_push_to_this_branch_counts(rig, repo, hub, origin):
    repo.run(repo.head, "failure", **origin)
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_manual_run_counts_when_asked_for(rig, repo):
    hub = await rig.start(signals=CiSignals(count_manual_runs=True))
    repo.run(repo.head, "failure", event="workflow_dispatch")
    await hub.tick()
    assert await hub.first_sha() == repo.head.sha


@pytest.mark.parametrize("signals", [(), ("ci.yml:test",)])
async def test_successes_with_skipped_tests_do_not_hide_a_red(rig, signals):
    hub = await rig.start("smith", *signals)
    broken = rig.push("failure", jobs={"lint": "success", "test (3.12)": "failure"})
    for _ in range(8):
        rig.push("success", jobs={"lint": "success", "test": "skipped"})
    await hub.tick()
    assert await hub.first_sha() == broken.sha
    rig.push("success", jobs={"lint": "success", "test (3.12)": "success"})
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_timeout_that_shows_as_a_cancellation_raises_one_alarm(rig, hub):
    rig.push("cancelled")
    for seconds in (30, 3600, 3600):
        await hub.tick(seconds)
    assert "is cancelled" in (await hub.told("UADMIN", "github-no-verdict"))[0]
    assert await hub.verdict() == "green"
    rig.push("success")
    await hub.tick()
    assert await hub.alarms("github-no-verdict") == ["Alarm", "Recovered"]


async def test_other_ci_counts_through_checks_and_statuses(rig, repo):
    def build(check, status):
        repo.add_check(commit := repo.push(), "buildkite", "Build", check)
        repo.set_status(commit, "CI/Jenkins", "pending")
        repo.set_status(commit, "ci/jenkins", status)
        repo.set_status(commit, "codecov", "failure")
        repo.set_status(commit, "onelane/red-main", "failure")
        return commit

    build("success", "success")
    hub = await rig.start("smith", "check:buildkite/build", "status:ci/*", "status:onelane*")
    assert await hub.verdict() == "green"
    broken = build("success", "error")
    build("failure", "success")
    await hub.tick()
    assert await hub.first_sha() == broken.sha
    build("success", "success")
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_rerun_keeps_the_failure_until_it_passes(rig, repo, hub, broken):
    await hub.do("UADA", "redmain rerun")
    await hub.tick()
    await hub.tick()
    run = repo.runs[max(repo.runs)]
    assert len(run.attempts) == 2
    assert await hub.first_sha() == broken.sha
    with pytest.raises(Refusal, match="already running"):
        await hub.do("UADA", "redmain rerun")
    repo.finish(run, "success")
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_refused_rerun_is_explained_to_whoever_asked(rig, hub, broken):
    rig.github.denied.add("actions:write")
    await hub.do("UADA", "redmain rerun")
    await hub.tick()
    assert await hub.told("UADA", "GitHub did not re-run CI: it answers 403")


async def test_a_run_first_seen_in_its_second_attempt_has_its_first_verdict(rig, repo, hub):
    repo.rerun(repo.run(repo.push(), "failure"))
    await hub.tick()
    assert await hub.first_sha() == repo.head.sha


async def test_a_force_push_keeps_the_episode_until_the_new_head_passes(rig, repo, hub, broken):
    rewritten = repo.force_push(repo.commit("Rewritten", broken.parents[0]))
    await hub.tick()
    await hub.tick()
    assert await hub.first_sha() == broken.sha
    repo.run(rewritten, "success")
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_force_push_to_unrelated_history_keeps_the_episode(rig, repo, hub, broken):
    repo.run(root := repo.commit("Another root"), "success")
    repo.force_push(repo.commit("Another tip", root))
    await hub.tick()
    assert await hub.first_sha() == broken.sha


async def test_a_run_on_a_merged_side_branch_is_not_on_the_chain(rig, repo, hub):
    pull = repo.open_pull()
    repo.run(pull, "failure")
    repo.merge(pull, bypass=True)
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_green_while_the_hub_was_down_ends_that_episode(rig, hub, broken):
    await hub.do("UADA", "redmain report")
    rig.push("success")
    again = rig.push("failure")
    hub = await rig.start()
    assert await hub.told("UADA", "is green")
    assert await hub.first_sha() == again.sha


async def test_a_seldom_run_workflows_failure_is_carried_past_the_kept_commits(rig, repo, hub):
    broken = rig.push("failure", workflow="docs.yml")
    for _ in range(2):
        for _ in range(160):
            rig.push("success")
        await hub.tick()
    await hub.tick()
    assert await hub.first_sha() == broken.sha
    assert await hub.seat.look(lambda model: len(model[GitHubState].links.rows)) <= 302


async def test_with_no_green_in_reach_the_start_is_called_uncertain(rig, repo):
    repo.runs.clear()
    oldest = rig.push("failure")
    rig.push("failure")
    hub = await rig.start()
    assert await hub.first_sha() == oldest.sha
    assert "the start is uncertain" in await hub.words()


async def test_status_says_what_broke_and_who_changed_what(rig, repo, hub):
    repo.run(repo.merge(repo.open_pull("Add <!here>", author="bob"), bypass=True), "cancelled")
    rig.push("failure", jobs={"lint": "success", "unit": "failure"})
    await hub.tick()
    status = await hub.status()
    assert f"{repo.url}/actions/runs/{max(repo.runs)}/job/2|unit>" in status.message
    assert f"Add &lt;!here&gt; (bob, <{repo.url}/pull/1|#1>)" in status.message
    assert "lint" not in status.message


async def test_only_an_admin_overrules_github_and_the_old_failure_stays_quiet(rig, hub, broken):
    await hub.own()
    for verb in ("green", "dismiss"):
        with pytest.raises(Forbidden, match="nly an admin"):
            await hub.do("UADA", f"redmain {verb}")
    await hub.do(ADMIN, "redmain green")
    hub = await rig.start()
    assert await hub.verdict() == "green"
    again = rig.push("failure")
    await hub.tick()
    assert await hub.first_sha() == again.sha


async def test_a_failure_that_an_admin_overruled_does_not_hold_the_next_red(rig, hub):
    rig.push("failure", workflow="docs.yml")
    rig.push("success")
    await hub.tick()
    await hub.do(ADMIN, "redmain green")
    rig.push("failure")
    await hub.tick()
    rig.push("success")
    await hub.tick()
    assert await hub.verdict() == "green"
