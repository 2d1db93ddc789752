"""Gemini CLI, through `gemini --acp`.

Run so, it calls neither its own hooks nor git's. The guard judges each shell line that it asks
about, and git's hook is put back for the rest: scripts, and what the user's settings allow.
"""

import re
import shlex

from acp.schema import UsageUpdate

from onelane.common import atomic
from onelane.common.program import ONELANE
from onelane.worker.agents import foreign_settings
from onelane.worker.agents.acp import AcpAgent
from onelane.worker.agents.acp.bookmark import Bookmark
from onelane.worker.agents.acp.calls import KnownCall
from onelane.worker.agents.acp.client import AcpClient
from onelane.worker.agents.adapter import AgentCommand, AgentTurn
from onelane.worker.agents.events import ToolDenied
from onelane.worker.git.queries import output

_PROJECT_SETTINGS = (".gemini/settings.json", ".gemini/.env", ".gemini/agents/*", ".env")
# It refuses these itself, without asking.
_OWN_REFUSALS = {
    re.compile(
        r'Path not in workspace: Attempted path "(.*?)"'
    ): "add `-- --include-directories FOLDER`",
    re.compile(
        r"(?m)^(.*) denied by policy"
    ): "change the rule in ~/.gemini/policies that denies it",
}


class GeminiClient(AcpClient):
    remedy = "add a rule in ~/.gemini/policies"

    def answered(self, call: KnownCall, *, has_failed: bool) -> None:
        super().answered(call, has_failed=has_failed)
        for sign, remedy in _OWN_REFUSALS.items():
            if has_failed and (found := sign.search(call.output)):
                self.tell(ToolDenied(found[1], remedy))

    def count_step(self, update: UsageUpdate, bookmark: Bookmark) -> None:
        """Each request's tokens, nearly all input. The exact count comes only with an answer."""
        self.spend(self.spent._replace(input_tokens=self.spent.input_tokens + update.used))


class Gemini(AcpAgent):
    client = GeminiClient

    def command(self, turn: AgentTurn) -> AgentCommand:
        words = [self.program, "--acp", f"--include-directories={turn.scratch}"]
        is_trusted = not foreign_settings.are_in(turn.folder, _PROJECT_SETTINGS)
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
