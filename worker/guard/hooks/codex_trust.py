"""Codex silently skips a hook until its settings hold a hash of it, under the hook's position."""

import hashlib
import json
import re

from onelane.worker.guard.hooks.calls import Settings

COMMAND_LINE = "/<session-flags>/config.toml"  # where Codex says that a hook from `-c` is


def key(file: str, event: str, position: int) -> str:
    return f"{file}:{_label(event)}:{position}:0"


def fingerprint(event: str, group: Settings) -> str:
    hooks = [hook | {"async": False} for hook in group["hooks"]]
    identity = group | {"event_name": _label(event), "hooks": hooks}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _label(event: str) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", event).lower()
