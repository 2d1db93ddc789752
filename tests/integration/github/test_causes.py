"""What a red's owner is told of its cause, and what becomes of a flake."""

import pytest

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.text import plain
from onelane.bot.scheduling.fixing.rows import Fixing
from onelane.bot.scheduling.state import Allocator
from tests.support.seat import ADMIN, agent

TOKEN = "ghp_" + "a1B2" * 9
OUTPUT = f"token={TOKEN}\nE   assert 90 == 100\nFAILED test_shop.py::test_total <!here>"


def break_main(rig):
    commit = rig.repo.merge(rig.repo.open_pull("Add coupons", author="bob"), bypass=True)
    run = rig.repo.run(commit, "failure")
    rig.repo.write_log(run, OUTPUT, step="Run pytest", annotations={"shop.py:3": "off by ten"})
    return run


async def commits(hub):
    return await hub.seat.look(lambda model: next(iter(model[Fixing].causes)).commits)


async def test_one_poll_gives_the_cause_to_status_and_to_the_fixer(rig, hub):
    await hub.seat.do("agent heartbeat", agent("fixer"), capabilities=["red-main"])
    run = break_main(rig)
    await hub.poll()
    [task] = await hub.seat.look(lambda model: list(model[Allocator].tasks))
    for text in (task.body, await hub.words()):
        for fact in ("at Run pytest", "shop.py:3: off by ten", "test_total", "culprit", "bob, #1"):
            assert fact in text
        assert TOKEN not in text
        assert "Cleaning up" not in text
    assert (task.metadata["culprit"], task.metadata["awaits_logs"]) == (run.sha, False)
    assert "<!here>" not in (await hub.status()).message
    outsider = await hub.words(Actor(account="@UOUT", role=Role.READER))
    assert "Likely culprit" in outsider
    assert "Add coupons" not in outsider
    assert "test_total" not in outsider


async def test_a_log_that_cannot_be_read_costs_only_the_log(rig, hub):
    rig.github.denied.add("checks:read")
    break_main(rig)
    with rig.github.failing("/logs", 502):
        await hub.poll()
    assert "could not be read" in await hub.words()
    await hub.poll()
    assert "test_total" in await hub.words()
    break_main(rig)
    with rig.github.failing("/logs", 403):
        await hub.poll()
    asked = len(rig.github.calls)
    await hub.tick()
    assert not [it for it in rig.github.calls[asked:] if it.is_counted and "/logs" in it.path]
    assert "Likely culprit" in await hub.words()
    assert not await hub.alarms("github-failing")


async def test_a_commit_whose_run_was_cancelled_is_a_suspect_too(rig, repo, hub):
    repo.run(rig.push("success", workflow="lint.yml"), "success")
    untouched = rig.push("success", workflow="lint.yml")
    repo.run(cancelled := rig.push("success", workflow="lint.yml"), "cancelled")
    failed = rig.push("failure")
    rig.push("failure")
    await hub.poll()
    found = await commits(hub)
    assert [it.sha for it in found.suspects] == [cancelled.sha, failed.sha]
    assert (found.last_green, found.culprit) == (untouched.sha, None)


async def test_a_flake_is_run_again_once_while_main_holds_and_is_then_ranked(rig, repo):
    hubs = [await rig.start(seat, rerun_failed=True) for seat in ("smith", "clara")]
    pull, run = repo.open_pull(), break_main(rig)
    for hub in hubs:
        await hub.poll()
    for hub in hubs:
        await hub.gate()
    hub = await rig.start(rerun_failed=True)
    assert [it.path.endswith("/rerun-failed-jobs") for it in rig.writes()].count(True) == 1
    assert "/statuses/" in rig.writes()[0].path
    assert repo.gate(pull) == "pending"
    await hub.own()
    rig.clock.now = run.attempts[0].updated_at + 300
    repo.finish(run, "success")
    await hub.tick()
    await hub.tick()
    assert await hub.verdict() == "green"
    assert await hub.told("UADA", "a flake: CI / test passed")
    assert "CI / test: 5 min, in 1 flake" in plain(
        (await hub.do(ADMIN, "redmain stats")).describe()
    )


async def test_a_second_failure_or_a_refusal_is_not_tried_again(rig, repo):
    hub = await rig.start(rerun_failed=True)
    run = break_main(rig)
    await hub.tick()
    repo.finish(run, "failure")
    await hub.tick()
    rig.push("success")
    rig.github.denied.add("actions:write")
    refused = break_main(rig)
    for _ in range(2):
        await hub.tick()
    assert [it.status for it in rig.writes()] == [201, 403]
    assert await hub.first_sha() == refused.sha
    assert not await hub.alarms("github-failing")


async def test_an_old_commit_is_not_deployed_again_over_a_newer_one(rig, repo):
    repo.run(
        repo.edit_workflows({"ci.yml": "on: push\njobs: {test: {environment: prod}}"}), "success"
    )
    hub = await rig.start(rerun_failed=True)
    run = break_main(rig)
    rig.push()
    await hub.tick()
    assert len(run.attempts) == 1


async def test_no_commit_is_blamed_for_a_failure_that_was_only_overruled(rig, hub, broken):
    await hub.do(ADMIN, "redmain green")
    rig.push("failure")
    await hub.poll()
    assert (await commits(hub)).culprit is None


@pytest.mark.parametrize("mended", ["workflow", "job"])
async def test_a_commit_whose_failure_was_mended_is_not_blamed_for_the_next(rig, repo, hub, mended):
    def push(test, lint):
        if mended == "job":
            return rig.push("failure", jobs={"test": test, "lint": lint})
        repo.run(commit := rig.push(test), lint, workflow="lint.yml", jobs={"lint": lint})
        return commit

    repo.run(rig.push("success"), "success", workflow="lint.yml")
    first = push("failure", "success")
    await hub.poll()
    second = push("failure", "failure")
    await hub.poll()
    assert (await commits(hub)).culprit.sha == first.sha
    push("success", "failure")
    await hub.poll()
    assert ((await commits(hub)).culprit.sha, await hub.first_sha()) == (second.sha, first.sha)


async def test_the_files_that_a_failure_names_single_out_one_of_a_stack(rig, repo, hub):
    for changes, clue in [
        ((["README.md"], ["src/shop.py", "NEWS"], ["src/users.py"]), "src/shop.py"),
        ((["src/users.py"], ["tests/test_shop.py"], []), "tests/test_shop.py"),
        ((["src/shop.py"], ["tests/test_shop.py"], []), None),
        ((["uv.lock"], ["src/shop.py"], []), None),
        ((["src/total.py"], ["src/shop.py"], []), None),
        (([f"{it}.md" for it in range(900, 1100)], ["src/shop.py"], []), None),
        ((["src/users.py"], ["docs/shop.md"], []), None),
    ]:
        stack = [repo.push() for _ in changes]
        repo.changes |= {it.sha: files for it, files in zip(stack, changes, strict=True)}
        repo.write_log(repo.run(stack[-1], "failure"), OUTPUT)
        await hub.poll()
        culprit = (await commits(hub)).culprit
        assert (culprit and (culprit.sha, culprit.clue)) == (clue and (stack[1].sha, clue))
        assert (f"points to its change in {clue}" in await hub.words()) == bool(clue)
        rig.push("success")
        await hub.poll()


async def test_admins_hear_of_a_failing_check_that_has_been_renamed(rig, repo):
    repo.add_check(repo.head, "circle", "build", "success")
    hub = await rig.start("smith", "check:circle/*")
    repo.add_check(repo.push(), "circle", "build", "failure")
    await hub.tick()
    repo.add_check(repo.push(), "circle", "compile", "success")
    for seconds in (30, 7200):
        await hub.tick(seconds)
    [told] = await hub.told("UADMIN", "stays red, because build failed")
    assert "redmain green" in told
    await hub.do(ADMIN, "redmain green")
    await hub.tick()
    assert (await hub.verdict(), len(await hub.alarms("github-no-verdict"))) == ("green", 2)


async def test_overruling_a_failure_excuses_no_run_that_is_still_going(rig, repo, hub, broken):
    run = repo.run(repo.push())
    await hub.tick()
    await hub.do(ADMIN, "redmain green")
    repo.finish(run, "failure")
    await hub.tick()
    assert await hub.first_sha() == run.sha
