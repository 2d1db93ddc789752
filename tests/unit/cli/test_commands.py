import json
import re
import shlex
import subprocess
import sys

import pytest
import requests
from click.testing import CliRunner

from onelane.handlers.cli.main import cli
from onelane.handlers.commands.remote import BY_SPELLING

URL = "http://hub.test/v1/commands/"
OK = {"message": "Fine.", "exit_code": 0}
HELD = {"message": "Hold.", "exit_code": 3, "verdict": "held", "owner": "one"}


def run(line, **options):
    return CliRunner().invoke(cli, shlex.split(line), prog_name="onelane", **options)


def test_every_spelling_of_every_verb_is_a_command():
    for spelling in BY_SPELLING:
        ran = run(f"{spelling} --help")
        assert (ran.exit_code, ran.stdout.startswith(f"Usage: onelane {spelling} ")) == (0, True)


@pytest.mark.parametrize(("group", "first"), [("", "up"), ("task", "add"), ("redmain", "status")])
def test_help_leads_with_a_few_commands_that_exist(group, first):
    leading = run(f"{group} --help").stdout.split("Start here:")[1].split("Other commands:")[0]
    names = re.findall(r"^  (\S+(?: \S+)?)  ", leading, re.MULTILINE)
    assert names[0] == first
    assert len(names) < 10
    assert [name for name in names if run(f"{group} {name} --help").exit_code] == []


@pytest.mark.parametrize(
    ("line", "path", "sent"),
    [
        ("redmain", "redmain/status", {"lane": "me"}),
        ("redmain --lane you", "redmain/status", {"lane": "you"}),
        ("--json redmain report", "redmain/report", {"lane": "me", "wait": True}),
        ("redmain report --no-wait", "redmain/report", {"lane": "me", "wait": False}),
        ("allocate --dry-run", "allocate", {"dry_run": True}),
        ("allocate project pause web", "project/pause", {"name": "web"}),
        (
            "task add Fix it --needs a --needs b,c --priority -1 --body -",
            "task/add",
            {"title": "Fix it", "needs": "a,b,c", "priority": "-1", "body": "piped"},
        ),
        ("task hold a b", "task/hold", {"ids": "a,b"}),
        ("agent join other", "agent/join", {"agent": "other"}),
        ("agent heartbeat --no-healthy", "agent/heartbeat", {"agent": "me", "healthy": False}),
        ("agent fetch --wait 5", "agent/fetch", {"agent": "me", "wait": 5}),
    ],
)
def test_a_command_line_becomes_its_verbs_arguments(hub, line, path, sent):
    hub.post(URL + path, json=OK)

    assert run(line, input="piped", env={"ONELANE_LANE": "me"}).exit_code == 0
    assert json.loads(hub.calls[0].request.body) == sent


@pytest.mark.parametrize(
    ("status", "code", "exit_code"),
    [(400, "invalid", 2), (401, "unauthorized", 1), (404, "not_found", 1), (409, "stale", 5)],
)
def test_a_refusal_has_its_exit_code_in_words_and_in_json(hub, status, code, exit_code):
    error = {"code": code, "message": "No."}
    hub.post(URL + "task/done", status=status, json={"error": error})
    in_words, in_json = run("task done abc"), run("task done abc --json")

    assert (in_words.exit_code, in_words.stdout, in_words.stderr) == (exit_code, "", "Error: No.\n")
    assert (in_json.exit_code, json.loads(in_json.stdout)["error"]) == (exit_code, error)


@pytest.mark.parametrize("line", ["task ad", "task show", "redmain --colour", "task import a.xlsx"])
def test_a_usage_error_is_json_when_json_was_asked_for(hub, line):
    ran = run(f"{line} --json")

    assert (ran.exit_code, json.loads(ran.stdout)["error"]["code"]) == (2, "usage")


@pytest.mark.parametrize("line", ["task list", "redmain", "work -- true", "mcp"])
def test_an_unreadable_dotenv_is_explained(tmp_path, line):
    (tmp_path / ".env").write_text("ONELANE_LANE=me", "utf-16")
    ran = run(line)

    assert (ran.exit_code, "Save it as UTF-8" in ran.stderr) == (6, True)


def test_a_worker_with_nowhere_to_write_says_so(hub, tmp_path):
    (tmp_path / "data").touch()
    ran = run("work -- true")

    assert (ran.exit_code, "Set XDG_DATA_HOME" in ran.stderr) == (1, True)


def test_a_listing_is_a_table_whose_text_cannot_drive_the_terminal(hub):
    table = {"columns": ["Task", "State"], "rows": [["a\x1b]0;x\x07", "open"], ["b", "done"]]}
    hub.post(URL + "task/list", json=OK | {"table": table})

    assert run("task list").stdout.splitlines() == [
        "Fine.",
        "Task     State",
        "a�]0;x�  open",
        "b        done",
    ]


def test_a_wait_rides_out_a_restart_of_the_hub(hub):
    hub.post(URL + "redmain/wait", json=HELD)
    for _ in range(4):
        hub.post(URL + "redmain/wait", body=requests.ConnectionError())
    hub.post(URL + "redmain/wait", json=OK | {"verdict": "green", "owner": None})

    assert run("redmain wait").exit_code == 0


def test_a_wait_that_times_out_in_an_outage_could_not_check(hub):
    hub.post(URL + "redmain/wait", json=HELD)
    hub.post(URL + "redmain/wait", body=requests.ConnectionError())

    assert run("redmain wait --timeout 0.2").exit_code == 6


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("redm", ["redmain"]),
        ("task wh", ["why", "why-unclaimed"]),
        ("task list --state d", ["done"]),
    ],
)
def test_the_shell_completes_commands_and_choices(typed, offered):
    words = {"COMP_WORDS": f"onelane {typed}", "COMP_CWORD": str(len(typed.split()))}
    ran = run("", env={"_ONELANE_COMPLETE": "bash_complete", **words})

    assert ran.stdout.split() == [f"plain,{word}" for word in offered]
    assert "_ONELANE_COMPLETE" in run("completion zsh").stdout


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("onelane.worker.client.endpoint", {"click", "requests", "msgspec", "tempfile"}),
        (
            "onelane.handlers.cli.main",
            {"aiohttp", "asyncio", "pydantic", "requests", "rich", "structlog"}
            | {"onelane.handlers.cli.hosting"},
        ),
        (
            "onelane.handlers.cli.token_store, onelane.handlers.commands.access.token_list",
            {"aiohttp", "onelane.bot.scheduling.state", "onelane.bot.ownership.upkeep"},
        ),
    ],
)
def test_starting_up_imports_nothing_heavy(module, heavy):
    script = f"import sys, {module}; print(*sys.modules)"

    assert heavy.isdisjoint(
        subprocess.check_output([sys.executable, "-c", script]).decode().split()
    )
