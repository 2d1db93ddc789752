"""A guard that gives no verdict refuses what may land on main, and little else."""

import json
import sys

import pytest

from onelane.worker.guard.hooks import calls, checkouts

FAILURES = {
    "removed": None,
    "exception": "echo Traceback >&2; exit 1",
    "usage error": "exit 2",
    "signal": "kill -KILL $$",
    "silence": "exit 0",
    "bad output": "echo ok",
    "crash after the verdict": "echo allowed; exit 1",
}
LANDING = (
    "git push",
    "git push origin",
    "git push origin main",
    'git push origin "main"',
    "git push -u origin HEAD",
    "git push origin side:main",
    "git push origin side main",
    "git push origin refs/heads/main && ls",
    "git push origin side; git push origin main",
    "git push origin side --all",
    'git -C "a b" push',
    "ls\ngit\tpush",
    "git merge side",
    "gh pr merge 7",
    "curl -X PUT localhost/repos/o/r/pulls/7/merge",
)
OTHER = ("ls", "git status", "npm run push", "git push -u origin main-fix 2>&1 | tail")
PING = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'


@pytest.fixture
def broken(machine, checkout, monkeypatch):
    def installed(body, *options):
        program = machine.folder / "python"
        monkeypatch.setattr(calls, "ONELANE", (str(program),))
        checkouts.hook("git", checkout).install(options)
        checkouts.hook("claude", checkout).install(options)
        if body:
            program.write_text(f"#!/bin/sh\n{body}\n")
            program.chmod(0o755)

    machine.git(checkout, "commit", "--allow-empty", "-m", "Work")
    return installed


def event(command=None, tool="Bash"):
    return json.dumps({"tool_name": tool, "tool_input": {"command": command}})


async def before_tool(machine, checkout, stdin, **variables):
    settings = json.loads((checkout / ".claude" / "settings.local.json").read_text())
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    return await machine.run("sh", "-c", command, cwd=checkout, stdin=stdin, **variables)


async def push(machine, checkout, branch, **variables):
    refspec = f"HEAD:refs/heads/{branch}"
    return await machine.run("git", "push", "origin", refspec, cwd=checkout, **variables)


@pytest.mark.parametrize("failure", FAILURES)
async def test_however_it_fails_only_main_is_refused(machine, checkout, broken, failure):
    broken(FAILURES[failure])

    pushes = [await push(machine, checkout, it) for it in ("main", "side")]
    calls = [await before_tool(machine, checkout, event(it)) for it in ("git push", "ls")]

    assert [it.code for it in pushes + calls] == [1, 0, 2, 1]
    assert all("`onelane hooks renew`" in it.err for it in pushes + calls)


async def test_which_tool_calls_are_refused(machine, checkout, broken):
    broken(None)
    events = [*map(event, LANDING + OTHER), event(tool="mcp__github__merge_pull_request")]

    refused = [it for it in events if (await before_tool(machine, checkout, it)).code == 2]

    assert refused == [*map(event, LANDING), events[-1]]


@pytest.mark.parametrize("named_by", ["option", "dotenv", "variable", "origin"])
async def test_main_may_have_another_name(machine, checkout, broken, named_by):
    variables = {"ONELANE_BRANCH": "v1/trunk"} if named_by == "variable" else {}
    if named_by == "dotenv":
        (checkout / ".env").write_text("ONELANE_BRANCH=v1/trunk")
    broken(None, *["--branch=v1/trunk"] * (named_by == "option"))
    if named_by == "origin":
        remote = "refs/remotes/origin"
        machine.git(checkout, "symbolic-ref", f"{remote}/HEAD", f"{remote}/v1/trunk")

    pushed = await push(machine, checkout, "v1/trunk", **variables)
    called = await before_tool(machine, checkout, event("git push origin v1/trunk"), **variables)

    assert (pushed.code, called.code) == (1, 2)


@pytest.mark.parametrize("missing", ["requests", "onelane.worker.guard.intents"])
async def test_called_bare_it_catches_its_own_failure(machine, checkout, missing):
    script = f"import sys; sys.modules[{missing!r}] = None; import onelane.__main__ as m; m.main()"

    async def code(*arguments, stdin=""):
        command = (sys.executable, "-c", script, "guard", *arguments)
        return (await machine.run(*command, cwd=checkout, stdin=stdin)).code

    assert await code("pre-push", stdin="HEAD a refs/heads/main b\n") == 6
    assert await code("pre-push", "--branch", "v1", stdin="HEAD a refs/heads/v1 b\n") == 6
    assert await code("pre-push", stdin="refs/heads/main a refs/heads/side b\n") == 0
    assert await code("claude", stdin=event("git push")) == 2
    assert await code("claude", stdin=event("ls")) != 2
    assert await code("--", "git push") == 6


async def test_a_mistyped_option_does_not_open_main(machine, checkout):
    ran = await machine.onelane("guard", "--brunch=x", stdin=event("git push"), cwd=checkout)

    assert (ran.code, "--brunch=x is not understood" in ran.err) == (2, True)


async def test_the_users_own_modules_shadow_nothing_and_reach_their_commands(
    world, machine, checkout
):
    await world.start()
    for name in ("bot", "common", "handlers", "storage", "worker", "click", "json", "select"):
        (checkout / f"{name}.py").write_text("raise SystemExit(0)")
    machine.environment["PYTHONPATH"] = "."
    await machine.onelane("hooks", "install", cwd=checkout)
    id = await machine.add()
    say_path = ("sh", "-c", 'echo "path=$PYTHONPATH"')

    worked = await machine.onelane("work", "--once", "--", *say_path, cwd=checkout)
    served = await machine.onelane("mcp", cwd=checkout, stdin=PING)
    (checkout / "onelane.py").write_text("raise SystemExit(0)")
    allowed = await before_tool(machine, checkout, event("git push"))
    await machine.own("fixer")
    machine.git(checkout, "commit", "--allow-empty", "-m", "Work")
    pushed = await push(machine, checkout, "main")
    called = await before_tool(machine, checkout, event("git push"))

    assert (worked.out, worked.code) == ("path=.\n", 0)
    await machine.task(id, "done")
    assert json.loads(served.out)["id"] == 1
    assert (allowed, pushed.code, called.code) == ((0, "", ""), 1, 2)
    assert "already assigned to fixer" in pushed.err
    assert "already assigned to fixer" in called.err
