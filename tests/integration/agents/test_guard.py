import asyncio
import json
import os
import sys

import pytest

from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.state import Allocator
from onelane.worker.client.sessions import lane_of
from onelane.worker.guard.main import main
from tests.support.world import ITEM

CREATE = "git push -u origin fix && gh pr create --title Fix"


@pytest.fixture
def checkout(checkout, machine, monkeypatch):
    # It stands in for GitHub: PR 9 is into a release branch, and any other is into main.
    gh = machine.folder / "bin" / "gh"
    gh.parent.mkdir()
    gh.write_text('#!/bin/sh\n[ "$3" = 9 ] && echo 9 release || echo "$3 main"\n')
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{gh.parent}:{os.environ['PATH']}")
    machine.environment["PATH"] = os.environ["PATH"]
    return checkout


@pytest.fixture
def judge(checkout, capsys):
    async def judge(line, lane="other"):
        capsys.readouterr()
        code = await asyncio.to_thread(main, ["--lane", lane, "--", line])
        return code, capsys.readouterr().err

    return judge


async def codes(judge, *lines, lane="other"):
    return [(await judge(line, lane))[0] for line in lines]


def bash(command, **more):
    return {"tool_name": "Bash", "tool_input": {"command": command}, **more}


async def test_while_main_is_red_only_the_owner_lands_and_other_work_goes_on(world, machine, judge):
    await world.start()
    landing = ("git checkout . && git push", "git merge feature", "gh pr merge 7 --auto", CREATE)
    assert await codes(judge, *landing) == [0, 0, 0, 0]

    await machine.own("fixer")

    for line in landing:
        code, message = await judge(line)
        assert code == 3
        assert "already assigned to fixer" in message
        assert "not a security boundary" in message
    assert await codes(judge, *landing, lane="Fixer") == [0, 0, 0, 0]
    elsewhere = ("git switch -c x && git push", "git merge origin/main", "gh pr merge 9", "ls")
    assert await codes(judge, *elsewhere) == [0, 0, 0, 0]


async def test_a_pr_that_is_marked_as_the_refusal_says_may_open(world, machine, judge, checkout):
    await world.start()
    await machine.own("fixer")
    mark = (await judge(CREATE))[1].split('"')[1]
    (checkout / "body.md").write_text(f"\ufeffDocs.\r\n{mark.lower()}\r\n")

    marked = (f'--body "{mark}"', "-F body.md", f"--body \"$(cat <<'E'\n{mark}\nE\n)\"")
    assert await codes(judge, *(f"{CREATE} {it}" for it in marked)) == [0, 0, 0]


async def test_with_the_hub_down_only_pushes_and_merges_to_main_are_refused(world, judge):
    await world.start()
    await world.stop()

    assert await codes(judge, "git push", "gh pr merge 7", CREATE, "gh pr merge 9") == [6, 6, 0, 0]


async def test_a_line_too_deep_to_read_is_held_like_a_push(world, machine, judge, checkout):
    deep_push, deep_echo = ("(" * 5_000 + command for command in ("git push", "echo"))
    assert await codes(judge, deep_push, deep_echo) == [6, 0]
    await world.start()
    assert await codes(judge, deep_push) == [0]

    await machine.own("fixer")

    assert await codes(judge, deep_push, deep_echo) == [3, 0]
    assert await codes(judge, deep_push, lane="fixer") == [0]
    refused = await machine.hook("PreToolUse", checkout, **bash(deep_push))
    assert (refused.code, "nested too deeply" in refused.err) == (2, True)


async def test_a_child_that_outlived_its_lease_may_not_push(world, machine, judge, monkeypatch):
    await world.start()
    await machine.call("agent join", agent="other")
    await machine.add()
    [lease] = (await machine.call("task mine", lane="other"))["assignments"]
    monkeypatch.setenv("ONELANE_LEASE_ID", str(lease["lease_id"]))
    monkeypatch.setenv("ONELANE_FENCE", str(lease["fence"]))
    assert await codes(judge, "git push") == [0]

    await machine.call("agent leave", agent="other")

    assert await codes(judge, "git push") == [5]


async def test_the_owners_pr_is_registered_and_no_other_may_merge(world, machine, judge, checkout):
    await world.start()
    await machine.own("fixer")
    refused = await machine.hook("PreToolUse", checkout, **bash(CREATE))
    opened = bash(CREATE, tool_response={"stdout": "https://github.invalid/o/r/pull/41\n"})

    told = await machine.hook("PostToolUse", checkout, lane="fixer", **opened)

    assert (refused.code, refused.out) == (2, "")
    assert "already assigned to fixer" in refused.err
    assert "PR #41 is the fix" in json.loads(told.out)["hookSpecificOutput"]["additionalContext"]
    assert (await machine.call("redmain status"))["pr"] == 41
    assert await codes(judge, "gh pr merge 41", "gh pr merge 7", lane="fixer") == [0, 3]


async def test_a_session_is_named_briefed_renewed_and_told_of_a_loss(world, machine, checkout):
    hub, lane = await world.start(), lane_of("claude", "AB12cd34-0")
    await machine.own(lane)
    await machine.call("agent join", agent=lane)
    id = await machine.add("Write the docs")
    machine.environment["CLAUDE_ENV_FILE"] = str(env_file := machine.folder / "env")

    def renewals(txn):
        [lease], [tenure] = txn.model[Allocator].leases, txn.model[Blockers].tenures
        return lease.expires_at, tenure.alive_at

    briefing = (await machine.hook("SessionStart", checkout)).out
    before = await hub.writer.decide(renewals)
    await machine.hook("PostToolUse", checkout, **bash("ls"))
    after = await hub.writer.decide(renewals)
    await machine.hook("PostToolUse", checkout, **bash("ls"))

    assert f"you own {ITEM}" in briefing
    assert f"You hold task {id}: Write the docs" in briefing
    assert env_file.read_text() == f"export ONELANE_LANE={lane}\n"
    assert all(new > old for new, old in zip(after, before, strict=True))
    assert await hub.writer.decide(renewals) == after

    await world.command(world.admin, f"/allocate cancel {id}")
    [stamp] = machine.folder.glob(".cache/onelane/*")
    os.utime(stamp, (0, 0))
    told = await machine.hook("PostToolUse", checkout, **bash("ls"))
    assert f"no longer hold task {id}" in told.out


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [(["--nonsense"], "{}"), (["--lane"], "{}"), ([], ""), ([], "[]"), ([], '{"tool_input": 1}')],
)
async def test_misuse_does_not_block_a_tool_call(machine, arguments, stdin):
    ran = await machine.onelane("guard", *arguments, stdin=stdin)

    assert ran.code == 1
    assert ran.err.endswith("See `onelane guard --help`.\n")


async def test_gits_hook_may_be_given_a_remote_of_any_name(machine, checkout):
    refs = "refs/heads/main a refs/heads/main b\n"

    ran = await machine.onelane("guard", "pre-push", "claude", "URL", stdin=refs, cwd=checkout)

    assert (ran.code, "refused a push to main" in ran.err) == (6, True)


@pytest.mark.parametrize("name", ["PreToolUse", "PostToolUse"])
async def test_an_unrelated_command_loads_no_library(machine, name):
    event = json.dumps(bash("git status && npm test", hook_event_name=name, session_id="1"))
    command = (sys.executable, "-X", "importtime", "-m", "onelane", "guard")
    (machine.folder / ".env").write_text("ONELANE_LANE=me")
    await machine.run(*command, stdin=event)  # the first renewal asks the hub

    ran = await machine.run(*command, stdin=event)

    loaded = {line.split()[-1] for line in ran.err.splitlines()}
    assert ran.code == 0
    assert "onelane.worker.guard.events" in loaded
    libraries = {"click", "requests", "msgspec", "dotenv", "platformdirs"}
    assert loaded.isdisjoint({*libraries, "subprocess", "asyncio", "onelane.worker.guard.shell"})


async def test_a_blocker_that_stops_merges_holds_even_the_owner_of_a_red(world, machine, judge):
    await world.start()
    await world.command(world.ada, "/blocker report freeze --stops all")
    assert await codes(judge, "git push", CREATE) == [3, 0]
    await machine.own("fixer")
    code, message = await judge("git push", "fixer")
    assert (code, "Merges are on hold: `freeze`" in message) == (3, True)
    assert (await machine.call("redmain status", lane="fixer"))["exit_code"] == 3
    assert (await machine.call("redmain report", lane="fixer"))["exit_code"] == 0
