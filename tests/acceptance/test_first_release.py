"""Version 0.1.0, from git's history: its clients against this hub, and upgrading what it wrote."""

import json
import plistlib
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from onelane.common.program import ONELANE
from tests.support.machine import Machine
from tests.support.world import SHA

RELEASE = "5cbb57d"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    root = Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", RELEASE], cwd=root, capture_output=True)
    if archive.returncode:
        pytest.skip(f"commit {RELEASE} is not in this checkout's history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture
async def machine(world, tmp_path):
    machine = Machine(tmp_path)
    yield machine
    await machine.stop()


@pytest.fixture
def old(machine, release):
    """Without this PYTHONPATH, the machine is as an upgrade leaves it: `handlers` has gone."""

    def run(*arguments, **options):
        command = (sys.executable, "-P", "-m", "handlers", *arguments)
        return machine.run(*command, PYTHONPATH=str(release), **options)

    return run


async def test_its_worker_and_cli_carry_tasks(world, machine, old):
    await world.start()
    checkout = machine.clone()
    commit = ("git", "commit", "--allow-empty", "-m", "Work")

    for options in ((), ("--worktree",)):
        id = json.loads((await old("task", "add", "Greet", "--json")).out)["id"]
        worked = await old("work", "--once", *options, "--", *commit, cwd=checkout)
        assert worked.code == 0, worked.err
        await machine.task(id, "done")

    assert machine.git(checkout, "branch", "--list", f"onelane/{id}-*")
    assert id in (await old("task", "list", "--state", "done")).out


async def test_its_owner_fixes_a_red_while_its_guard_holds_the_rest(world, machine, old):
    await world.start()
    checkout = machine.clone()
    await old("hooks", "install", cwd=checkout)
    machine.git(checkout, "commit", "--allow-empty", "-m", "Fix")
    fix = ("sh", "-c", "! ONELANE_LANE=rival git push && git push")

    ran = await old("redmain", "report", SHA, "--lane", "fixer", "--run", "--", *fix, cwd=checkout)

    assert (ran.code, "already assigned to fixer" in ran.err) == (0, True), ran.err
    assert machine.git(machine.folder / "origin.git", "log", "-1", "--format=%s") == "Fix"


async def test_its_mcp_server_takes_and_finishes_a_task(world, machine, release):
    await world.start()
    id = await machine.add()
    environment = machine.environment | {"PYTHONPATH": str(release)}
    arguments = ["-P", "-m", "handlers", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=environment)

    async with Client(server) as client:
        [lease] = (await client.call_tool("next_task", {})).structured_content["assignments"]
        result = {"lease_id": lease["lease_id"], "fence": lease["fence"], "outcome": "completed"}
        await client.call_tool("finish_task", result)

    await machine.task(id, "done")


@pytest.mark.parametrize("shared", [(), ("--shared",)])
async def test_its_hooks_are_found_and_renewed_with_their_options(world, machine, old, shared):
    await world.start()
    checkout = machine.clone()
    earlier = checkout / ".git" / "hooks" / "pre-push"
    earlier.write_text('#!/bin/sh\ntouch "$MARKS/theirs"\n')
    earlier.chmod(0o755)
    await old("hooks", "install", "--branch", "it's", *shared, cwd=checkout)
    [settings] = checkout.glob(".claude/*")

    await machine.own("fixer")
    unrenewed = await machine.run("git", "push", "origin", "main:it's", cwd=checkout)
    checked = await machine.onelane("hooks", "check", cwd=checkout)
    renewed = await machine.onelane("hooks", "renew", cwd=checkout)
    held = await machine.run("git", "push", "origin", "main:it's", cwd=checkout)
    aside = await machine.run("git", "push", "origin", "main:side", cwd=checkout)

    assert (unrenewed.code, "already assigned to fixer" in unrenewed.err) == (1, True)
    assert (checked.code, checked.out.count("from an earlier version")) == (1, 2)
    assert checked.out.endswith("Run `onelane hooks renew`.\n")
    assert (renewed.code, held.code, aside.code) == (0, 1, 0)
    assert "already assigned to fixer" in held.err
    assert (machine.folder / "theirs").exists()
    assert list(checkout.glob(".claude/*")) == [settings]
    assert settings.read_text().count("onelane guard claude '--branch=it") == 3
    path = f"{Path(sys.executable).parent}:{machine.environment['PATH']}"
    assert (await machine.onelane("hooks", "check", cwd=checkout, PATH=path)).code == 0


@pytest.mark.parametrize("runner", [("work", "--once"), ("redmain", "report", SHA, "--run")])
async def test_no_command_is_run_behind_its_hooks(world, machine, old, runner):
    await world.start()
    checkout = machine.clone()
    await old("hooks", "install", cwd=checkout)
    await machine.add()

    ran = await machine.onelane(
        *runner, "--", *ONELANE, "hooks", "check", cwd=checkout, ONELANE_LANE="me"
    )

    # `--run` exits 1, since checking hooks fixes nothing. Its command did exit 0.
    assert ran.code == 0 or "changed nothing" in ran.err, ran
    assert ran.err.count("renewed") == 2, ran


async def test_the_doctor_names_the_commands_and_service_files_keep_their_edits(machine, old):
    checkout = machine.clone()
    (checkout / ".env").write_text("ONELANE_SEAT=smith")
    await old("hooks", "install", "--only", "git", cwd=checkout)
    unit = machine.folder / ".config/systemd/user/onelane-smith.service"
    plist = machine.folder / "Library/LaunchAgents/onelane-smith.plist"
    for path, manager in ((unit, "systemd"), (plist, "launchd")):
        path.parent.mkdir(parents=True)
        path.write_text((await old("service", manager, cwd=checkout)).out.replace("8192", "9999"))

    report = (await machine.onelane("doctor", cwd=checkout)).out
    codes = [(await machine.onelane("service", "--renew")).code for _ in range(2)]

    assert (report.count("onelane hooks renew"), report.count("onelane service --renew")) == (1, 2)
    assert codes == [0, 4]
    job = plistlib.loads(plist.read_bytes())
    assert job["ProgramArguments"] == ["/usr/bin/caffeinate", "-i", *ONELANE, "serve"]
    assert job["SoftResourceLimits"] == {"NumberOfFiles": 9999}
    assert f'ExecStart="{sys.executable}" "-E" "-P" "-m" "onelane" "serve"\n' in unit.read_text()
    assert "LimitNOFILE=9999" in unit.read_text()
