"""What an agent sends during a turn: its updates, and its requests for permission."""

import asyncio
from importlib.util import find_spec
from typing import Any

from acp.connection import StreamDirection, StreamEvent
from acp.schema import (
    AgentMessageChunk,
    AllowedOutcome,
    Cost,
    DeniedOutcome,
    EnvVariable,
    McpServerStdio,
    PermissionOption,
    RequestPermissionResponse,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
    UsageUpdate,
)

from onelane.common.program import ONELANE
from onelane.worker.agents.acp.bookmark import Bookmark
from onelane.worker.agents.acp.calls import KnownCall
from onelane.worker.agents.acp.permissions import is_allowed
from onelane.worker.agents.adapter import AgentTurn, Tell
from onelane.worker.agents.events import Began, Doing, Spent, ToolAnswered, ToolDenied
from onelane.worker.guard.hooks import runs


class AcpClient:
    """It offers no files or terminals: the agent uses its own."""

    remedy = "add a rule to the agent's own settings"

    def __init__(self, turn: AgentTurn, tell: Tell) -> None:
        self.turn = turn
        self.tell = tell
        self.spent = Spent()
        self._bookmark: Bookmark | None = None  # until there is one, updates replay earlier turns
        self._calls: dict[str, KnownCall] = {}
        self._message: list[str] = []
        self._message_id: str | None = None

    def mcp_servers(self) -> list[McpServerStdio]:
        """Onelane's own, if its extra is installed. An agent need not pass its environment on."""
        variables = self.turn.variables.items()
        ours = [EnvVariable(name=k, value=v) for k, v in variables if k.startswith("ONELANE_")]
        program, *arguments = *ONELANE, "mcp"
        server = McpServerStdio(name=runs.SERVER, command=program, args=arguments, env=ours)
        return [server] if find_spec("mcp") else []

    def begin(self, bookmark: Bookmark) -> None:
        self._bookmark = bookmark
        self.tell(Began(str(bookmark)))

    def end_message(self) -> str:
        """What it has said since its last tool call."""
        message, self._message = "".join(self._message), []
        self.tell(Doing(message))
        return message

    def overhear(self, event: StreamEvent) -> None:
        """Agents give a turn's tokens beside its answer, where the library does not look."""
        if event.direction is StreamDirection.INCOMING:
            self.tell(Doing())
            match event.message:
                case {"result": {"stopReason": _, "usage": dict(usage)}}:
                    self.count_turn(usage)

    def count_turn(self, usage: dict[str, int | None]) -> None:
        cached = usage.get("cachedReadTokens") or 0
        output = usage.get("outputTokens") or 0
        # Some count cached tokens in their input and some do not, but all do in their total.
        fresh = max((usage.get("totalTokens") or 0) - cached - output, 0)
        self.spend(Spent(fresh, cached, output, self.spent.dollars))

    def count_step(self, update: UsageUpdate, bookmark: Bookmark) -> None:
        match update.cost:
            case Cost(amount=dollars, currency="USD"):
                # Less than before means that it counts only what this process has spent.
                own = dollars - bookmark.dollars if dollars >= bookmark.dollars else dollars
                self.spend(self.spent._replace(dollars=own))
                self.tell(Began(str(bookmark._replace(dollars=dollars))))

    def spend(self, spent: Spent) -> None:
        self.spent = spent
        self.tell(spent)

    async def session_update(self, session_id: str, update: object, **_meta: Any) -> None:
        if self._bookmark is None or session_id != self._bookmark.session:
            return
        match update:
            case AgentMessageChunk(content=TextContentBlock(text=text)):
                if update.message_id != self._message_id:
                    self.end_message()
                self._message_id = update.message_id
                self._message.append(text)
            case ToolCallStart() | ToolCallProgress():
                self._follow(update)
            case UsageUpdate():
                self.count_step(update, self._bookmark)

    def _follow(self, update: ToolCallStart | ToolCallProgress) -> None:
        if update.tool_call_id not in self._calls:
            self.end_message()
        call = self.known(update)
        if update.status != "pending":  # until then its arguments may be still to come
            self._show(call)
        if update.status in ("completed", "failed"):
            del self._calls[update.tool_call_id]
            self.answered(call, has_failed=update.status == "failed")

    def answered(self, call: KnownCall, *, has_failed: bool) -> None:
        self.tell(ToolAnswered(str(call), call.output))

    async def request_permission(
        self,
        session_id: str,
        tool_call: ToolCallUpdate,
        options: list[PermissionOption],
        **_meta: Any,
    ) -> RequestPermissionResponse:
        call = self.known(tool_call)
        self._show(call)
        if not is_allowed(call, self.turn):
            self.tell(ToolDenied(str(call), self.remedy))
        elif call.shell_line and (why := await self._guards_refusal(call.shell_line)):
            self.tell(Doing(why))
        else:
            return _choose("allow_once", options)  # "always" would skip the guard from now on
        return _choose("reject_once", options)

    async def _guards_refusal(self, line: str) -> str | None:
        return await asyncio.to_thread(runs.refusal, line, self.turn.folder, self.turn.variables)

    def known(self, update: ToolCallStart | ToolCallUpdate) -> KnownCall:
        call = self._calls.setdefault(update.tool_call_id, KnownCall(self.turn.folder))
        call.absorb(update)
        return call

    def _show(self, call: KnownCall) -> None:
        if not call.is_shown:
            call.is_shown = True
            self.tell(Doing(str(call), is_tool_call=True))


def _choose(kind: str, options: list[PermissionOption]) -> RequestPermissionResponse:
    for option in options:
        if option.kind == kind:
            chosen = AllowedOutcome(outcome="selected", option_id=option.option_id)
            return RequestPermissionResponse(outcome=chosen)
    return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))
