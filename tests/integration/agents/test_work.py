import json
import os
import shlex
import signal
import time

import pytest

from onelane.bot.ownership.claims import wire
from onelane.sandbox.github import GitHub
from onelane.sandbox.hubs import ONELANE
from onelane.worker.client import endpoint
from tests.support.machine import state_of, until
from tests.support.world import SHA

# It leaves an orphan, in a session of its own where the system has the means.
LINGER = '($(command -v setsid) sleep 120 & echo $! > "$MARKS/fence-$ONELANE_FENCE"); sleep 120'


def work(script, *options):
    return ("work", "--name", "w", *options, "--", "sh", "-c", script)


def claim(script, lane="fixer"):
    return ("redmain", "report", SHA, "--lane", lane, "--run", "--", "sh", "-c", script)


async def gone(pid):
    await until(lambda: not state_of(pid))


def outcomes(task):
    return [lease["outcome"] for lease in sorted(task["leases"], key=lambda it: it["lease_id"])]


async def test_a_task_arrives_as_data_and_its_result_goes_back(world, machine):
    await world.start()
    title, body = "$(touch pwned); `touch pwned`", "😀" * 60_000
    id = await machine.add(title, body=body)
    script = """printf %s "$ONELANE_TASK_TITLE" > title; cat > prompt; cp "$ONELANE_TASK_FILE" task
        echo '{"pr": "#7"}' > "$ONELANE_RESULT_FILE"; sleep 120 & echo $! > left; printf 'ok\\0'"""

    ran = await machine.onelane(*work(script, "--once"))

    [lease] = (await machine.task(id, "done"))["leases"]
    assert (ran.code, lease["evidence"]) == (0, {"pr": 7, "notes": "ok"})
    assert (machine.folder / "title").read_text() == title
    assert (machine.folder / "prompt").read_text() == f"# {title}\n\n{body}\n"
    assert json.loads((machine.folder / "task").read_text())["body"] == body
    assert not (machine.folder / "pwned").exists()
    await gone(await machine.pid("left"))


async def test_each_way_of_ending_is_reported_as_what_it_is(world, machine):
    await world.start()
    scripts = {
        "exited 3.\nboom": "echo boom >&2; exit 3",
        "--verify exited 1": "true",
        "ONELANE_RESULT_FILE is wrong: it is not a JSON": 'echo no > "$ONELANE_RESULT_FILE"',
        "pull request's number": """echo '{"pr": "x"}' > "$ONELANE_RESULT_FILE" """,
    }
    ids = [await machine.add(body=script, attempts=1) for script in scripts.values()]

    verify = ("--verify", 'test "$ONELANE_TASK_BODY" != true')
    await machine.start(*work('eval "$ONELANE_TASK_BODY"', "--slots", "2", *verify))

    for id, words in zip(ids, scripts, strict=True):
        [lease] = (await machine.task(id, "failed"))["leases"]
        assert words in lease["evidence"]["notes"]


async def test_exit_75_spends_no_attempt_and_the_worker_rests(world, machine):
    await world.start()
    first, second = await machine.add(), await machine.add()

    worker = await machine.start(*work("exit 75"))
    await worker.says("refused.")

    refused = await machine.task(first, "open")
    assert (refused["attempts"], outcomes(refused)[0]) == (0, "refused")
    untouched = await machine.call("task show", id=second)
    for lease in untouched["leases"]:  # on a slow machine, the rest may be over by now
        assert lease["started_at"] > refused["leases"][0]["started_at"] + 4


async def test_a_cancel_stops_one_child_and_sigterm_hands_back_the_rest(world, machine):
    await world.start()
    cancelled, kept = await machine.add(), await machine.add()
    worker = await machine.start(*work(LINGER, "--slots", "2"))
    first, second = await machine.pid("fence-1"), await machine.pid("fence-2")

    await world.command(world.admin, f"/allocate cancel {cancelled}")
    await gone(first)
    assert state_of(second)
    twin = await machine.onelane(*work("true"))
    worker.send(signal.SIGTERM)

    assert (twin.code, await worker.exit_code()) == (1, 0)
    assert f"already running here, as process {worker.process.pid}" in twin.err
    await gone(second)
    returned = await machine.task(kept, "open")
    assert (returned["attempts"], outcomes(returned)) == (0, ["returned"])


async def test_a_child_outlasts_its_first_lease_but_not_the_hub(world, machine):
    await world.start(ONELANE_LEASE_SECONDS="2")
    id = await machine.add()
    worker = await machine.start(*work(f"trap '' TERM; {LINGER}"))
    child = await machine.pid("fence-1")
    began = time.time()

    async def is_renewed_past_it():
        [lease] = (await machine.call("task mine", agent="w"))["assignments"]
        return lease["task_id"] == id and lease["expires_at"] > began + 3.9

    await until(is_renewed_past_it)
    assert state_of(child)
    await world.stop()

    await gone(child)
    await worker.says("did not answer")
    assert worker.process.returncode is None


async def test_a_restart_stops_a_child_that_outlived_even_its_watchdog(world, machine):
    await world.start()
    id = await machine.add()
    first = await machine.start(*work(LINGER))
    orphan = await machine.pid("fence-1")

    async def watchdog():
        listing = (await machine.run("ps", "-A", "-ww", "-o", "pid=,ppid=,args=")).out.splitlines()
        ours = (it.split() for it in listing if "watchdog.py" in it)
        return next((int(it[0]) for it in ours if int(it[1]) == first.process.pid), None)

    os.kill(await until(watchdog), signal.SIGKILL)
    first.send(signal.SIGKILL)
    await first.exit_code()
    assert state_of(orphan)

    second = await machine.onelane(*work(f"! ps -o stat= -p {orphan} | grep -v Z", "--once"))

    assert second.code == 0
    assert outcomes(await machine.task(id, "done")) == ["revoked", "completed"]


async def test_a_worker_that_cannot_start_says_why(world, machine):
    assert (await machine.onelane(*work("true"))).code == 6
    await world.start()

    ran = await machine.onelane("work", "--", "no-such-program --flag")

    assert ran.code == 1
    assert "separate words" in ran.err
    for duration in ("soon", "0", "-5m"):
        ran = await machine.onelane(*work("true", "--timeout", duration))
        assert (ran.code, "90s, 15m or 2h" in ran.err) == (2, True)


async def test_a_red_main_task_starts_only_once_the_red_is_its_lanes(world, machine):
    await world.start()
    id = await machine.add(needs=["red-main"])
    await machine.own("first")
    script = """echo $$ > "$MARKS/started"; echo '{"pr": 41}' > "$ONELANE_RESULT_FILE" """
    worker = await machine.start(*work(script, "--can", "red-main", "--once"))
    expiries = set()

    async def has_renewed_while_waiting():
        held = (await machine.call("task mine", agent="w"))["assignments"]
        expiries.update(lease["expires_at"] for lease in held)
        return len(expiries) > 2 or worker.process.returncode is not None

    await until(has_renewed_while_waiting)
    assert not (machine.folder / "started").exists()

    await machine.call("redmain handover", owner="w", lane="first")

    assert await worker.exit_code() == 0
    await machine.task(id, "done")
    assert "Verifying" in (await machine.call("redmain status", lane="w"))["message"]


async def test_a_red_on_github_is_fixed_by_a_worker_that_offers_to(world, machine):
    async with GitHub() as github:
        repo = github.add_repository("acme/shop")
        await world.start(**github.settings(repo))
        fix = repo.open_pull("Fix coupons", author="bob")
        status = f"{shlex.join(ONELANE)} redmain status > seen"
        script = f"""{status} && echo '{{"pr": {fix.number}}}' > "$ONELANE_RESULT_FILE" """
        worker = await machine.start(*work(script, "--can", "red-main", "--once"))

        repo.run(repo.push("Add coupons", author="ada"), "failure")

        assert await worker.exit_code() == 0, worker.log
        assert "you own" in (machine.folder / "seen").read_text()
        ruling = await machine.call("redmain status", lane="w")
        assert (ruling["pr"], ruling["message"].split(":")[0]) == (fix.number, "Verifying")
        await world.stop()


async def test_run_registers_the_fix_and_a_later_lane_runs_nothing(world, machine):
    await world.start()
    script = """echo $ONELANE_RED_SHA >> runs; echo '{"pr": 41}' > "$ONELANE_RESULT_FILE" """

    owner = await machine.onelane(*claim(script))
    later = await machine.onelane(*claim(script, "later"))

    assert (owner.code, later.code) == (0, 3)
    assert "PR #41, fixed and being verified" in later.err
    assert (machine.folder / "runs").read_text() == f"{SHA}\n"


@pytest.mark.parametrize(
    ("script", "code"),
    [("sleep 120", 1), ("git commit --allow-empty -m Fix && git push", 0)],
)
async def test_run_keeps_the_claim_only_for_a_fixer_with_something_to_show(
    world, machine, script, code
):
    await world.start()
    run = ("redmain", "report", SHA, "--lane", "fixer", "--timeout", "2", "--run", "--")

    ran = await machine.onelane(*run, "sh", "-c", script, cwd=machine.clone())

    ruling = await machine.call("redmain status", lane="fixer")
    assert (ran.code, ruling["verdict"] == "yours") == (code, code == 0), ran.err


async def test_run_releases_the_claim_of_a_refused_start(world, machine):
    await world.start()

    assert (await machine.onelane(*claim("exit 75"))).code == 75

    assert "refused: could not start" in json.dumps(await machine.call("redmain history"))
    await world.slack.until(lambda: not world.live_claims())


async def test_run_pauses_beside_a_rival_and_stops_when_the_red_is_taken(world, machine):
    await world.start(CLAIM_TTL_MS="15000", ONELANE_SETTLE_SECONDS="0.2")
    owner = await machine.start(*claim(LINGER))
    child = await machine.pid("fence-")
    await machine.call("redmain pr", number=41, lane="fixer")
    rival = wire.write(wire.item_for(SHA), "clara", "Fede", time.time() + 25)

    message = world.slack.say(world.rival(), world.board, rival)
    await until(lambda: state_of(child) == "T")
    world.slack.edit(message, rival.replace("claimed", "released"))
    await until(lambda: state_of(child) == "S")
    await world.command(world.admin, "/redmain assign other --force")

    assert await owner.exit_code() == 5
    await gone(child)


async def test_run_pauses_through_a_slack_outage_and_resumes_under_a_new_fence(world, machine):
    await world.start(CLAIM_TTL_MS="5000")
    await machine.start(*claim(LINGER))
    child = await machine.pid("fence-")

    async def fence():
        return (await machine.call("redmain status", lane="fixer"))["fence"]

    async def has_lapsed():
        return await fence() is None

    first = await fence()
    with world.slack.faults.error(None, "service_unavailable"):
        await until(has_lapsed)
        assert state_of(child) == "T"

    await until(lambda: state_of(child) == "S")
    assert await fence() > first


async def test_a_worker_that_runs_once_is_given_no_second_task(world, machine):
    await world.start()
    first, second = await machine.add(), await machine.add()

    assert (await machine.onelane(*work("true", "--once"))).code == 0

    await machine.task(first, "done")
    assert outcomes(await machine.task(second, "open")) == []


async def test_what_goes_with_a_renewal_holds_no_token(world, machine):
    await world.start(ONELANE_LEASE_SECONDS="10")
    id = await machine.add()
    token = endpoint.find().token
    notes = json.dumps({"notes": f"with {token}", "evidence": {"env": [token]}})
    await machine.start(*work(f"""echo '{notes}' > "$ONELANE_RESULT_FILE"; sleep 120"""))

    async def evidence():
        return (await machine.task(id, "leased"))["leases"][0]["evidence"]

    kept = await until(evidence)
    assert kept["notes"] == "with [secret]"
    assert json.dumps(kept).count("[secret]") == 2
