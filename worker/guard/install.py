"""Putting the hooks in a checkout beside what is there, and taking them out again."""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from onelane.common import atomic
from onelane.worker.git import queries

Settings = dict[str, Any]

_MATCHERS = {"SessionStart": "", "PreToolUse": "Bash|mcp__.*", "PostToolUse": ""}
_OUR_COMMAND = re.compile(r"(?:onelane|-m handlers) guard claude\b")
_SIGNATURE = "# Written by `onelane hooks install`. `onelane hooks remove` undoes it."
_EXCLUSION = f"{_SIGNATURE}\n/.claude/settings.local.json\n".encode()
_PRE_PUSH = """#!/bin/sh
{signature}
refs=$(cat)
send() {{ [ -z "$refs" ] || printf '%s\\n' "$refs"; }}

send | {guard}
case $? in
  0) ;;
  3|5|6) exit 1 ;;
  *) echo "onelane: the guard did not run. See \\`onelane hooks check\\`." >&2 ;;
esac

[ ! -x "$0.before-onelane" ] || send | "$0.before-onelane" "$@"
"""


class CannotInstall(Exception):
    """Nothing was changed. The message names the cause and the mend."""


class HookCheck(NamedTuple):
    ok: bool
    message: str


class GitHook:
    def __init__(self, folder: Path) -> None:
        self.path = _git_path(folder, "--git-path", "hooks") / "pre-push"
        self._git_folder = _git_path(folder, "--git-common-dir")
        self._earlier = self.path.with_name("pre-push.before-onelane")

    def validate(self) -> None:
        if self._is_ours():
            return
        if not self.path.is_relative_to(self._git_folder):
            raise CannotInstall(
                f"core.hooksPath points to {self.path.parent}, which a hook manager or other "
                "repositories share. Add `onelane guard pre-push` to the pre-push hook there, "
                "and install the rest with --only claude."
            )
        if os.path.lexists(self.path) and os.path.lexists(self._earlier):
            raise CannotInstall(f"Both {self.path} and {self._earlier} exist. Delete one.")

    def install(self, options: Sequence[str]) -> None:
        if os.path.lexists(self.path) and not self._is_ours():
            self.path.rename(self._earlier)
        script = _PRE_PUSH.format(signature=_SIGNATURE, guard=_guard("pre-push", options))
        atomic.write(self.path, script.encode(), 0o777)

    def remove(self) -> bool:
        if not self._is_ours():
            return False
        self.path.unlink()
        if os.path.lexists(self._earlier):
            self._earlier.rename(self.path)
        return True

    def check(self) -> HookCheck:
        called = re.search(r"(?m)^(?:send \| )?([^#\n]*guard pre-push.*)", self._script())
        if called is None:
            return HookCheck(False, f"{self.path} does not call the guard.")
        if not os.access(self.path, os.X_OK):
            return HookCheck(False, f"{self.path} is not executable, so git skips it.")
        return _runnable(self.path, called[1]) if self._is_ours() else _installed(self.path)

    def _is_ours(self) -> bool:
        return _SIGNATURE in self._script()

    def _script(self) -> str:
        return self.path.read_text("utf-8", "replace") if self.path.is_file() else ""


class ClaudeHooks:
    def __init__(self, folder: Path, *, shared: bool) -> None:
        name = "settings.json" if shared else "settings.local.json"
        self.path = _git_path(folder, "--show-toplevel") / ".claude" / name
        self._original = _git_path(folder, "--git-path", f"onelane-{name}.original")
        self._exclude = _git_path(folder, "--git-path", "info/exclude")
        self._shared = shared

    def validate(self) -> None:
        _read(self.path)

    def install(self, options: Sequence[str]) -> None:
        found = _read(self.path)
        settings = _without_ours(found)
        if self.path.exists() and not _our_commands(found):
            atomic.write(self._original, self.path.read_bytes(), 0o600)
        command = _guard("claude", options, portable=self._shared)
        hook = {"type": "command", "command": command, "timeout": 30}
        for event, matcher in _MATCHERS.items():
            groups = settings.setdefault("hooks", {}).setdefault(event, [])
            groups.append({"matcher": matcher, "hooks": [hook]})
        atomic.write_json(self.path, settings)
        self._set_excluded(True)

    def remove(self) -> bool:
        """The file comes back byte for byte, unless it has been edited since."""
        if not _our_commands(found := _read(self.path)):
            return False
        settings = _without_ours(found)
        if self._original.exists() and _without_ours(_read(self._original)) == settings:
            atomic.write(self.path, self._original.read_bytes())
        elif settings:
            atomic.write_json(self.path, settings)
        else:
            self.path.unlink()
            if not any(self.path.parent.iterdir()):
                self.path.parent.rmdir()
        self._original.unlink(missing_ok=True)
        self._set_excluded(False)
        return True

    def check(self) -> HookCheck:
        commands = _our_commands(settings := _read(self.path))
        if missing := [event for event in _MATCHERS if event not in commands]:
            return HookCheck(False, f"{self.path} has no guard on {', '.join(missing)}.")
        if settings.get("disableAllHooks"):
            return HookCheck(False, f"{self.path} sets disableAllHooks.")
        return _runnable(self.path, commands["PreToolUse"])

    def _set_excluded(self, excluded: bool) -> None:
        """The local file names this machine's Python, so `git add .` must not pick it up."""
        rules = self._exclude.read_bytes() if self._exclude.exists() else b""
        if not self._shared and (_EXCLUSION in rules) != excluded:
            changed = _EXCLUSION + rules if excluded else rules.replace(_EXCLUSION, b"")
            atomic.write(self._exclude, changed)


def _guard(mode: str, options: Sequence[str], *, portable: bool = False) -> str:
    # Without -P, a `handlers` folder in the user's repository would be run in place of ours.
    program = ["onelane"] if portable else [sys.executable, "-P", "-m", "onelane"]
    return shlex.join([*program, "guard", mode, *options])


def _runnable(path: Path, command: str) -> HookCheck:
    if queries.output(path.parent, *shlex.split(command), "--help"):
        return _installed(path)
    return HookCheck(False, f"{path} calls a guard that does not run: {command}")


def _installed(path: Path) -> HookCheck:
    return HookCheck(True, f"{path} calls the guard.")


def _git_path(folder: Path, *question: str) -> Path:
    if path := queries.output(folder, "git", "rev-parse", "--path-format=absolute", *question):
        return Path(path)
    raise CannotInstall(f"{folder} is not in a git checkout. Run this in the one to guard.")


def _read(path: Path) -> Settings:
    content = path.read_bytes() if path.exists() else b""
    try:
        settings = json.loads(content) if content.strip() else {}
    except ValueError as error:
        raise CannotInstall(f"{path} is not valid JSON ({error}). Mend it first.") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(_is_groups(hooks.get(e, [])) for e in _MATCHERS):
        shape = '{"hooks": {"EVENT": [{"hooks": [...]}]}}'
        raise CannotInstall(f"{path} should look like {shape}. Mend it first.")
    return dict(settings)


def _is_groups(groups: object) -> bool:
    return isinstance(groups, list) and all(
        isinstance(group, dict) and isinstance(group.get("hooks"), list) for group in groups
    )


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OUR_COMMAND.search(str(hook.get("command"))))


def _our_commands(settings: Settings) -> dict[str, str]:
    return {
        event: hook["command"]
        for event in _MATCHERS
        for group in settings.get("hooks", {}).get(event, [])
        for hook in filter(_is_ours, group["hooks"])
    }


def _without_ours(settings: Settings) -> Settings:
    settings = deepcopy(settings)
    hooks = settings.get("hooks", {})
    for event in _MATCHERS.keys() & hooks.keys():
        for group in hooks[event]:
            group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
        hooks[event] = [group for group in hooks[event] if group["hooks"]]
        if not hooks[event]:
            del hooks[event]
    if not hooks:
        settings.pop("hooks", None)
    return settings
