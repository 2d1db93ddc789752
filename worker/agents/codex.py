"""Codex, through `codex exec --json`."""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onelane.worker.agents import codex_rollout, sandbox_signs
from onelane.worker.agents.adapter import AgentCommand, AgentTurn
from onelane.worker.agents.event_stream import Printed, StreamAdapter, Translate
from onelane.worker.agents.events import (
    AgentEvent,
    Began,
    ConversationSpent,
    Doing,
    Spent,
    ToolAnswered,
    TurnFinished,
)
from onelane.worker.agents.outages import ending_for
from onelane.worker.git.queries import output
from onelane.worker.guard.hooks import runs

_WRITABLE = "sandbox_workspace_write.writable_roots"
_NETWORK = "sandbox_workspace_write.network_access=true"


class Codex(StreamAdapter):
    def command(self, turn: AgentTurn) -> AgentCommand:
        words = [self.program, "exec", "--json", "--skip-git-repo-check", "-C", str(turn.folder)]
        # As a setting, which the user's own --sandbox overrides. A reviewer's tests write too.
        words += ["-c", 'sandbox_mode="workspace-write"']
        words += ["-c", 'approval_policy="never"']  # nobody could grant a way out of the sandbox
        # Not --add-dir: a resumed thread keeps those, and can run nothing once one has gone.
        writable = [str(turn.scratch), *(_git_folders(turn.folder) if turn.may_edit else ())]
        words += ["-c", f"{_WRITABLE}={json.dumps(writable, ensure_ascii=False)}"]
        if turn.may_publish:
            words += ["-c", _NETWORK]
        guarding, variables = runs.guarded(self.name, turn.scratch, turn.variables)
        words += [
            *guarding,
            *self.arguments,
            *(["resume", turn.resume] if turn.resume else []),
            "-",
        ]
        return AgentCommand(words, variables)

    def translator(self, turn: AgentTurn) -> Translate:
        return _CodexStream(turn).translate


class _CodexStream:
    def __init__(self, turn: AgentTurn) -> None:
        self._turn = turn
        self._thread = ""
        self._last_message = ""

    def translate(self, printed: Printed) -> Iterator[AgentEvent]:
        match printed:
            case {"type": "thread.started", "thread_id": thread}:
                self._thread = thread
                yield Began(thread)
            case {"type": "item.started", "item": {"command": command}}:
                yield Doing(f"$ {_as_typed(command)}", is_tool_call=True)
            case {"type": "item.started", "item": {"server": server, "tool": tool}}:
                yield Doing(f"{server} {tool}", is_tool_call=True)
            case {"type": "item.completed", "item": item}:
                yield from self._completed(item)
            case {"type": "turn.completed", "usage": usage}:
                cached = usage.get("cached_input_tokens", 0)
                fresh = usage["input_tokens"] - cached
                yield ConversationSpent(Spent(fresh, cached, usage["output_tokens"]))
                for line, said in codex_rollout.failed_commands(self._thread, self._turn.variables):
                    yield from sandbox_signs.denials(f"$ {line}", said, f"add `-- -c {_NETWORK}`")
                yield TurnFinished(self._last_message)
            case {"type": "turn.failed", "error": {"message": message}}:
                yield ending_for(message)
            case {"type": "error", "message": message} if message.startswith("Reconnecting"):
                yield Doing(message)

    def _completed(self, item: Printed) -> Iterator[AgentEvent]:
        match item:
            case {"type": "agent_message", "text": text}:
                self._last_message = text
                yield Doing(text)
            case {"type": "command_execution", "command": command, "aggregated_output": printed}:
                yield ToolAnswered(f"$ {_as_typed(command)}", printed)
            case {"type": "mcp_tool_call", "tool": tool}:
                yield ToolAnswered(tool, str(item.get("result")))
            case {"type": "file_change", "changes": changes}:
                paths = (it["path"].removeprefix(f"{self._turn.folder}/") for it in changes)
                yield Doing(f"Edit {', '.join(paths)}", is_tool_call=True)
            case {"type": "web_search", "query": query}:
                yield Doing(f"Search {query}", is_tool_call=True)


def _git_folders(folder: Path) -> list[str]:
    places = ("--path-format=absolute", "--git-dir", "--git-common-dir")
    return [*dict.fromkeys(output(folder, "git", "rev-parse", *places).splitlines())]


def _as_typed(command: str) -> str:
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-lc" | "-c", line]:
                return line
    return command
