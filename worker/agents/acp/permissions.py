"""What is granted when an agent asks. What its own settings allow or forbid is never asked."""

import re
from pathlib import Path

from onelane.worker.agents.acp.calls import KnownCall
from onelane.worker.agents.adapter import AgentTurn
from onelane.worker.guard.hooks.runs import SERVER

_CHANGES_FILES = ("edit", "delete", "move")
_ONELANES_TOOL = re.compile(r"(mcp[_.]+)?onelane[_/.]+\w+")


def is_allowed(call: KnownCall, turn: AgentTurn) -> bool:
    if call.kind in ("execute", "think"):
        return True
    if call.kind in _CHANGES_FILES and not turn.may_edit:
        return _within(call, turn.scratch)
    if call.kind in ("read", "search", *_CHANGES_FILES) or call.paths:
        return _within(call, turn.folder, turn.scratch)
    return call.server == SERVER or _ONELANES_TOOL.fullmatch(call.title) is not None


def _within(call: KnownCall, *folders: Path) -> bool:
    """A call that names no file could touch any."""
    return bool(call.paths) and all(
        any(path.resolve().is_relative_to(it.resolve()) for it in folders) for path in call.paths
    )
