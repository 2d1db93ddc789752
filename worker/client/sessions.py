"""A coding agent's session is one lane. Its hooks, MCP calls and shell all find that name here."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from onelane.common.environment import exported

if TYPE_CHECKING:
    from psutil import Process

# What each agent gives its shell. The guard's plugin sets opencode's.
_VARIABLES = {
    "ONELANE_OPENCODE_SESSION": "opencode",
    "CODEX_SESSION_ID": "codex",
    "CODEX_THREAD_ID": "codex",
    "CLAUDE_CODE_SESSION_ID": "claude",
}
_PRIME = 2**48 - 59
_SHELLS = {"sh", "bash", "dash", "zsh"}


def lane_of(agent: str, session: str) -> str:
    """From the whole id, since many start with the time. hashlib would slow every hook."""
    return f"{agent}-{int.from_bytes(session.lower().encode(errors='replace')) % _PRIME:012x}"


def is_a_sessions(lane: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+-[0-9a-f]{12}", lane))


def surrounding_lane() -> str | None:
    """The lane of the session that started this process, if any did."""
    for process in _ancestors() if exported("GEMINI_CLI") else []:
        with suppress(FileNotFoundError):
            if (note := _note_on(process)).stat().st_mtime >= process.create_time() - 1:
                return note.read_text("utf-8")  # an older one is about another with that id
    found = (lane_of(agent, id) for name, agent in _VARIABLES.items() if (id := exported(name)))
    return next(found, None)


def leave_for_children(lane: str) -> None:
    """From a hook. Gemini gives its shell no session id, so its process stands for the session."""
    agent = next(it for it in _ancestors() if it.name() not in _SHELLS)
    cache_folder().mkdir(parents=True, exist_ok=True)
    _note_on(agent).write_text(lane, "utf-8")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onelane"


def _ancestors() -> "list[Process]":
    import psutil

    return psutil.Process().parents()


def _note_on(process: "Process") -> Path:
    return cache_folder() / f"{process.pid}.session"
