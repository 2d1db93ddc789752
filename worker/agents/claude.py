"""Claude Code, through `claude -p --output-format stream-json`."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from pathlib import Path

from onelane.worker.agents import (
    claude_settings,
    litter,
    sandbox_signs,
)
from onelane.worker.agents.adapter import AgentCommand, AgentTurn
from onelane.worker.agents.event_stream import Printed, StreamAdapter, Translate
from onelane.worker.agents.events import (
    AgentEvent,
    Began,
    ConversationSpent,
    Doing,
    Outage,
    OutOfMoney,
    Spent,
    ToolAnswered,
    ToolDenied,
    TurnEnding,
    TurnFinished,
)
from onelane.worker.agents.outages import ending_for, outage
from onelane.worker.guard.hooks import runs

_CAP = "--max-budget-usd"
_TELLING_INPUTS = ("command", "file_path", "pattern", "url", "query", "description")
_NETWORK_REMEDY = "list the host under sandbox.network.allowedDomains in ~/.claude/settings.json"
_PROTECTED = "Claude also protects .claude and .git"
# These tools are allowed already, so something else refused them.
_REMEDIES = {
    "Bash": f"change the hook or the deny rule that refused it, if one did. {_PROTECTED}",
    **dict.fromkeys(
        ("Read", "Edit", "Write"), f"name its folder with `-- --add-dir FOLDER`. {_PROTECTED}"
    ),
}
_GUARDS_REFUSAL = re.compile(r"Onelane refused .*")
_LONGEST_RETRY_SECONDS = 60
_RETRIES = 4  # about 4 s. Left to itself, it goes on for three minutes


class Claude(StreamAdapter):
    project_settings = claude_settings.PROJECT_FILES

    def __init__(self, name: str, words: Sequence[str]) -> None:
        super().__init__(name, words)
        self._settings, self.arguments = claude_settings.taken_from(self.arguments)

    def command(self, turn: AgentTurn) -> AgentCommand:
        guarding, variables = runs.guarded(self.name, turn.scratch, turn.variables)
        guards, guarding = claude_settings.taken_from(guarding)
        layers = claude_settings.permissions(turn), self._settings, guards
        settings = turn.scratch / "claude-settings.json"
        settings.write_text(json.dumps(reduce(claude_settings.merged, layers)))
        words = [self.program, "-p", "--output-format=stream-json", "--verbose", *guarding]
        words += [f"--settings={settings}", f"--add-dir={turn.scratch}"]
        words += [f"--permission-mode={'acceptEdits' if turn.may_edit else 'default'}"]
        if self.ignores_the_project(turn):
            words += ["--setting-sources=user"]
        if turn.resume:
            words += [f"--resume={turn.resume}"]
        if turn.dollars is not None:
            words += [f"{_CAP}={max(turn.dollars, 0.0001):.4f}"]
        return AgentCommand([*words, *self.arguments], variables)

    def around(self, turn: AgentTurn) -> AbstractContextManager[None]:
        return litter.of_claude(turn.folder)

    def translator(self, turn: AgentTurn) -> Translate:
        has_own_cap = any(it.startswith(_CAP) for it in self.arguments)
        return _ClaudeStream(turn.folder, has_own_cap=has_own_cap).translate


class _ClaudeStream:
    def __init__(self, folder: Path, *, has_own_cap: bool) -> None:
        self._has_own_cap = has_own_cap  # the user's, which is no budget that a person could raise
        self._folder = folder
        self._calls: dict[str, str] = {}
        self._tokens: dict[str, Spent] = {}  # by message, each of whose blocks repeats them
        self._resets_at: float | None = None
        self._held: set[str] = set()  # calls that the guard refused, which no setting should allow

    def translate(self, printed: Printed) -> Iterator[AgentEvent]:
        match printed:
            case {"type": "system", "subtype": "init", "session_id": session}:
                yield Began(session)
            case {"type": "system", "subtype": "api_retry", "attempt": attempt}:
                status = printed.get("error_status")
                why = f"The model's service answered {status or 'nothing'} ({printed.get('error')})"
                if (delay := printed.get("retry_delay_ms", 0) / 1000) > _LONGEST_RETRY_SECONDS:
                    yield outage(why, status)._replace(resets_at=time.time() + delay)
                elif attempt >= _RETRIES:
                    yield outage(why, status)._replace(resets_at=self._resets_at)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": status} as limit}:
                self._resets_at = limit.get("resetsAt") if status == "rejected" else None
            case {"type": "assistant", "message": message} if not printed.get("error"):
                yield from self._said(message)
            case {"type": "user", "message": {"content": [*blocks]}}:
                for block in blocks:
                    yield from self._answered(block)
            case {"type": "result"}:
                if by_model := printed.get("modelUsage"):
                    yield ConversationSpent(Spent.total([*map(_spent_on, by_model.values())]))
                denials = printed.get("permission_denials") or ()
                yield from (
                    self._denied(it) for it in denials if it.get("tool_use_id") not in self._held
                )
                yield self._ending(printed)

    def _said(self, message: Printed) -> Iterator[AgentEvent]:
        self._tokens[message.get("id", "")] = _spent(message.get("usage") or {})
        yield Spent.total(self._tokens.values())
        for block in message.get("content", ()):
            match block:
                case {"type": "text", "text": text}:
                    yield Doing(text)
                case {"type": "tool_use", "id": id, "name": name, "input": given}:
                    self._calls[id] = self._described(name, given)
                    yield Doing(self._calls[id], is_tool_call=True)

    def _answered(self, block: Printed) -> Iterator[AgentEvent]:
        if call := self._calls.pop(block.get("tool_use_id", ""), None):
            output = _text_of(block.get("content"))
            yield ToolAnswered(call, output)
            if block.get("is_error") and (refusal := _GUARDS_REFUSAL.search(output)):
                self._held.add(block["tool_use_id"])
                yield Doing(refusal[0])
            if call.startswith("$") and (block.get("is_error") or "<sandbox_violations>" in output):
                yield from sandbox_signs.denials(call, output, _NETWORK_REMEDY)

    def _described(self, tool: str, given: Printed) -> str:
        detail = next((str(given[it]) for it in _TELLING_INPUTS if it in given), "")
        name = "$" if tool == "Bash" else tool.removeprefix("mcp__").replace("__", " ")
        return f"{name} {detail.removeprefix(f'{self._folder}/')}".strip()

    def _denied(self, denial: Printed) -> ToolDenied:
        tool = denial["tool_name"]
        remedy = _REMEDIES.get(tool, f"add `-- --allowedTools {tool}`")
        return ToolDenied(self._described(tool, denial.get("tool_input") or {}), remedy)

    def _ending(self, result: Printed) -> TurnEnding:
        words = result.get("result") or "\n".join(result.get("errors") or ())
        if result.get("subtype") == "error_max_budget_usd" and not self._has_own_cap:
            return OutOfMoney()
        if not result.get("is_error") and result.get("subtype") == "success":
            return TurnFinished(words)
        ending = ending_for(words or str(result.get("subtype")), result.get("api_error_status"))
        if isinstance(ending, Outage) and self._resets_at:
            return ending._replace(resets_at=self._resets_at)
        return ending


def _spent(usage: Printed) -> Spent:
    fresh = (usage.get("input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0)
    cached = usage.get("cache_read_input_tokens") or 0
    return Spent(fresh, cached, usage.get("output_tokens") or 0)


def _spent_on(model: Printed) -> Spent:
    fresh = model["inputTokens"] + model["cacheCreationInputTokens"]
    return Spent(fresh, model["cacheReadInputTokens"], model["outputTokens"], model["costUSD"])


def _text_of(content: str | list[Printed] | None) -> str:
    return (
        content if isinstance(content, str) else "".join(it.get("text", "") for it in content or ())
    )
