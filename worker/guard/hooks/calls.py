"""The commands that hooks run, and reading them back."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from onelane.common.program import ONELANE
from onelane.worker.git import queries
from onelane.worker.guard import failsafe
from onelane.worker.guard import options as guard_options
from onelane.worker.guard.dialects import DIALECTS
from onelane.worker.guard.hooks import jsonc

Settings = dict[str, Any]

SIGNATURE = "Written by `onelane hooks install`. `onelane hooks remove` undoes it."
PORTABLE = "PYTHONPATH= onelane"
INSTALL, RENEW = "Run `onelane hooks install`.", "Run `onelane hooks renew`."
CALL = re.compile(
    rf"(?m)^(?:send \| )?((?!\s*#).*guard (?:pre-push|{'|'.join(DIALECTS)})\b(.*))",
)


class CannotInstall(Exception):
    """Nothing was changed. The message names the cause and the mend."""


class HookCheck(NamedTuple):
    message: str
    mend: str | None = None  # None when all is well
    is_installed: bool = True


def guard(mode: str, options: Sequence[str], *, portable: bool = False) -> str:
    program = PORTABLE if portable else shlex.join(ONELANE)
    return f"{program} {shlex.join(['guard', mode, *options])}"


def commands(agent: str, options: Sequence[str], *, portable: bool = False) -> dict[str, str]:
    """The shell to run on each of an agent's events."""
    dialect, call = DIALECTS[agent], guard(agent, options, portable=portable)
    deciding = failsafe.around_pre_tool_use(call, mains(options), is_for_claude=agent == "claude")
    return {event: deciding if event == dialect.before else call for event in dialect.events}


def groups(agent: str, options: Sequence[str], *, portable: bool = False) -> Settings:
    """The entry for each event, as Claude Code, Codex and Gemini all take it."""
    dialect = DIALECTS[agent]
    return {
        event: {
            "matcher": dialect.tools if event == dialect.before else "",
            "hooks": [{"type": "command", "command": command, "timeout": dialect.timeout}],
        }
        for event, command in commands(agent, options, portable=portable).items()
    }


def mains(options: Sequence[str]) -> list[str]:
    """What the failsafe cannot find out for itself."""
    branch = guard_options.read(list(options)).completed().branch
    return [branch] if branch else []


def options_in(path: Path, script: str) -> list[str]:
    call = CALL.search(script)
    try:
        options = [it for it in shlex.split(call[2] if call else "") if it.startswith("--")]
        guard_options.read(options)
    except (ValueError, failsafe.Misuse) as error:
        raise CannotInstall(f"{path} has been edited: {error}. {INSTALL}") from None
    return [it for it in options if it != failsafe.CONFIRM]


def check(path: Path, script: str) -> HookCheck:
    """Whether the guard that a hook of ours calls would give a verdict."""
    if failsafe.CONFIRM not in script:
        news = f"{path} is from an earlier version, and can let a push to main through."
        return HookCheck(news, RENEW)
    command = call[1] if (call := CALL.search(script)) else "false"
    if queries.output(path.parent, "/bin/sh", "-c", f"{command} --help"):
        return HookCheck(f"{path} calls the guard.")
    return HookCheck(f"{path} calls a guard that does not run: {command}", RENEW)


def settings_in(text: str, source: str) -> Settings:
    try:
        settings = jsonc.loads(text) if text.strip("\ufeff \t\r\n") else {}
    except ValueError as error:
        raise CannotInstall(f"{source} is not valid JSON ({error}). Mend it first.") from None
    if not isinstance(settings, dict):
        raise CannotInstall(f"{source} should be a JSON object. Mend it first.")
    return settings


def git_path(folder: Path, *question: str) -> Path:
    if path := queries.output(folder, "git", "rev-parse", "--path-format=absolute", *question):
        return Path(path)
    raise CannotInstall(f"{folder} is not in a git checkout. Run this in the one to guard.")
