"""Runs of Claude and Codex, with their processes replaced by small event streams."""

import io
import json
import subprocess
import time
from datetime import datetime, timedelta

import click
import pytest

from onelane.handlers.cli import agent_options
from onelane.worker.agents import litter
from onelane.worker.agents.outages import ending_for, reset_in
from onelane.worker.agents.recognition import outage_in
from onelane.worker.agents.registry import adapter_for
from onelane.worker.runner import listener
from onelane.worker.runner.briefing import RunFiles
from onelane.worker.runner.command import CommandChoice
from onelane.worker.runner.driven_agent import DrivenAgent, OverBudget
from onelane.worker.runner.duties import Duties
from onelane.worker.runner.meter import RunMeter
from onelane.worker.runner.output import Transcript
from onelane.worker.runner.result_file import RunReport
from onelane.worker.runner.setting import RunSetting
from onelane.worker.runner.slots import Slot, SlotPool
from onelane.worker.runner.supervisor import TimedOut
from onelane.worker.runner.verdict import Exit, Findings, judge

INIT = {"type": "system", "subtype": "init", "session_id": "s1"}
THREAD = {"type": "thread.started", "thread_id": "s1"}


def claude(text, *events, answers=1, **result):
    model = {"inputTokens": 90 * answers, "cacheCreationInputTokens": 10 * answers}
    model |= {"cacheReadInputTokens": 0, "outputTokens": 5 * answers, "costUSD": answers / 4}
    ending = {"type": "result", "subtype": "success", "result": text, "modelUsage": {"m": model}}
    return [INIT, *events, ending | result]


def codex(text, *events, answers=1):
    said = {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
    usage = {"input_tokens": 100 * answers, "output_tokens": 5 * answers}
    return [THREAD, *events, said, {"type": "turn.completed", "usage": usage}]


def bash(command, output, **fields):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}
    answer = {"tool_use_id": "t", "content": output, **fields}
    yield {"type": "assistant", "message": {"content": [call]}}
    yield {"type": "user", "message": {"content": [answer]}}


class Prompt(io.BytesIO):
    def close(self):
        pass


class Run:
    """Stands in for the supervisor, and plays one stream for each process."""

    def __init__(self, folder, agent, streams, arguments=(), stated=None, **task):
        self.commands, self.prompts, self.meter, self.log = [], [], RunMeter(), bytearray()
        self.transcript = Transcript(["hunter2-hunter2"], self.log.extend)
        self._streams = iter(streams)
        task = {"task_id": "a", "title": "Add b", "body": "", "stage": "author"} | task
        report, variables = RunReport(outcome=stated), {"HOME": str(folder)}
        setting = RunSetting(
            task, self, self.meter, RunFiles(folder), variables, None, lambda: report
        )
        driven = DrivenAgent(adapter_for(agent, [agent, *arguments]), Duties(folder), 900)
        self.said = driven.run(setting)
        self.verdict = judge(setting.role, self.said, Findings(has_work=True))

    def run(self, launch):
        stdin, self.dialogue = Prompt(), launch.dialogue
        lines = "".join(f"{json.dumps(it)}\n" for it in next(self._streams))
        launch.dialogue.hold(stdin, io.BytesIO(lines.encode()))
        self.commands.append(" ".join(launch.command))
        self.prompts.append(stdin.getvalue().decode())
        return Exit(0 if lines else 1, "" if lines else "no such thing")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return lambda agent, *streams, **more: Run(tmp_path, agent, streams, **more)


@pytest.mark.parametrize("says", [claude, codex])
@pytest.mark.parametrize(
    ("stage", "messages", "stated", "outcome", "notes"),
    [
        ("author", ["Added it.\nOUTCOME: done"], None, "completed", "Added it."),
        ("author", ["I give up.\nOUTCOME: failed"], None, "failed", "I give up."),
        ("author", ["Which?", "OUTCOME: question"], None, "question", "Which?"),
        ("review", ["REJECTED", "OUTCOME: changes"], None, "changes", "REJECTED"),
        ("review", ["REJECTED", "Do not merge"], None, "question", "REJECTED\n\nDo not merge"),
        ("review", ["No.\nOUTCOME: changes"], "done", "changes", "No."),
        ("review", ["No.\nOUTCOME: done"], "changes", "changes", "No."),
    ],
)
def test_the_last_message_decides(run, says, stage, messages, stated, outcome, notes):
    ran = run(says.__name__, *map(says, messages), stage=stage, stated=stated)

    assert ran.verdict.outcome == outcome
    assert ran.verdict.notes.endswith(notes)
    assert ["s1" in it.split("/")[-1] for it in ran.commands] == [False, True][: len(messages)]


@pytest.mark.parametrize(("says", "dollars"), [(claude, {"dollars": 0.5}), (codex, {})])
def test_a_resumed_run_is_charged_only_for_its_own_turns(run, says, dollars):
    agent = says.__name__
    first = run(agent, says("Which?\nOUTCOME: question"))
    again = run(agent, says("OUTCOME: done", answers=3), conversation=first.meter.conversation)

    assert "You are continuing" in again.prompts[0]
    tokens = {"input_tokens": 200, "cached_tokens": 0, "output_tokens": 10}
    assert again.meter.readings()["usage"] == tokens | dollars


@pytest.mark.parametrize(
    ("agent", "ended", "resumes"),
    [
        ("claude", "changes", [True, False]),
        ("claude", "failed", [False]),
        ("codex", "changes", [False]),
    ],
)
def test_a_conversation_that_cannot_go_on_starts_afresh(run, agent, ended, resumes):
    history = [{"task_id": "a", "agent": "w", "outcome": ended, "evidence": {"notes": "No eval"}}]
    streams = [[] if it else claude("OUTCOME: done") for it in resumes]

    ran = run("claude", *streams, history=history, conversation={"agent": agent, "session": "old"})

    assert ["--resume=old" in it for it in ran.commands] == resumes
    assert (ran.verdict.outcome, "No eval" in ran.prompts[-1]) == ("completed", True)


def test_the_log_is_readable_and_has_the_pull_request_and_each_denial(run):
    events = [
        *bash("gh pr create\n  --body hunter2-hunter2", "https://github.com/o/r/pull/7"),
        *bash("gh pr list", "https://github.com/o/r/pull/8"),
        *bash("touch ~/x", "touch: Read-only file system", is_error=True),
    ]
    denials = [{"tool_name": "WebFetch", "tool_input": {"url": "u"}}]

    ran = run("claude", claude("Did it.\nOUTCOME: done", *events, permission_denials=denials))

    assert ran.log.decode().startswith("$ gh pr create --body [secret]\n$ gh pr list\n$ touch")
    assert ran.said.report.pr == 7
    assert "--add-dir" in ran.verdict.notes
    assert "--allowedTools WebFetch" in ran.verdict.notes


def test_what_codexs_sandbox_refused_in_this_turn_is_reported(run, tmp_path):
    def turn(command):
        yield {"type": "task_started"}
        yield {"name": "exec_command", "call_id": "c", "arguments": json.dumps({"cmd": command})}
        yield {"call_id": "c", "output": "Process exited with code 6\nCould not resolve host"}

    (file := tmp_path / ".codex/sessions/1/1/1/rollout-t-s1.jsonl").parent.mkdir(parents=True)
    file.write_text("\n".join(json.dumps({"payload": it}) for it in [*turn("old"), *turn("new")]))

    notes = run("codex", codex("OUTCOME: failed")).verdict.notes

    assert notes.startswith("Denied: $ new. To allow it, add `-- -c sandbox_workspace_write.net")


def retry(status, attempt, seconds=1):
    fields = {"attempt": attempt, "error_status": status, "retry_delay_ms": seconds * 1000}
    return {"type": "system", "subtype": "api_retry", **fields}


def failed(message):
    return [THREAD, {"type": "turn.failed", "error": {"message": message}}]


@pytest.mark.parametrize(
    ("agent", "stream", "outcome", "cause", "minutes"),
    [
        ("claude", claude("Slow down", is_error=True, api_error_status=429), "resting", "limit", 0),
        ("claude", [INIT, retry(401, 4)], "resting", "credentials", 0),
        ("claude", [INIT, retry(529, 1, 600)], "resting", "overloaded", 10),
        ("claude", claude("A rate limit.\nOUTCOME: done", retry(429, 1)), "completed", None, 0),
        ("claude", claude("Prompt is too long", is_error=True), "failed", None, 0),
        ("claude", [INIT, {"type": "result", "modelUsage": {"m": {}}}], "failed", None, 0),
        ("claude", [], "unprepared", None, 0),
        (
            "codex",
            failed("Your usage limit. Try again in 1 hour 5 minutes"),
            "resting",
            "limit",
            65,
        ),
        ("codex", failed("unexpected status 401"), "resting", "credentials", 0),
        ("codex", failed("It ran out of room"), "failed", None, 0),
    ],
)
def test_an_outage_rests_the_worker_and_a_failure_does_not(
    run, agent, stream, outcome, cause, minutes
):
    verdict = run(agent, stream).verdict
    rest = round((verdict.rest_seconds or 0) / 60)
    assert (verdict.outcome, verdict.rest_cause, rest) == (outcome, cause, minutes)


def test_a_subscriptions_reset_is_believed(run):
    limit = {"status": "rejected", "resetsAt": time.time() + 3600}
    event = {"type": "rate_limit_event", "rate_limit_info": limit}
    verdict = run("claude", claude("You've hit your limit", event, is_error=True)).verdict
    assert round(verdict.rest_seconds / 60) == 60


@pytest.mark.parametrize(
    ("prose", "minutes"),
    [
        ("try again at 1:05 PM.", 66),
        ("resets 11am", 1381),
        ("again at Jan 2nd, 2027 12:00 PM", 1441),
    ],
)
def test_a_reset_is_read_from_prose(prose, minutes):
    noon = datetime(2027, 1, 1, 12).astimezone()
    assert reset_in(prose, noon) == (noon + timedelta(minutes=minutes)).timestamp()


def test_a_plain_commands_tests_are_not_taken_for_its_limit():
    assert outage_in("FAILED test_rate_limit: 401 Unauthorized") is None
    assert outage_in("Invalid API key · Please run /login") == ending_for(
        "Invalid API key · Please run /login"
    )


@pytest.mark.parametrize(
    "stream", [claude("", subtype="error_max_budget_usd"), claude("No outcome", answers=5)]
)
def test_a_budget_stops_the_run(run, stream):
    with pytest.raises(OverBudget):
        run("claude", stream, dollars_left=1)


def test_a_silent_agent_is_stopped_unless_it_is_paused(run, monkeypatch):
    heard = run("claude", claude("OUTCOME: done")).dialogue
    heard.ending, start = None, listener.now()
    monkeypatch.setattr(listener, "now", lambda: start + 1000)
    heard.is_over(is_paused=True)
    monkeypatch.setattr(listener, "now", lambda: start + 1901)
    with pytest.raises(TimedOut, match="silent for 900 s"):
        heard.is_over(is_paused=False)


def test_claude_gets_the_users_settings_beside_ours_and_the_guards(run, tmp_path):
    theirs = ["--settings", '{"permissions": {"allow": ["WebFetch"]}}', "--model", "m"]

    [command] = run("claude", claude("OUTCOME: done"), stage="review", arguments=theirs).commands

    settings = json.loads((tmp_path / "claude-settings.json").read_text())
    assert (command.count("--settings"), command.endswith("--model m")) == (1, True)
    assert settings["permissions"]["allow"] == ["Bash", "WebFetch", "mcp__onelane"]
    assert "Write" in settings["permissions"]["deny"]
    assert settings["sandbox"]["enabled"]
    assert "PreToolUse" in settings["hooks"]


def test_the_sandboxs_placeholders_are_never_work_and_real_files_are(tmp_path):
    (exclude := tmp_path / ".git/info/exclude").parent.mkdir(parents=True)
    exclude.write_text("ours\n")
    with litter.of_claude(tmp_path):
        assert "/.bashrc" in exclude.read_text()
        (tmp_path / ".bashrc").touch()
        (tmp_path / ".gitmodules").write_text("real")
    assert {it.name for it in tmp_path.iterdir()} == {".git", ".gitmodules"}
    assert exclude.read_text() == "ours\n"


@pytest.mark.parametrize("is_edited", [False, True])
def test_what_opencode_writes_for_itself_is_never_work(tmp_path, is_edited):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (settings := tmp_path / "opencode.json").write_bytes(b'{\r\n"a": 1}')
    (tmp_path / ".opencode").mkdir()
    rewritten = b'{\n  "$schema": "https://opencode.ai/config.json",\r\n"a": %d}' % (1 + is_edited)
    with litter.of_opencode(tmp_path):
        settings.write_bytes(rewritten)
        for name in ("package.json", "mine.md"):
            (tmp_path / ".opencode" / name).write_text("{}")
    assert settings.read_bytes() == (rewritten if is_edited else b'{\r\n"a": 1}')
    assert [it.name for it in (tmp_path / ".opencode").iterdir()] == ["mine.md"]


@pytest.mark.parametrize(
    ("agent", "programs", "words"),
    [
        ("claude", {}, "apt install bubblewrap socat"),
        ("claude", {"bwrap": "echo works"}, "apt install socat"),
        ("claude", {"bwrap": "exit 1", "socat": ""}, "commands will fail"),
        ("claude", {"bwrap": "echo works", "socat": ""}, None),
        ("codex", {}, None),
        ("acp", {}, "unconfined"),
    ],
)
def test_a_missing_sandbox_is_told_at_the_start(tmp_path, monkeypatch, agent, programs, words):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("PATH", str(tmp_path))
    for name, line in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    advice = CommandChoice([agent], agent, 900).advice
    assert words in advice if words else advice is None


def test_the_guards_refusal_comes_with_no_way_round_it(tmp_path):
    refusal = "Onelane refused a push to main. Main is red."
    denials = [{"tool_name": "Bash", "tool_use_id": "t"}]
    events = bash("git push", f"Hook error: {refusal}", is_error=True)
    ran = Run(tmp_path, "claude", [claude("OUTCOME: failed", *events, permission_denials=denials)])
    assert refusal in ran.log.decode()
    assert "To allow it" not in ran.verdict.notes


def test_a_budget_that_cannot_work_is_said_not_to(tmp_path):
    for agent, stream in {"claude": claude, "codex": codex}.items():
        ran = Run(tmp_path, agent, [stream("OUTCOME: done")], dollars_left=5)
        assert ("towards no budget" in ran.verdict.notes) == (agent == "codex")


def test_a_task_returns_to_its_slot():
    pool = SlotPool([Slot(number, None) for number in range(2)])
    with pool.taken_for("a"), pool.taken_for("b") as first:
        assert not pool.is_idle
    with pool.taken_for("b") as again:
        assert again == first


@pytest.mark.parametrize(
    ("agent", "acp", "words"),
    [("claude", "x", []), ("claude", None, ["claude", "-p"]), (None, "'", []), (None, None, [])],
)
def test_an_unclear_choice_of_agent_is_refused(agent, acp, words):
    with pytest.raises(click.UsageError):
        agent_options.chosen(agent, acp, 900, words)
