"""Gemini CLI, through `gemini --acp`.

Run so, it calls neither its own hooks nor git's. The guard judges each shell line that it asks
about, and git's hook is put back for the rest: scripts, and what the user's settings allow.
"""

import re
import shlex

from acp.connection import StreamDirection, StreamEvent
from acp.schema import ToolCallStart, ToolCallUpdate

from onelane.common import atomic
from onelane.common.program import ONELANE
from onelane.worker.agents.acp import AcpAgent
from onelane.worker.agents.acp.calls import KnownCall
from onelane.worker.agents.acp.client import AcpClient
from onelane.worker.agents.adapter import AgentCommand, AgentTurn
from onelane.worker.agents.events import Spent, ToolDenied
from onelane.worker.git.queries import output

_PROJECT_SETTINGS = (".gemini/settings.json", ".gemini/.env", ".gemini/agents/*", ".env")
# It refuses these itself, without asking.
_OWN_REFUSALS = {
    r'Path not in workspace: Attempted path "(.*?)"': "add `-- --include-directories FOLDER`",
    r"(?m)^(.*) denied by policy": "change the rule in ~/.gemini/policies that denies it",
}


class GeminiClient(AcpClient):
    remedy = "add a rule in ~/.gemini/policies"
    _tokens_so_far = 0

    def known(self, update: ToolCallStart | ToolCallUpdate) -> KnownCall:
        call = super().known(update)
        match update.field_meta:
            case {"gemini-cli": {"mcp": {"server_name": server}}}:
                call.server = server
        return call

    def answered(self, call: KnownCall, *, has_failed: bool) -> None:
        super().answered(call, has_failed=has_failed)
        for sign, remedy in _OWN_REFUSALS.items():
            if has_failed and (found := re.search(sign, call.output)):
                self.tell(ToolDenied(found[1], remedy))

    def overhear(self, event: StreamEvent) -> None:
        """A turn that fails gives no count, so each request's total is taken as input."""
        super().overhear(event)
        match event.message:
            case {"params": {"update": {"sessionUpdate": "usage_update", "used": int(tokens)}}}:
                self._tokens_so_far += tokens
            case {"error": _} if event.direction is StreamDirection.INCOMING:
                self.spend(Spent(self._tokens_so_far))


class Gemini(AcpAgent):
    client = GeminiClient
    project_settings = _PROJECT_SETTINGS

    def command(self, turn: AgentTurn) -> AgentCommand:
        words = [self.program, "--acp", f"--include-directories={turn.scratch}"]
        is_trusted = not self.ignores_the_project(turn)
        trust = {"GEMINI_CLI_TRUST_WORKSPACE": "true" if is_trusted else "false"}
        variables = {**turn.variables, **trust, **_pre_push_guard(turn)}
        return AgentCommand([*words, *self.arguments], variables)


def _pre_push_guard(turn: AgentTurn) -> dict[str, str]:
    """Only the guard's hook, and only for this repository: a test suite may push to its own."""
    top = output(turn.folder, "git", "rev-parse", "--show-toplevel")
    guard = shlex.join([*ONELANE, "guard", "pre-push"])
    script = f"#!/bin/sh\n[ . -ef {shlex.quote(top)} ] || exit 0\nexec {guard}\n"
    atomic.write(hook := turn.scratch / "git-hooks/pre-push", script.encode(), 0o700)
    # This is how git passes on `-c`, which outranks the variables in which Gemini blanks the path.
    setting = f"core.hooksPath={hook.parent}".replace("'", r"'\''")
    earlier = turn.variables.get("GIT_CONFIG_PARAMETERS", "")
    return {"GIT_CONFIG_PARAMETERS": f"{earlier} '{setting}'".lstrip()}
