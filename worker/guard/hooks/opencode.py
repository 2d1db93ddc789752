"""opencode has plugins in place of hooks."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from onelane.worker.guard.hooks import calls


def plugin(options: Sequence[str], *, portable: bool = False) -> bytes:
    commands = json.dumps(calls.commands("opencode", options, portable=portable))
    code = Path(__file__).with_suffix(".js").read_text("utf-8")
    return f"// {calls.SIGNATURE}\nconst COMMANDS = {commands}\n\n{code}".encode()


def commands_in(plugin: str) -> dict[str, str]:
    found = re.search(r"(?m)^const COMMANDS = (\{.*\})", plugin)
    return dict(json.loads(found[1])) if found and calls.SIGNATURE in plugin else {}
