"""Real wrappers, in real clones, take chains to origin's main or say why they could not."""

import json
import signal
import sys
from hashlib import sha256

import pytest

from onelane.worker.client import endpoint
from tests.support.machine import state_of, until

PIPELINE = ["author", "review", "integrate"]
LAND = "git push -q origin HEAD:main"


def state(outcome, notes="", **fields):
    said = json.dumps({"outcome": outcome, "notes": notes, **fields})
    return f"""echo '{said}' > "$ONELANE_RESULT_FILE" """


def work(name, *options, author="echo 1 > feature", review="true", integrate=LAND):
    cases = f"author|'') {author};; review) {review};; integrate) {integrate};;"
    script = f"case $ONELANE_TASK_STAGE in {cases} esac"
    return ("work", "--name", name, *options, "--", "sh", "-c", script)


async def chain(machine, stages=PIPELINE, **fields):
    added = await machine.call("task add", title="Add a feature", stages=stages, **fields)
    return {it["stage"]: it["id"] for it in added["stages"]}


async def leases(machine, id):
    found = (await machine.call("task show", id=id))["leases"]
    return sorted(found, key=lambda it: it["lease_id"])


async def outcomes(machine, id):
    return [it["outcome"] for it in await leases(machine, id)]


async def has_ended(machine, id, outcome):
    return outcome in await outcomes(machine, id)


def on_origin(machine, *arguments):
    return machine.git(machine.folder / "origin.git", *arguments)


async def test_uncommitted_work_is_rejected_reworked_and_landed_across_clones(world, machine):
    await world.start()
    ours, theirs = machine.clone("ours"), machine.clone("theirs")
    machine.git(ours, "config", "status.showUntrackedFiles", "no")
    author = """if grep -q 'remove eval'; then echo safe > feature; else echo eval > feature; fi
        printenv PWD > "$MARKS/pwd" """
    review = """git diff $ONELANE_TASK_BASE $ONELANE_TASK_COMMIT | grep -q '^+safe' ||
        { echo 'remove eval'; exit 1; }"""
    integrate = 'git push -q origin "$ONELANE_TASK_COMMIT:refs/heads/$ONELANE_TASK_TARGET"'
    ids = await chain(machine)

    options = ("--stages", "author", "--setup", "touch from-setup", "--verify", "touch from-verify")
    await machine.start(*work("ann", *options, author=author), cwd=ours)
    others = work("rex", "--stages", "review,integrate", review=review, integrate=integrate)
    await machine.start(*others, cwd=theirs)

    work_done = (await machine.task(ids["integrate"], "done"))["work"]
    assert work_done["verified"] == work_done["diff"]["commit"] == work_done["approved"]
    assert work_done["diff"]["largest"] == [["feature", 1, 0]]
    assert await outcomes(machine, ids["review"]) == ["changes", "completed"]
    assert on_origin(machine, "ls-tree", "--name-only", "main") == "feature"
    assert on_origin(machine, "show", "main:feature") == "safe"
    await until(lambda: on_origin(machine, "branch", "--format=%(refname:short)") == "main")
    assert "/lanes/" in (machine.folder / "pwd").read_text()
    assert [it.name for it in ours.iterdir()] == [".git"]


async def test_a_push_after_approval_is_reviewed_and_only_a_landing_is_done(world, machine):
    await world.start()
    checkout, ids = machine.clone(), await chain(machine)
    for _ in ("author", "review"):
        assert (await machine.onelane(*work("w", "--once"), cwd=checkout)).code == 0
    branch = on_origin(machine, "branch", "--list", "onelane/*")
    person = machine.clone("person")
    machine.git(person, "switch", branch)
    (person / "feature").write_text("2\n")
    machine.git(person, "commit", "-qam", "Amend")
    machine.git(person, "push", "-q")

    for _ in ("superseded", "review", "integrate"):
        await machine.onelane(*work("w", "--once", integrate="true"), cwd=checkout)

    assert await outcomes(machine, ids["integrate"]) == ["superseded", "failed"]
    assert await outcomes(machine, ids["review"]) == ["completed", "completed"]


async def test_a_chain_that_nobody_can_check_does_not_end_done(world, machine):
    await world.start()
    ids = await chain(machine)

    await machine.start(*work("w", "--no-worktree", integrate="true"), cwd=machine.clone())

    await until(lambda: has_ended(machine, ids["integrate"], "question"))
    await machine.task(ids["integrate"], "open")


async def test_a_landing_is_checked_with_no_worktree_whatever_the_command_says(world, machine):
    await world.start()
    checkout, ids = machine.clone(), await chain(machine, ["author", "integrate"])
    await machine.onelane(*work("w", "--once"), cwd=checkout)
    in_place = ("w", "--once", "--no-worktree")

    await machine.onelane(*work(*in_place, integrate=state("done")))
    await machine.call("task retry", ids=[ids["integrate"]])
    await machine.onelane(*work(*in_place, integrate=state("done")), cwd=checkout)
    await machine.call("task retry", ids=[ids["integrate"]])
    land = "git fetch -q; git push -q origin $ONELANE_TASK_COMMIT:main"
    await machine.onelane(*work(*in_place, integrate=land), cwd=checkout)

    assert await outcomes(machine, ids["integrate"]) == ["unprepared", "failed", "completed"]


async def test_a_lone_integrate_task_must_land_what_it_waited_for(world, machine):
    await world.start()
    checkout, first = machine.clone(), await machine.add()
    id = await machine.add(stage="integrate", after=[first])
    await machine.onelane(*work("w", "--once", "--worktree"), cwd=checkout)

    await machine.onelane(*work("w", "--once", integrate=state("done")), cwd=checkout)
    await machine.call("task retry", ids=[id])
    await machine.onelane(*work("w", "--once"), cwd=checkout)

    assert await outcomes(machine, id) == ["failed", "completed"]


async def test_a_worker_in_a_subfolder_keeps_it_in_a_worktree_it_did_not_ask_for(world, machine):
    await world.start()
    checkout, _ = machine.clone(), await chain(machine)
    await machine.run(
        "sh", "-c", f"mkdir api; touch api/a; git add .; git commit -m A; {LAND}", cwd=checkout
    )

    await machine.onelane(*work("w", "--once"), cwd=checkout / "api")

    branch = on_origin(machine, "branch", "-l", "onelane/*")
    assert on_origin(machine, "diff", "--name-only", "main", branch) == "api/feature"


async def test_a_silent_agent_is_asked_twice_and_then_a_person_is(world, machine):
    await world.start()
    ids = await chain(machine, ["review"])
    agent = machine.folder / "claude"  # a script of ours, under an agent's name
    agent.write_text("#!/bin/sh\ncat >> prompts; echo 'REJECTED. Do not merge'\n")
    agent.chmod(0o755)

    await machine.onelane("work", "--once", "--", str(agent))

    [lease] = await leases(machine, ids["review"])
    assert lease["outcome"] == "question"
    assert "REJECTED" in lease["evidence"]["notes"]
    prompts = (machine.folder / "prompts").read_text()
    assert (prompts.count("# Add a feature"), prompts.count("No outcome yet")) == (2, 1)


async def test_an_agent_that_approves_its_own_edits_sends_them_to_the_author(world, machine):
    await world.start()
    checkout, ids = machine.clone(), await chain(machine)
    await machine.onelane(*work("w", "--once"), cwd=checkout)
    result = {"type": "result", "subtype": "success", "result": "OUTCOME: done"}
    (agent := machine.folder / "bin/claude").parent.mkdir()  # a script of ours
    agent.write_text(
        f"#!/bin/sh\ncat > $MARKS/prompt; echo 2 > feature; echo '{json.dumps(result)}'\n"
    )
    agent.chmod(0o755)
    path = f"{agent.parent}:{machine.environment['PATH']}"

    await machine.onelane("work", "--once", "--agent", "claude", cwd=checkout, PATH=path)

    [written], [review] = [await leases(machine, ids[it]) for it in ("author", "review")]
    assert review["outcome"] == "changes"
    assert "-1\n+2" in review["evidence"]["notes"]
    assert review["evidence"]["commit"] == written["evidence"]["commit"]
    assert "+++ b/feature" in (machine.folder / "prompt").read_text()


@pytest.mark.parametrize(
    ("review", "outcome"),
    [
        (state(" Changes.", "remove eval"), "changes"),
        (state("changes", "remove eval", pr="n/a"), "changes"),
        (state("changes", "remove eval") + "; sleep 120", "changes"),
        (state("rejected", "remove eval"), "question"),
    ],
    ids=["respelled", "bad-evidence", "then-hangs", "unreadable"],
)
async def test_no_rejection_reaches_a_second_reviewer(world, machine, review, outcome):
    await world.start()
    ids = await chain(machine)
    await machine.onelane(*work("w", "--once"))

    await machine.onelane(*work("w", "--once", "--timeout", "2", review=review))

    [lease] = await leases(machine, ids["review"])
    assert (lease["outcome"], "remove eval" in lease["evidence"]["notes"]) == (outcome, True)


async def test_a_question_resumes_from_the_edits_with_the_answer(world, machine):
    await world.start()
    checkout, ids = machine.clone(), await chain(machine)
    author = """if [ -e draft ]; then grep -o 'Use teal' > feature; else touch draft
        "$PYTHON" -m onelane lease ask $ONELANE_LEASE_ID --fence $ONELANE_FENCE --notes Hue; fi"""
    machine.environment["PYTHON"] = sys.executable
    await machine.start(*work("w", author=author), cwd=checkout)

    await until(lambda: has_ended(machine, ids["author"], "question"))
    await machine.call("task answer", id=ids["author"], text="Use teal")

    await machine.task(ids["integrate"], "done")
    assert on_origin(machine, "show", "main:feature") == "Use teal"


@pytest.mark.parametrize("ending", ["timeout", "cancel", "SIGTERM", "SIGKILL"])
async def test_edits_reach_origin_however_a_run_is_cut_short(world, machine, ending):
    await world.start()
    checkout, id = machine.clone(), await machine.add(attempts=1)
    hang = 'echo 1 > draft; echo so far; echo $$ > "$MARKS/pid"; exec sleep 120'
    options = ("--worktree", "--timeout", "1" if ending == "timeout" else "2m")
    worker = await machine.start(*work("w", *options, author=hang), cwd=checkout)
    child = await machine.pid("pid")

    if ending == "cancel":
        await machine.onelane("task", "cancel", id)
    elif ending != "timeout":
        worker.send(signal.Signals[ending])

    branch = await until(
        lambda: on_origin(machine, "branch", "-l", "onelane/*"), lambda: worker.log
    )
    assert on_origin(machine, "show", f"{branch}:draft") == "1"
    assert not state_of(child)
    if ending != "SIGKILL":

        async def reported():
            evidence = (await leases(machine, id))[0]["evidence"] or {}
            return "so far" in evidence.get("notes", "") and evidence

        assert branch in str(await until(reported))
    if ending == "timeout":
        await machine.task(id, "failed")


async def test_work_that_cannot_be_pushed_is_a_failure_that_says_why(world, machine):
    await world.start()
    ids = await chain(machine)

    author = f"echo onelane_{sha256().hexdigest()} > key"
    await machine.onelane(*work("w", "--once", author=author), cwd=machine.clone())

    [lease] = await leases(machine, ids["author"])
    assert lease["outcome"] == "failed"
    assert "key holds a Onelane token" in lease["evidence"]["notes"]


async def test_a_running_commands_work_is_on_origin_before_it_ends(world, machine):
    await world.start(ONELANE_LEASE_SECONDS="4")
    checkout, id = machine.clone(), await machine.add()

    await machine.start(*work("w", "--worktree", author="echo 1 > draft; sleep 120"), cwd=checkout)

    branch = await until(lambda: on_origin(machine, "branch", "-l", "onelane/*"))
    assert on_origin(machine, "show", f"{branch.split()[0]}:draft") == "1"
    await machine.task(id, "leased")


async def test_a_push_that_the_guard_refuses_waits_for_green_and_spends_nothing(world, machine):
    await world.start()
    checkout, id = machine.clone(), await machine.add(attempts=1)
    await machine.onelane("hooks", "install", "--only", "git", cwd=checkout)
    await machine.own("fixer")
    author = f"echo 1 > feature; git add .; git commit -qm Feature; {LAND}"
    await machine.start(*work("w", "--worktree", author=author), cwd=checkout)
    await until(lambda: has_ended(machine, id, "blocked"))

    await world.command(world.admin, "/redmain green")

    await machine.task(id, "done")
    assert on_origin(machine, "log", "--format=%s", "main") == "Feature\nStart"


async def test_a_drained_worker_finishes_what_it_runs_and_exits(world, machine):
    await world.start()
    first, second = await machine.add(), await machine.add()
    script = "echo $$ > pid; until [ -e go ]; do sleep 0.05; done"
    worker = await machine.start(*work("w", author=script))
    await machine.pid("pid")

    await machine.call("agent drain", agent="w")
    (machine.folder / "go").touch()

    assert await worker.exit_code() == 0
    assert (await outcomes(machine, first), await outcomes(machine, second)) == (["completed"], [])


async def test_a_worker_rests_for_as_long_as_its_command_says(world, machine):
    await world.start()
    id = await machine.add()

    worker = await machine.start(*work("w", author=state("resting", "Limit", rest_seconds=900)))

    await worker.says("resting. Limit")
    assert (await machine.task(id, "open"))["attempts"] == 0
    assert (await machine.call("agent list"))["agents"][0]["status"] == "resting"


async def test_secrets_reach_neither_the_command_nor_anyone_who_reads_its_output(world, machine):
    await world.start()
    id, secret = await machine.add(), "s3cr3t-of-no-known-shape"
    hubs = {"SLACK_APP_TOKEN": "xapp-1-hubs", "GITHUB_TOKEN": "the-hubs-own"}
    # The cut to the last 3,000 bytes falls inside the secret.
    script = """env > variables
        echo "{\\"evidence\\": {\\"k\\": \\"$GH_TOKEN\\"}}" > "$ONELANE_RESULT_FILE"
        printf %s $GH_TOKEN; head -c 2985 /dev/zero | tr '\\0' ' '; printf .."""

    ran = await machine.onelane(*work("w", "--once", author=script), GH_TOKEN=secret, **hubs)

    variables = (machine.folder / "variables").read_text()
    assert secret in variables
    assert not [it for it in (*hubs, endpoint.find().token) if it in variables]
    logs = await machine.onelane("task", "logs", id)
    for text in (ran.out, logs.out, json.dumps(await leases(machine, id))):
        assert "[secret]" in text
        assert secret[-10:] not in text


@pytest.mark.parametrize(
    "locale",
    [{"LC_ALL": "C", "PYTHONUTF8": "0"}, {"PYTHONIOENCODING": "latin-1"}],
    ids=["ascii", "latin-1"],
)
async def test_text_survives_a_locale_that_cannot_spell_it(world, machine, locale):
    await world.start()
    title, onelane = "Don’t 😀", (sys.executable, "-m", "onelane")

    added = await machine.run(*onelane, "task", "add", title, **locale)
    script = 'printf %s "$ONELANE_TASK_TITLE" > title'
    worked = await machine.run(*onelane, *work("w", "--once", author=script), **locale)

    assert (added.code, worked.code) == (0, 0), added.err + worked.err
    assert (machine.folder / "title").read_text("utf-8") == title


async def test_a_run_that_ends_while_the_hub_is_down_keeps_its_last_output(world, machine):
    hub = await world.spawn()
    checkout, id = machine.clone(), await machine.add(attempts=1)
    author = """trap 'echo last words; exit' TERM; touch draft; echo $$ > "$MARKS/pid"
        sleep 120 & wait"""
    await machine.start(*work("w", "--worktree", "--timeout", "2", author=author), cwd=checkout)
    await machine.pid("pid")

    await hub.stop(signal.SIGKILL)
    await until(lambda: on_origin(machine, "branch", "-l", "onelane/*"))
    await hub.start()

    await machine.task(id, "failed")
    assert "last words" in (await machine.onelane("task", "logs", id)).out


async def test_the_edits_of_an_integrator_that_was_killed_are_reviewed_and_land(world, machine):
    await world.start()
    checkout, ids = machine.clone(), await chain(machine)
    hang = 'echo 1 > mended; echo $$ > "$MARKS/pid"; exec sleep 120'
    killed = await machine.start(*work("w", integrate=hang), cwd=checkout)
    await machine.pid("pid")
    killed.send(signal.SIGKILL)
    await killed.exit_code()

    await machine.start(*work("w"), cwd=checkout)

    await machine.task(ids["integrate"], "done")
    assert await outcomes(machine, ids["integrate"]) == ["revoked", "superseded", "completed"]
    assert on_origin(machine, "show", "main:mended") == "1"
