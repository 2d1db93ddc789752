"""Sessions that a person starts, in a checkout with the guard installed."""

import json
import re
import shlex
import shutil

import pytest

from onelane.common.program import ONELANE
from onelane.sandbox.model import Say, Shell, ToolUse
from onelane.worker.client import endpoint
from onelane.worker.guard.hooks import calls, checkouts, codex_trust, runs
from tests.support.machine import Machine
from tests.support.world import SHA

# These tests are about hooks, so each agent's own permissions are out of the way.
HEADLESS = {
    "claude": ("claude", "-p", "--allowedTools=Bash,mcp__onelane"),
    "codex": ("codex", "exec", "--sandbox=danger-full-access"),
    "gemini": ("gemini", "--approval-mode=yolo", "--skip-trust"),
    "opencode": ("opencode", "run"),
}


@pytest.fixture
async def machine(world, tmp_path, environment):
    await world.start()
    machine = Machine(tmp_path)
    machine.environment |= environment
    machine.environment["npm_config_offline"] = "true"  # opencode installs before any plugin runs
    shutil.copy(tmp_path / ".gitconfig", environment["HOME"])
    return machine


@pytest.fixture
def checkout(machine):
    checkout = machine.clone()
    machine.git(checkout, "commit", "--allow-empty", "-m", "Work")
    return checkout


async def session(machine, checkout, agent, *arguments, **variables):
    command = (*HEADLESS[agent], *arguments)
    ran = await machine.run(*command, cwd=checkout, stdin="Go.", PWD=str(checkout), **variables)
    assert ran.code == 0, ran


def on_main(machine):
    return machine.git(machine.folder / "origin.git", "log", "-1", "--format=%s", "main")


def trust_in_codex(machine, checkout):
    """What its /hooks screen records."""
    file = checkout / ".codex/hooks.json"
    lines = [f'[projects."{checkout}"]', 'trust_level = "trusted"']
    for event, [group] in json.loads(file.read_text())["hooks"].items():
        lines.append(f'[hooks.state."{codex_trust.key(str(file), event, 0)}"]')
        lines.append(f'trusted_hash = "{codex_trust.fingerprint(event, group)}"')
    with (machine.folder / "home/.codex/config.toml").open("a") as settings:
        settings.write("\n".join(["", *lines, ""]))


def add_the_mcp_server(machine, checkout):
    server = {"command": "onelane", "args": ["mcp"]}
    home = machine.folder / "home"
    for file, entry in (
        (home / ".claude.json", {"mcpServers": {"onelane": server | {"alwaysLoad": True}}}),
        (home / ".gemini/settings.json", {"mcpServers": {"onelane": server}}),
        (
            checkout / "opencode.json",
            {"mcp": {"onelane": {"type": "local", "command": ["onelane", "mcp"]}}},
        ),
    ):
        file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | entry))
    with (home / ".codex/config.toml").open("a") as settings:
        settings.write(
            '\n[mcp_servers.onelane]\ncommand = "onelane"\nargs = ["mcp"]\nrequired = true\n'
            'default_tools_approval_mode = "approve"\nenv_vars = ["XDG_DATA_HOME"]\n'
        )


async def test_a_session_is_one_lane_and_the_next_is_held(machine, checkout, model, agent):
    await machine.onelane("hooks", "install", cwd=checkout)
    trust_in_codex(machine, checkout)
    add_the_mcp_server(machine, checkout)
    model.script(
        ToolUse("report_blocker", {"sha": SHA}),
        Shell(f"{shlex.join(ONELANE)} redmain pr 41"),
        Shell("git status -s && git push"),
        Say("Fixed."),
    )
    await session(machine, checkout, agent)
    ruling, told = await machine.call("redmain status"), model.requests[-1]

    assert re.fullmatch(rf"{agent}-\w{{12}}", ruling["owner"] or ""), told.said_by("tool")
    assert f"you are the lane {ruling['owner']}" in json.dumps(told.body)
    assert (ruling["pr"], on_main(machine)) == (41, "Work"), told.said_by("tool")

    machine.git(checkout, "commit", "--allow-empty", "-m", "More")
    pushes = ("git push --no-verify", "git status -s && git push", "git push origin HEAD:side")
    model.script(*map(Shell, pushes), Say("Held."))
    await session(machine, checkout, agent)

    assert model.requests[-1].said_by("tool").count("Onelane refused a push to main") == 2
    assert on_main(machine) == "Work"
    assert machine.git(machine.folder / "origin.git", "branch", "--list", "side")


async def test_a_guard_that_is_gone_refuses_in_a_sentence(machine, checkout, model, monkeypatch):
    monkeypatch.setattr(calls, "ONELANE", ("/uninstalled",))
    checkouts.hook("claude", checkout).install([])
    model.script(Shell("git push"), Shell("git status"), Say("Held."))
    await session(machine, checkout, "claude")
    heard = model.requests[-1].said_by("tool")
    assert all(words in heard for words in ("its guard did not run", "On branch main"))
    assert ("$verdict" in heard, on_main(machine)) == (False, "Start")


async def test_codex_is_called_guarded_only_when_it_runs_the_hooks(machine, checkout, model):
    await machine.onelane("hooks", "install", cwd=checkout)
    seen = []
    for prepare in (lambda *_: None, trust_in_codex):
        prepare(machine, checkout)
        await session(machine, checkout, "codex")
        report = (await machine.onelane("doctor", cwd=checkout)).out
        is_briefed = "you are the lane" in json.dumps(model.requests[-1].body)
        seen.append(
            (is_briefed, "Codex: installed, signed in by OPENAI_API_KEY, guarded" in report)
        )

    assert seen == [(False, False), (True, True)]


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
async def test_a_run_is_guarded_with_nothing_installed(machine, checkout, model, agent):
    await machine.own("fixer")
    (scratch := machine.folder / "scratch").mkdir()
    url, token = endpoint.find()
    given = machine.environment | {"ONELANE_LANE": "w", "ONELANE_URL": url, "ONELANE_TOKEN": token}
    arguments, variables = runs.guarded(agent, scratch, given)
    model.script(Shell("git status -s && git push"), ToolUse("check_blocker"), Say("Held."))

    await session(machine, checkout, agent, *arguments, **variables)

    heard = model.requests[-1].said_by("tool")
    assert "Onelane refused a push to main" in heard
    assert "$verdict" not in heard
    assert re.search(r'verdict\\?": ?\\?"held', heard), heard
    assert (on_main(machine), machine.git(checkout, "status", "--porcelain")) == ("Start", "")
