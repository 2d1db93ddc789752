"""Claude Code's settings for one turn. It reads only one `--settings`, so all are merged."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onelane.worker.agents.adapter import AgentTurn, BadArguments
from onelane.worker.guard.hooks.calls import Settings

_EDITING_TOOLS = ["Edit", "Write", "NotebookEdit"]
_PUBLISHING_COMMANDS = ["git *", "gh *", "onelane *"]
PROJECT_FILES = (".claude/settings.json", ".claude/settings.local.json", ".mcp.json")


def permissions(turn: AgentTurn) -> Settings:
    sandbox = {
        "enabled": True,
        "allowUnsandboxedCommands": False,
        "excludedCommands": _PUBLISHING_COMMANDS if turn.may_publish else [],
    }
    rules = {"allow": ["Bash"], "deny": [] if turn.may_edit else _EDITING_TOOLS}
    return {"sandbox": sandbox, "permissions": rules}


def taken_from(arguments: Sequence[str]) -> tuple[Settings, list[str]]:
    """What `--settings` gives, and the other arguments."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--settings", nargs="?", default="{}", const="")
    found, others = parser.parse_known_args(arguments)
    given = found.settings
    try:
        text = given if given.lstrip().startswith("{") else Path(given).read_bytes()
        return dict(json.loads(text)), others
    except (OSError, ValueError, TypeError) as error:
        raise BadArguments(f"--settings must be a JSON object, or a file of one: {error}") from None


def merged(first: Any, second: Any) -> Any:
    """As Claude merges its sources: lists are joined, and otherwise the second wins."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {name: merged(first.get(name), it) for name, it in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second
