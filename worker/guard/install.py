"""Putting the hooks in a checkout beside what is there, and taking them out again."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from onelane.common import atomic
from onelane.common.program import ONELANE
from onelane.worker.git import queries
from onelane.worker.guard import failsafe
from onelane.worker.guard import options as guard_options

Settings = dict[str, Any]

_MATCHERS = {"SessionStart": "", "PreToolUse": "Bash|mcp__.*", "PostToolUse": ""}
_OUR_COMMAND = re.compile(r"(?:onelane|-m handlers) guard claude\b")
_SIGNATURE = "# Written by `onelane hooks install`. `onelane hooks remove` undoes it."
_EXCLUSION = f"{_SIGNATURE}\n/.claude/settings.local.json\n".encode()
_RUN_THE_EARLIER_HOOK = '[ ! -x "$0.before-onelane" ] || send | "$0.before-onelane" "$@"\n'
_CALL = re.compile(r"(?m)^(?:send \| )?((?!\s*#).*guard (?:pre-push|claude)\b(.*))")
_INSTALL, _RENEW = "Run `onelane hooks install`.", "Run `onelane hooks renew`."


class CannotInstall(Exception):
    """Nothing was changed. The message names the cause and the mend."""


class HookCheck(NamedTuple):
    message: str
    mend: str | None = None  # None when all is well
    is_installed: bool = True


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
        guard = failsafe.around_pre_push(_guard("pre-push", options), _mains(options))
        script = f"#!/bin/sh\n{_SIGNATURE}\n{guard}\n{_RUN_THE_EARLIER_HOOK}"
        atomic.write(self.path, script.encode(), 0o777)

    def is_outdated(self) -> bool:
        return self._is_ours() and failsafe.CONFIRM not in self._script()

    def renew(self) -> bool:
        if not self._is_ours():
            return False
        self.install(_options_in(self.path, self._script()))
        return True

    def remove(self) -> bool:
        if not self._is_ours():
            return False
        self.path.unlink()
        if os.path.lexists(self._earlier):
            self._earlier.rename(self.path)
        return True

    def check(self) -> HookCheck:
        if not _CALL.search(self._script()):
            return HookCheck(f"{self.path} does not call the guard.", _INSTALL, is_installed=False)
        if not os.access(self.path, os.X_OK):
            mend = f"Run `chmod +x {shlex.quote(str(self.path))}`."
            return HookCheck(f"{self.path} is not executable, so git skips it.", mend)
        if self.is_outdated():
            return _from_earlier_version(self.path)
        return _runnable(self.path, self._script()) if self._is_ours() else _installed(self.path)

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
        guard = _guard("claude", options, portable=self._shared)
        deciding = failsafe.around_pre_tool_use(guard, _mains(options))
        for event, matcher in _MATCHERS.items():
            command = deciding if event == "PreToolUse" else guard
            hook = {"type": "command", "command": command, "timeout": 30}
            groups = settings.setdefault("hooks", {}).setdefault(event, [])
            groups.append({"matcher": matcher, "hooks": [hook]})
        atomic.write_json(self.path, settings)
        self._set_excluded(True)

    def is_outdated(self) -> bool:
        command = _our_commands(_read(self.path)).get("PreToolUse")
        return command is not None and failsafe.CONFIRM not in command

    def renew(self) -> bool:
        if not (commands := _our_commands(_read(self.path))):
            return False
        self.install(_options_in(self.path, "\n".join(commands.values())))
        return True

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
            news = f"{self.path} has no guard on {', '.join(missing)}."
            return HookCheck(news, _INSTALL, is_installed=bool(commands))
        if settings.get("disableAllHooks"):
            return HookCheck(f"{self.path} sets disableAllHooks.", "Take that setting out.")
        if self.is_outdated():
            return _from_earlier_version(self.path)
        return _runnable(self.path, commands["PreToolUse"])

    def _set_excluded(self, excluded: bool) -> None:
        """The local file names this machine's Python, so `git add .` must not pick it up."""
        rules = self._exclude.read_bytes() if self._exclude.exists() else b""
        if not self._shared and (_EXCLUSION in rules) != excluded:
            changed = _EXCLUSION + rules if excluded else rules.replace(_EXCLUSION, b"")
            atomic.write(self._exclude, changed)


def outdated(folder: Path, *, shared: bool = True) -> list[GitHook | ClaudeHooks]:
    """The hooks of the checkout around `folder` that an earlier version wrote."""
    try:
        hooks: list[GitHook | ClaudeHooks] = [GitHook(folder)]
        hooks += (ClaudeHooks(folder, shared=it) for it in sorted({False, shared}))
    except CannotInstall:
        return []  # it is in no checkout
    found = []
    for hook in hooks:
        with suppress(CannotInstall):  # Claude Code runs no hook from a file that is not valid
            if hook.is_outdated():
                found.append(hook)
    return found


def _guard(mode: str, options: Sequence[str], *, portable: bool = False) -> str:
    program = "PYTHONPATH= onelane" if portable else shlex.join(ONELANE)
    return f"{program} {shlex.join(['guard', mode, *options])}"


def _mains(options: Sequence[str]) -> list[str]:
    """What the failsafe cannot find out for itself."""
    branch = guard_options.read(list(options)).completed().branch
    return [branch] if branch else []


def _options_in(path: Path, script: str) -> list[str]:
    call = _CALL.search(script)
    try:
        options = [it for it in shlex.split(call[2] if call else "") if it != failsafe.CONFIRM]
        guard_options.read(options)
    except (ValueError, failsafe.Misuse) as error:
        raise CannotInstall(f"{path} has been edited: {error}. {_INSTALL}") from None
    return options


def _runnable(path: Path, script: str) -> HookCheck:
    command = call[1] if (call := _CALL.search(script)) else "false"
    if queries.output(path.parent, "/bin/sh", "-c", f"{command} --help"):
        return _installed(path)
    return HookCheck(f"{path} calls a guard that does not run: {command}", _RENEW)


def _installed(path: Path) -> HookCheck:
    return HookCheck(f"{path} calls the guard.")


def _from_earlier_version(path: Path) -> HookCheck:
    news = f"{path} is from an earlier version, and can let a push to main through."
    return HookCheck(news, _RENEW)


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
