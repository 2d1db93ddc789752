import json
import os
import shutil
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from onelane.handlers.cli.main import cli
from onelane.handlers.doctor import agents
from onelane.handlers.doctor.report import Diagnoses
from onelane.worker.guard import events, options
from onelane.worker.guard.hooks import calls, jsonc
from onelane.worker.runner.hooks import CheckoutGuard

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}


def hooks(*arguments):
    return CliRunner().invoke(cli, ["hooks", *arguments])


def settings_in(checkout, content):
    path = checkout / ".claude" / "settings.local.json"
    path.parent.mkdir()
    path.write_bytes(content)
    return path


def their_pre_push(checkout):
    path = checkout / ".git" / "hooks" / "pre-push"
    path.parent.mkdir(exist_ok=True)
    path.write_text('#!/bin/sh\n{ echo "$1"; cat; } > "$MARKS/theirs"\n')
    path.chmod(0o755)
    return path


def test_installing_twice_merges_once_and_removing_restores_every_byte(machine, checkout):
    theirs = {"model": "é", "hooks": {"PreToolUse": [THEIRS]}}
    original = json.dumps(theirs, indent="\t").replace("\n", "\r\n").encode("utf-8-sig")
    settings, pre_push = settings_in(checkout, original), their_pre_push(checkout)
    script = pre_push.read_bytes()

    assert [hooks("install").exit_code, hooks("install").exit_code] == [0, 0]

    merged = json.loads(settings.read_bytes())
    first, ours = merged["hooks"]["PreToolUse"]
    assert (merged["model"], first) == ("é", THEIRS)
    assert " guard claude " in ours["hooks"][0]["command"]
    assert machine.git(checkout, "status", "--porcelain") == ""
    assert hooks("remove").exit_code == 0
    assert machine.git(checkout, "status", "--porcelain") == "?? .claude/"
    assert (settings.read_bytes(), pre_push.read_bytes()) == (original, script)
    assert hooks("remove").exit_code == 4


def test_removing_keeps_edits_made_since_the_install(checkout):
    settings = settings_in(checkout, b"{}")
    hooks("install")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model": "new"}))

    hooks("remove")

    assert json.loads(settings.read_text()) == {"model": "new"}


def test_removing_leaves_nothing_where_there_was_nothing(checkout):
    before = set(checkout.rglob("*"))

    hooks("install", "--shared")
    assert (
        '"PYTHONPATH= onelane guard claude"' in (checkout / ".claude" / "settings.json").read_text()
    )
    hooks("remove")

    assert set(checkout.rglob("*")) == before


@pytest.mark.parametrize("content", [b'{"a": 1,}', b"[]", b'{"hooks": {"PreToolUse": {}}}'])
def test_settings_that_cannot_be_read_stop_the_whole_install(checkout, content):
    settings = settings_in(checkout, content)

    result = hooks("install")

    assert (result.exit_code, settings.read_bytes()) == (1, content)
    assert "Mend it first" in result.output
    assert not (checkout / ".git" / "hooks" / "pre-push").exists()


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def files(folder):
    return {it: it.read_bytes() for it in folder.rglob("*") if it.is_file()}


@pytest.fixture
def stand_in(machine, checkout, monkeypatch):
    """A guard that notes each call, and is much quicker than the real one."""
    script(program := machine.folder / "python", 'echo guard >> "$MARKS/ran"; echo allowed')
    monkeypatch.setattr(calls, "ONELANE", (str(program),))

    def hooks_run_by_a_push(folder):
        (machine.folder / "ran").write_text("")
        machine.git(folder, "commit", "--allow-empty", "-m", "Work")
        machine.git(folder, "push", "-f", "origin", "HEAD:side")
        return (machine.folder / "ran").read_text().split()

    return hooks_run_by_a_push


@pytest.mark.parametrize("where", [".git/hooks", ".githooks", "../shared"])
def test_a_hook_keeps_its_name_and_its_neighbours(machine, checkout, stand_in, where):
    theirs = checkout / where
    script(theirs / "dispatch", '"$(dirname "$0")/$(basename "$0").d/one"')
    for name in ("pre-commit", "pre-push"):
        (theirs / name).symlink_to("dispatch")
        script(theirs / f"{name}.d/one", f'echo {name} >> "$MARKS/ran"')
    if where != ".git/hooks":
        machine.git(checkout, "config", "core.hooksPath", where)
    before = files(theirs), (checkout / ".git/config").read_text()

    assert [hooks(it, "--only=git").exit_code for it in ("install", "renew")] == [0, 0]
    assert stand_in(checkout) == ["pre-commit", "guard", "pre-push"]
    hooks("remove")
    assert stand_in(checkout) == ["pre-commit", "pre-push"]
    assert (files(theirs), (checkout / ".git/config").read_text()) == before


def test_worktrees_are_guarded_where_a_managers_folder_is_missing(machine, checkout, stand_in):
    (checkout / ".husky").mkdir()
    hooks("install", "--only=git")
    script(checkout / ".husky/_/pre-push", 'echo husky >> "$MARKS/ran"')
    machine.git(checkout, "config", "core.hooksPath", ".husky/_")
    machine.git(checkout, "worktree", "add", "../wt")

    assert stand_in(checkout) == ["guard", "husky"]
    assert stand_in(machine.folder / "wt") == ["guard"]


def test_pre_commits_hook_stays_and_is_given_the_guard_to_run(checkout, stand_in):
    theirs = checkout / ".git/hooks/pre-push"
    script(theirs, '# File generated by pre-commit\n"$0.legacy" && echo theirs >> "$MARKS/ran"')
    before = theirs.read_text()

    hooks("install", "--only=git")

    assert (stand_in(checkout), theirs.read_text()) == (["guard", "theirs"], before)


def test_the_guard_comes_back_after_lefthook_replaces_it(checkout, stand_in):
    (checkout / "lefthook.yml").touch()
    hooks("install", "--only=git")
    (hook := checkout / ".git/hooks/pre-push").rename(hook.with_suffix(".old"))
    script(hook, 'echo theirs >> "$MARKS/ran" # call_lefthook')
    assert "does not call the guard" in hooks("check").output

    stand_in(checkout)

    assert "guard pre-push" in hook.read_text()
    assert "call_lefthook" in (checkout / ".git/hooks.before-onelane/pre-push").read_text()


@pytest.mark.parametrize("manager", ["husky", "lefthook"])
@pytest.mark.parametrize("event", ["SessionStart", "PostToolUse", None])
def test_a_session_or_a_run_restores_a_displaced_guard(machine, checkout, stand_in, manager, event):
    hooks("install", "--only=git")
    if manager == "husky":
        machine.git(checkout, "config", "core.hooksPath", ".husky/_")
        theirs = checkout / ".husky/_/pre-push"
    else:
        (theirs := checkout / ".git/hooks/pre-push").rename(theirs.with_suffix(".old"))
    script(theirs, f'echo theirs >> "$MARKS/ran" # call_{manager}')
    assert stand_in(checkout) == ["theirs"]

    if event:
        said = {"hook_event_name": event, "tool_input": {"command": "npm install"}}
        events.answer(options.read(["claude"]), json.dumps(said).encode())
    else:
        CheckoutGuard().restore()

    assert stand_in(checkout) == ["guard", "theirs"]


def test_comments_and_layout_outlast_an_install_an_edit_and_a_removal(checkout):
    theirs = (
        '{ // mine\n\t"url": "http://a/*b*/", /* too */\n\t"hooks": {\n'
        '\t\t"BeforeTool": [\n\t\t\t{"hooks": [{"command": "lint"}]} // why\n\t\t]\n\t}\n}\n'
    )
    (path := checkout / ".gemini/settings.json").parent.mkdir()
    path.write_text(theirs)

    hooks("install", "--only=gemini")
    once = path.read_text()
    hooks("renew")
    assert path.read_text() == once
    assert len(jsonc.loads(once)["hooks"]["BeforeTool"]) == 2
    path.write_text(once.replace("mine", "edited"))
    hooks("remove")

    assert path.read_text() == theirs.replace("mine", "edited")


async def test_geminis_own_settings_guard_each_repository_apart(machine, checkout, monkeypatch):
    (path := machine.folder / ".gemini/settings.json").parent.mkdir()
    path.write_text('{"theme": "x"}')
    other = machine.clone("other")
    machine.git(checkout, "worktree", "add", "../wt")
    for folder, action in ((other, "install"), (checkout, "install"), (other, "remove")):
        monkeypatch.chdir(folder)
        assert hooks(action, "--only=gemini").exit_code == 0
    [group] = json.loads(path.read_text())["hooks"]["BeforeTool"]
    push = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git push origin main"}})

    ran = [
        await machine.run("sh", "-c", group["hooks"][0]["command"], stdin=push, cwd=it)
        for it in (machine.folder / "wt", other)
    ]

    assert [it.code for it in ran] == [2, 0]


def test_the_doctor_says_who_is_installed_signed_in_and_guarded(machine, checkout):
    programs = machine.folder / "bin"
    for name in ("claude", "codex", "gemini", "socat"):
        script(programs / name, "exit 1")
    script(programs / "bwrap", "echo works")
    (programs / "git").symlink_to(shutil.which("git"))
    (machine.folder / ".codex").mkdir()
    (machine.folder / ".codex/auth.json").write_text("{}")
    variables = {"PATH": str(programs), "HOME": str(machine.folder), "ANTHROPIC_API_KEY": "x"}

    with patch.dict(os.environ, variables, clear=True):
        told = hooks("install", "--only=claude", "--only=codex").output
        agents.check(found := Diagnoses())

    assert "trust Onelane's hooks" in told
    assert [(it.subject, it.detail) for it in found] == [
        ("Claude Code", "installed, signed in by ANTHROPIC_API_KEY, guarded"),
        ("Codex", "installed, signed in, not guarded here"),
        ("Gemini CLI", "installed, no sign-in found, not guarded here, no working sandbox"),
    ]


async def test_main_is_guarded_under_the_name_that_it_has_now(world, machine, checkout):
    await world.start()
    await machine.own("fixer")
    hooks("install", "--only=git")
    machine.git(machine.folder / "origin.git", "branch", "-m", "main", "trunk")
    machine.git(checkout, "commit", "--allow-empty", "-m", "Work")

    refused = await machine.run("git", "push", "origin", "HEAD:trunk", cwd=checkout)
    elsewhere = await machine.run("git", "push", "../seed", "HEAD:trunk", cwd=checkout)

    assert ("refused a push to trunk" in refused.err, elsewhere.code) == (True, 0)


async def test_git_is_refused_main_and_still_runs_the_earlier_hook(world, machine, checkout):
    await world.start()
    their_pre_push(checkout)
    (checkout / "handlers").mkdir()  # a namesake of ours, which the hook must not run
    (checkout / "handlers" / "__init__.py").write_text("raise SystemExit(0)")
    assert hooks("check").exit_code == 1
    hooks("install")
    machine.git(checkout, "commit", "--allow-empty", "-m", "Work")
    await machine.own("fixer")

    refused = await machine.run("git", "push", cwd=checkout)
    aside = await machine.run("git", "push", "origin", "main:side", cwd=checkout)
    seen = (machine.folder / "theirs").read_text().split()
    fix = await machine.run("git", "push", cwd=checkout, ONELANE_LANE="fixer")

    assert (refused.code, aside.code, fix.code) == (1, 0, 0)
    assert "already assigned to fixer" in refused.err
    assert (seen[0], seen[3]) == ("origin", "refs/heads/side")
    assert (await machine.onelane("hooks", "check", cwd=checkout / ".claude")).code == 0
