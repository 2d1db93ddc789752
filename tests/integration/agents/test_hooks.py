import json

import pytest
from click.testing import CliRunner

from onelane.handlers.cli.main import cli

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


def test_a_hooks_folder_that_others_share_is_left_alone(machine, checkout):
    machine.git(checkout, "config", "core.hooksPath", str(machine.folder / "shared"))

    assert "Add `onelane guard pre-push`" in hooks("install").output
    assert not (machine.folder / "shared").exists()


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
