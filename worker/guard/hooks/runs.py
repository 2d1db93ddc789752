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


class GuardedRun(NamedTuple):
    arguments: list[str]
    variables: dict[str, str]  # the whole environment


def guarded(agent: str, scratch: Path, variables: Mapping[str, str]) -> GuardedRun:
    """It may write in `scratch`. The MCP server is left out where its extra is not installed."""
    prepare = {"claude": _claude, "codex": _codex, "opencode": _opencode}[agent]
    arguments, added = prepare(scratch, variables, find_spec("mcp") is not None)
    return GuardedRun(arguments, {**variables, **added})


def refusal(line: str, folder: Path, variables: Mapping[str, str]) -> str | None:
    """For an agent that runs no hooks but asks before each shell line, as Gemini under ACP."""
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
    server = _SERVE | {"alwaysLoad": True}  # or else the first turn does not wait for it
    servers = [f"--mcp-config={json.dumps({'mcpServers': {SERVER: server}})}"] if has_mcp else []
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
