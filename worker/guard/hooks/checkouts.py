"""All of a checkout's hooks."""

import shutil
from contextlib import suppress
from pathlib import Path

from onelane.worker.guard.dialects import DIALECTS
from onelane.worker.guard.hooks.agents import (
    AgentHooks,
    GeminiUserSettings,
    PluginFile,
    SettingsFile,
)
from onelane.worker.guard.hooks.calls import CannotInstall, HookCheck
from onelane.worker.guard.hooks.git import GitHook

Hook = GitHook | AgentHooks

NAMES = ("git", *DIALECTS)


def hook(name: str, folder: Path, *, shared: bool = False) -> Hook:
    if name == "git":
        return GitHook(folder)
    if name == "opencode":
        return PluginFile(name, folder, ".opencode/plugins/onelane.js", shared=shared)
    is_set_up = GeminiUserSettings.file().exists() or is_on_this_machine("gemini")
    if name == "gemini" and is_set_up and not shared:
        return GeminiUserSettings(folder)
    file = {
        "claude": ".claude/settings.json" if shared else ".claude/settings.local.json",
        "codex": ".codex/hooks.json",
        "gemini": ".gemini/settings.json",
    }[name]
    return SettingsFile(name, folder, file, shared=shared)


def places(name: str, folder: Path) -> list[Hook]:
    """Wherever the guard may be. Some agents have a second file, for committing."""
    own, shared = hook(name, folder), hook(name, folder, shared=True)
    return [own] if own.path == shared.path else [own, shared]


def check(name: str, folder: Path, *, is_used: bool) -> list[HookCheck]:
    """Any one place will do, but each that has the guard must work."""
    found = [(it, it.check()) for it in places(name, folder)]
    installed = [
        (is_used and not result.mend and it.why_skipped()) or result
        for it, result in found
        if result.is_installed
    ]
    if name == "gemini" and found[0][1].is_installed:
        return installed[:1]  # the user's own settings need no trust in the folder
    return installed or ([found[0][1]] if is_used else [])


def is_on_this_machine(name: str) -> bool:
    return shutil.which(name) is not None


def outdated(folder: Path, *, shared: bool = True) -> list[Hook]:
    """The hooks of the checkout around `folder` that an earlier version wrote."""
    try:
        hooks = [GitHook(folder), *places("claude", folder)[: 2 if shared else 1]]
    except CannotInstall:
        return []  # it is in no checkout
    found = []
    for it in hooks:
        with suppress(CannotInstall):  # Claude Code runs no hook from a file that is not valid
            if it.is_outdated():
                found.append(it)
    return found
