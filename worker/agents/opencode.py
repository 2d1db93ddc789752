"""opencode, through `opencode acp` and a plugin of ours."""

import json
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from acp.schema import McpServerStdio, UsageUpdate

from onelane.worker.agents.acp import AcpAgent
from onelane.worker.agents.acp.bookmark import Bookmark
from onelane.worker.agents.acp.client import AcpClient
from onelane.worker.agents.adapter import AgentCommand, AgentTurn
from onelane.worker.agents.events import Spent
from onelane.worker.agents.outages import outage
from onelane.worker.guard.hooks import runs

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_PLUGIN = Path(__file__).with_suffix(".js")
_PROJECT_SETTINGS = (
    *("opencode.json*", ".opencode/opencode.json*"),
    *(f".opencode/{kind}*/**/*" for kind in ("plugin", "tool", "agent", "mode")),
)
# It tries again for ever, in silence, so its worker rests after this many tries or at a long wait.
_RETRIES = 4
_LONGEST_WAIT_SECONDS = 60


class OpencodeClient(AcpClient):
    remedy = "add a rule under `permission` in opencode.json"

    def mcp_servers(self) -> list[McpServerStdio]:
        return []  # it comes in the settings, with the guard

    async def ext_notification(self, method: str, params: dict[str, Any]) -> None:
        match method, params:
            case "onelane/retry", {"message": why, "attempt": attempt, "next": milliseconds}:
                if (resets_at := milliseconds / 1000) > time.time() + _LONGEST_WAIT_SECONDS:
                    self.tell(outage(why)._replace(resets_at=resets_at))
                elif attempt >= _RETRIES:
                    self.tell(outage(why))
            case "onelane/step", {"tokens": tokens, "cost": dollars}:
                fresh, cached = tokens["input"] + tokens["cache"]["write"], tokens["cache"]["read"]
                step = Spent(fresh, cached, tokens["output"] + tokens["reasoning"], dollars)
                self.spend(Spent.total([self.spent, step]))

    def count_turn(self, usage: dict[str, int | None]) -> None:
        """These are only its last step's. The plugin counts every step, and its subagents'."""

    def count_step(self, update: UsageUpdate, bookmark: Bookmark) -> None:
        """This comes only when the turn is over, which is too late for a budget."""


class Opencode(AcpAgent):
    client = OpencodeClient
    project_settings = _PROJECT_SETTINGS

    def command(self, turn: AgentTurn) -> AgentCommand:
        chosen, others = _settings_among(self.arguments)
        variables = runs.guarded("opencode", turn.scratch, turn.variables).variables
        config = json.loads(variables[_CONFIG]) | chosen
        config["plugin"].append(_PLUGIN.as_uri())
        # Otherwise a refused tool ends its turn, with no last message.
        config.setdefault("experimental", {})["continue_loop_on_deny"] = True
        variables |= {_CONFIG: json.dumps(config), "PWD": str(turn.folder)}
        if self.ignores_the_project(turn):
            variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        if not turn.may_edit:
            rules = json.loads(variables.get("OPENCODE_PERMISSION") or "{}")
            variables["OPENCODE_PERMISSION"] = json.dumps(rules | {"edit": "deny"})
        return AgentCommand([self.program, "acp", *others], variables)


def _settings_among(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """`opencode run` has these options, but `opencode acp` takes them only as settings."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--model", nargs="?")
    parser.add_argument("--agent", dest="default_agent", nargs="?")
    known, others = parser.parse_known_args(arguments)
    return {name: it for name, it in vars(known).items() if it}, others
