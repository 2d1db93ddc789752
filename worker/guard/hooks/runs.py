"""The guard and the MCP server for one run of an agent. No settings or checkout are changed."""

import json
import subprocess
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from onelane.common import atomic
from onelane.common.program import ONELANE
from onelane.worker.guard.dialects import DIALECTS
from onelane.worker.guard.hooks import calls, codex_trust, opencode
from onelane.worker.guard.hooks.calls import Settings

SERVER = "onelane"

_SERVE = {"command": ONELANE[0], "args": [*ONELANE[1:], "mcp"]}
_GEMINI_KEEPS = ("tmp", "history")  # its conversations, which must outlast the run


class GuardedRun(NamedTuple):
    arguments: list[str]
    variables: dict[str, str]  # the whole environment


def guarded(agent: str, scratch: Path, variables: Mapping[str, str]) -> GuardedRun:
    """It may write in `scratch`. The MCP server is left out where its extra is not installed."""
    prepare = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}[agent]
    arguments, added = prepare(scratch, variables, find_spec("mcp") is not None)
    return GuardedRun(arguments, {**variables, **added})


def refusal(line: str, folder: Path, variables: Mapping[str, str]) -> str | None:
    """For an agent that asks before it runs a shell line, and may skip git's hook."""
    event = {"tool_name": "Bash", "tool_input": {"command": line}, "cwd": str(folder)}
    done = subprocess.run(
        ["/bin/sh", "-c", calls.commands("gemini", [])[DIALECTS["gemini"].before]],
        input=json.dumps(event),
        cwd=folder,
        env=variables,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    return None if done.returncode in (0, 1) else done.stderr.strip() or "The guard was stopped."


def _claude(scratch: Path, variables: Mapping[str, str], has_mcp: bool) -> GuardedRun:
    hooks = {event: [group] for event, group in calls.groups("claude", []).items()}
    allowed = {"allow": [f"mcp__{SERVER}"]}
    settings = {"hooks": hooks, "disableAllHooks": False, "permissions": allowed}
    atomic.write_json(path := scratch / "claude-guard.json", settings)
    servers = [f"--mcp-config={json.dumps({'mcpServers': {SERVER: _SERVE}})}"] if has_mcp else []
    return GuardedRun([f"--settings={path}", *servers], {})


def _codex(scratch: Path, variables: Mapping[str, str], has_mcp: bool) -> GuardedRun:
    """Only these hooks are trusted, where its flag would trust a repository's too."""
    groups = calls.groups("codex", [])
    settings: Settings = {f"hooks.{event}": [group] for event, group in groups.items()}
    settings["features.hooks"] = True
    settings["hooks.state"] = {
        codex_trust.key(codex_trust.COMMAND_LINE, event, 0): {
            "trusted_hash": codex_trust.fingerprint(event, group)
        }
        for event, group in groups.items()
    }
    if has_mcp:
        settings[f"mcp_servers.{SERVER}"] = _SERVE | {
            "env_vars": _ours(variables),
            "required": True,
            "startup_timeout_sec": 60,
            "default_tools_approval_mode": "approve",
        }
    return GuardedRun([f"--config={name}={_toml(it)}" for name, it in settings.items()], {})


def _gemini(scratch: Path, variables: Mapping[str, str], has_mcp: bool) -> GuardedRun:
    """It takes extra settings only from root, so it is given a home that links to the user's."""
    theirs = Path(variables.get("GEMINI_CLI_HOME") or variables.get("HOME") or Path.home())
    home, file = scratch / "gemini-home", Path(".gemini/settings.json")
    for name in _GEMINI_KEEPS:
        (theirs / file.parent / name).mkdir(parents=True, exist_ok=True)
    (home / file.parent).mkdir(parents=True, exist_ok=True)
    for path in (*(theirs / file.parent).iterdir(), theirs / ".agents", theirs / ".env"):
        link = home / path.relative_to(theirs)
        if path != theirs / file and path.exists() and not link.exists():
            link.symlink_to(path)
    text = (theirs / file).read_text("utf-8") if (theirs / file).exists() else ""
    settings = calls.settings_in(text, str(theirs / file))
    for event, group in calls.groups("gemini", []).items():
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)
    settings.setdefault("hooksConfig", {})["enabled"] = True
    # It withholds whatever looks like a secret from a server, unless that is allowed by name.
    redaction = settings.setdefault("security", {}).setdefault("environmentVariableRedaction", {})
    redaction["allowed"] = [*redaction.get("allowed", []), *_ours(variables)]
    if has_mcp:
        settings.setdefault("mcpServers", {})[SERVER] = _SERVE | {"trust": True}
    atomic.write(home / file, json.dumps(settings).encode(), 0o600)
    return GuardedRun([], {"GEMINI_CLI_HOME": str(home)})


def _opencode(scratch: Path, variables: Mapping[str, str], has_mcp: bool) -> GuardedRun:
    atomic.write(plugin := scratch / "onelane.js", opencode.plugin([]))
    name = "OPENCODE_CONFIG_CONTENT"
    settings = calls.settings_in(variables.get(name, ""), name)
    settings.setdefault("plugin", []).append(plugin.as_uri())
    if has_mcp:
        settings.setdefault("mcp", {})[SERVER] = {"type": "local", "command": [*ONELANE, "mcp"]}
    return GuardedRun([], {name: json.dumps(settings)})


def _ours(variables: Mapping[str, str]) -> list[str]:
    return [name for name in variables if name.startswith("ONELANE_")]


def _toml(value: object) -> str:
    match value:
        case dict():
            return "{" + ",".join(f"{_toml(name)}={_toml(it)}" for name, it in value.items()) + "}"
        case list():
            return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
