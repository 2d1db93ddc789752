"""Whether an agent's commands will really run in a sandbox on this machine."""

import shutil
import sys
from pathlib import Path

from onelane.worker.git.queries import output

_UNCONFINED = "commands run unconfined, with all of this account's files and network"
_CLAUDE_NEEDS = {"bubblewrap": "bwrap", "socat": "socat"}
_TRIAL = ("bwrap", "--unshare-net", "--ro-bind", "/", "/", "echo", "works")


def warning(agent: str) -> str | None:
    """With the remedy. `agent` is an adapter's name."""
    if agent == "codex" or (agent == "claude" and sys.platform != "linux"):
        return None
    if agent != "claude":
        return (
            f"This agent is given no sandbox, so its {_UNCONFINED}. To confine them, run Onelane "
            "in a container, or under an account of its own."
        )
    if missing := [name for name, program in _CLAUDE_NEEDS.items() if not shutil.which(program)]:
        return (
            f"Claude's sandbox cannot start, so its {_UNCONFINED}. Install what it lacks, as with "
            f"`sudo apt install {' '.join(missing)}`."
        )
    if not output(Path("/"), *_TRIAL):
        return (
            "Claude's commands will fail, since bubblewrap cannot make a sandbox here. "
            f"`{' '.join(_TRIAL)}` says why: usually AppArmor or a container forbids user "
            """namespaces. Allow them, or add `-- --settings '{"sandbox": {"enabled": false}}'`."""
        )
    return None
