"""Workflows and jobs that come, go and change their names."""

import pytest

from onelane.bot.github.api.repository import Repository
from onelane.bot.github.state.rows import Rules
from onelane.bot.github.state.signals import CiSignal, CiSignals
from onelane.handlers.doctor import github as doctor

ON_PUSH = "on: push\njobs: {docs: {}}"
CI = """
on: {push: {branches: [main, 'release/**']}}
jobs:
  build: {}
  unit: {name: Unit tests, needs: build}
  test: {name: 'Test on ${{ matrix.os }}'}
  canary: {continue-on-error: true}
  page: {if: failure()}
"""
PASSING = dict.fromkeys(["build", "Unit tests", "Test on ubuntu-latest", "canary"], "success")


def with_ci(repo):
    repo.run(repo.edit_workflows({"ci.yml": CI}), "success", jobs=PASSING)


@pytest.mark.parametrize(
    ("workflow", "jobs", "mended"),
    [
        ("docs.yml", None, None),
        ("docs.yml", {}, "on: {schedule: [{cron: '0 0 * * *'}]}\njobs: {docs: {}}"),
        ("docs.yml", {}, "on: {push: {paths: [docs/**]}}\njobs: {docs: {}}"),
        ("docs.yml", None, "on: {push: {tags: [v*]}}\njobs: {docs: {}}"),
        ("BuildFailed", {}, None),
    ],
)
async def test_a_failure_that_nothing_could_overturn_ends(rig, repo, hub, workflow, jobs, mended):
    broken = repo.edit_workflows({workflow: ON_PUSH})
    repo.run(broken, "failure", workflow=workflow, jobs=jobs)
    await hub.tick()
    run = repo.run(repo.edit_workflows({workflow: mended}))
    await hub.tick()
    assert await hub.first_sha() == broken.sha
    repo.finish(run, "success")
    await hub.tick()
    assert await hub.verdict() == "green"
    assert await hub.told("UADMIN", "no longer counts")


async def test_a_first_start_long_after_a_workflow_was_deleted_is_green(rig, repo):
    repo.run(repo.edit_workflows({"docs.yml": ON_PUSH}), "failure", workflow="docs.yml")
    rig.repo.run(repo.head, "success")
    repo.edit_workflows({"docs.yml": None})
    for _ in range(55):
        rig.push("success")
    rig.push()
    hub = await rig.start()
    await hub.tick()
    assert await hub.verdict() == "green"
    assert not await hub.told("UADMIN")


async def test_a_disabled_workflow_stops_holding_main(rig, repo, hub):
    rig.push("failure", workflow="docs.yml")
    await hub.tick()
    repo.disabled.add("docs.yml")
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_renamed_workflow_must_pass_under_its_new_name(rig, repo, hub):
    broken = repo.edit_workflows({"docs.yml": ON_PUSH})
    repo.run(broken, "failure", workflow="docs.yml")
    repo.run(repo.edit_workflows({"docs.yml": None, "site.yml": ON_PUSH}), "success")
    for conclusion in ("failure", "success"):
        await hub.tick()
        assert await hub.first_sha() == broken.sha
        rig.push(conclusion, workflow="site.yml")
    await hub.tick()
    assert await hub.verdict() == "green"


@pytest.mark.parametrize("signals", [(), ("ci.yml",)])
async def test_deleting_the_only_workflow_is_unknown_until_one_passes(rig, repo, signals):
    hub = await rig.start("smith", *signals)
    rig.push("failure")
    await hub.tick()
    repo.edit_workflows({"ci.yml": None})
    await hub.tick()
    await hub.tick(120)
    assert await hub.verdict() == "unknown"
    run = repo.run(repo.edit_workflows({"ci.yml": ON_PUSH}))
    await hub.tick()
    assert await hub.verdict() == "unknown"
    repo.finish(run, "success")
    await hub.tick()
    assert await hub.verdict() == "green"
    assert await hub.alarms("github-signal-unmatched") == ["Alarm", "Recovered"]


@pytest.mark.parametrize(
    "signal", ["cl.yml", "cl.yml?", "ci.yml:tests", "ci.yml:Test on plan9", "status:ci/jenkins"]
)
async def test_a_signal_that_matches_nothing_is_unknown_and_fails_doctor(rig, repo, signal):
    with_ci(repo)
    pull = repo.open_pull()
    hub = await rig.start("smith", "ci.yml", signal)
    assert (await hub.verdict(), repo.gate(pull)) == ("unknown", None)
    assert await hub.alarms("github-signal-unmatched") == ["Alarm"]
    rules = Rules(signals=CiSignals((CiSignal.parse(signal),)))
    findings = await doctor._check(Repository(hub.client, repo.name), rules)
    assert [it.subject for it in findings if not it.ok] == ["every signal matches something"]


async def test_other_ci_that_falls_silent_is_not_green_on_its_old_word(rig, repo):
    repo.set_status(repo.head, "ci/jenkins", "success")
    hub = await rig.start("smith", "ci.yml", "status:ci/jenkins")
    for _ in range(3):
        rig.push("success")
    await hub.tick()
    assert await hub.verdict() == "green"
    await hub.tick(3600)
    assert await hub.verdict() == "unknown"


SKIPPED = {"Test on ${{ matrix.os }}": "skipped", "Test on ubuntu-latest": None}
FAILED = {"Test on ubuntu-latest": "failure"}
HISTORIES = {  # each push's conclusion, how its jobs differ from passing, and whether main is red
    "*": [
        ("failure", FAILED | {"Unit tests": "failure", "page": "failure"}, True),
        ("success", SKIPPED, True),
        ("failure", SKIPPED | {"build": "failure"}, True),
        ("success", {"Test on ${{ matr...": "skipped", "Test on ubuntu-latest": None}, True),
        ("success", {"Unit tests": "skipped", "page": "skipped"}, False),
    ],
    "ci.yml:test": [("failure", FAILED, True), ("success", SKIPPED, True), ("success", {}, False)],
    "ci.yml:unit": [
        ("failure", FAILED, False),
        ("failure", {"Unit tests": "failure"}, True),
        ("success", {}, False),
        ("failure", {"build": "failure", "Unit tests": "skipped"}, True),
        ("success", {}, False),
        ("failure", dict.fromkeys(PASSING), True),
    ],
    "ci.yml:Unit tests": [("failure", {"Unit tests": "failure"}, True)],
    "ci.yml:canary": [
        ("success", {"canary": "failure"}, False),
        ("failure", FAILED | {"canary": "failure"}, False),
    ],
}


@pytest.mark.parametrize("signal", HISTORIES)
async def test_jobs_count_by_what_their_file_says(rig, repo, signal):
    with_ci(repo)
    hub = await rig.start("smith", signal)
    for conclusion, jobs, is_red in HISTORIES[signal]:
        rig.push(conclusion, jobs={name: it for name, it in (PASSING | jobs).items() if it})
        await hub.poll()
        assert await hub.verdict() == ("unowned" if is_red else "green"), jobs


async def test_an_old_pass_is_not_green_once_its_workflow_is_gone(rig, repo, hub):
    repo.edit_workflows({"ci.yml": None})
    await hub.tick()
    await hub.tick(120)
    assert await hub.verdict() == "unknown"
    hub = await rig.start(signals=CiSignals(()))
    assert await hub.verdict() == "green"
    assert await hub.alarms("github-signal-unmatched") == ["Alarm", "Recovered"]
