"""The ACP adapter, against a pretend agent on real pipes. `make test-agents` has the real ones."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from onelane.worker.agents.adapter import AgentTurn
from onelane.worker.agents.events import (
    Began,
    Doing,
    Outage,
    Spent,
    ToolDenied,
    TurnFailed,
    TurnFinished,
)
from onelane.worker.agents.registry import adapter_for

OPTIONS = [
    {"optionId": kind, "name": kind, "kind": kind}
    for kind in ("allow_always", "allow_once", "reject_once")
]


class Peer:
    def __init__(self, reading, writing):
        self.reading, self.writing, self.events, self.asked = reading, writing, [], None

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.writing, flush=True)

    def expect(self, method):
        self.asked = json.loads(self.reading.readline())
        assert self.asked["method"] == method

    def answer(self, **result):
        self.send(id=self.asked["id"], result=result)

    def greet(self, method="session/new"):
        self.expect("initialize")
        self.answer(protocolVersion=1, agentCapabilities={"loadSession": True})
        self.expect(method)

    def open(self):
        self.greet()
        self.answer(sessionId="s:1")
        self.expect("session/prompt")

    def update(self, kind, /, **fields):
        update = {"sessionUpdate": kind, **fields}
        self.send(method="session/update", params={"sessionId": "s:1", "update": update})

    def say(self, text):
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def costs(self, dollars):
        self.update("usage_update", used=1, size=9, cost={"amount": dollars, "currency": "USD"})

    def is_allowed(self, kind, title, path):
        call = {"toolCallId": f"{kind} {title} {path}", "kind": kind, "title": title}
        call["locations"] = [{"path": str(path)}] if path else []
        params = {"sessionId": "s:1", "toolCall": call, "options": OPTIONS}
        self.send(id="ask", method="session/request_permission", params=params)
        chosen = json.loads(self.reading.readline())["result"]["outcome"]["optionId"]
        return {"allow_once": True, "reject_once": False}[chosen]

    def last(self, kind):
        return [it for it in self.events if isinstance(it, kind)][-1]


@pytest.fixture
def turn(tmp_path):
    (tmp_path / "work").mkdir()
    return AgentTurn("Do it", tmp_path / "work", tmp_path / "scratch", {})


@contextmanager
def talking(turn):
    (theirs_in, ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
    with (
        os.fdopen(ours_out, "wb") as stdin,
        os.fdopen(ours_in, "rb") as stdout,
        os.fdopen(theirs_in) as reading,
        ThreadPoolExecutor() as pool,
    ):
        with os.fdopen(theirs_out, "w") as writing:
            peer = Peer(reading, writing)
            converse = adapter_for("acp", ["agent"]).converse
            running = pool.submit(converse, turn, stdin, stdout, peer.events.append)
            yield peer
        running.result()


def test_a_resumed_turn_has_only_its_own_words_and_cost(turn):
    with talking(turn) as agent:
        agent.open()
        agent.say("Let me look.")
        agent.update("tool_call", toolCallId="1", title="ls", kind="execute", status="completed")
        agent.say("All ")
        agent.say("done.")
        agent.costs(0.25)
        usage = {"totalTokens": 110, "inputTokens": 100, "cachedReadTokens": 60, "outputTokens": 10}
        agent.answer(stopReason="end_turn", usage=usage)
    assert agent.events[-1] == TurnFinished("All done.")
    assert Doing("$ ls", is_tool_call=True) in agent.events
    assert agent.last(Spent) == Spent(40, 60, 10, 0.25)

    resumed = turn._replace(resume=agent.last(Began).conversation)
    with talking(resumed) as agent:
        agent.greet("session/load")
        assert agent.asked["params"]["sessionId"] == "s:1"
        agent.say("OUTCOME: done")
        agent.answer()
        agent.expect("session/prompt")
        agent.costs(1.0)
        agent.answer(stopReason="end_turn")
    assert agent.events[-1] == TurnFinished("")
    assert agent.last(Spent).dollars == 0.75

    with talking(resumed._replace(folder=turn.scratch)) as agent:
        pass
    assert agent.events == [TurnFailed("Its conversation was in another folder.")]


@pytest.mark.parametrize("may_edit", [True, False])
def test_what_is_allowed(turn, tmp_path, may_edit):
    (turn.folder / "link").symlink_to(tmp_path)
    cases = {
        ("edit", "Write", turn.folder / "a.py"): may_edit,
        ("delete", "Delete", "a.py"): may_edit,
        ("edit", "Write", turn.scratch / "result.json"): True,
        ("read", "Read", turn.folder / "a.py"): True,
        ("read", "Read", tmp_path / "work-2/a.py"): False,
        ("edit", "Write", "../a.py"): False,
        ("edit", "Write", "link/a.py"): False,
        ("edit", "Write", None): False,
        ("fetch", "Fetch a page", None): False,
        ("switch_mode", "Skip all checks", None): False,
        ("other", "mcp__onelane__add_task", None): True,
        ("other", "mcp__mail__send", None): False,
    }
    with talking(turn._replace(may_edit=may_edit)) as agent:
        agent.open()
        assert {case: agent.is_allowed(*case) for case in cases} == cases
    denials = [it for it in agent.events if isinstance(it, ToolDenied)]
    assert len(denials) == [*cases.values()].count(False)


@pytest.mark.parametrize(
    ("code", "message", "cause"),
    [
        (-32000, "Sign in first", "credentials"),
        (-32003, "No more today", "limit"),
        (429, "No more today", "limit"),
        (-32603, "Internal error: invalid x-api-key", "credentials"),
        (-32603, "Internal error", None),
    ],
)
def test_an_error_is_an_outage_or_the_turns_own_failure(turn, code, message, cause):
    with talking(turn) as agent:
        agent.open()
        agent.send(id=agent.asked["id"], error={"code": code, "message": message})
    assert agent.events[-1] == (Outage(message, None, cause) if cause else TurnFailed(message))


def test_a_turn_that_is_cut_short_or_whose_agent_dies_is_not_finished(turn):
    for reason in ("max_tokens", "refusal", "cancelled", None):
        with talking(turn) as agent:
            agent.open()
            agent.say("OUTCOME: done")
            if reason:
                agent.answer(stopReason=reason)
        assert not any(isinstance(it, TurnFinished) for it in agent.events)
        assert isinstance(agent.events[-1], TurnFailed) == bool(reason)


def test_opencode_takes_its_model_as_a_setting_beside_the_users_own(turn):
    theirs = {"OPENCODE_CONFIG_CONTENT": '{"plugin": ["mine"] /* why */}', "PWD": "/elsewhere"}
    adapter = adapter_for("opencode", ["opencode", "-m", "acme/big", "--print-logs"])
    words, variables = adapter.command(turn._replace(variables=theirs))
    settings = json.loads(variables["OPENCODE_CONFIG_CONTENT"])
    assert words == ["opencode", "acp", "--print-logs"]
    assert (settings["model"], settings["plugin"][0]) == ("acme/big", "mine")
    assert variables["PWD"] == str(turn.folder)
