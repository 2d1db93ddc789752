"""The guard in a checkout's settings for a coding agent, beside whatever is there."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from onelane.common import atomic
from onelane.worker.git import queries
from onelane.worker.guard import failsafe
from onelane.worker.guard.dialects import DIALECTS
from onelane.worker.guard.hooks import calls, jsonc, opencode, switches
from onelane.worker.guard.hooks.calls import CannotInstall, HookCheck, Settings

_OUR_COMMAND = re.compile(rf"(?:onelane|-m handlers) guard (?:{'|'.join(DIALECTS)})\b")


class AgentHooks(ABC):
    def __init__(self, agent: str, folder: Path, file: str, *, shared: bool) -> None:
        self.name, self._dialect = agent, DIALECTS[agent]
        self._top = calls.git_path(folder, "--show-toplevel")
        self.path = self._top / file
        self._exclusion = f"# {calls.SIGNATURE}\n/{file}\n".encode()
        self._shared = shared

    @abstractmethod
    def _commands(self) -> dict[str, str]:
        """Ours, by event."""

    @abstractmethod
    def _write(self, options: Sequence[str], *, portable: bool) -> None: ...

    @abstractmethod
    def _erase(self) -> None: ...

    def validate(self) -> None:
        if file := next((it for it in self.path.parents if it.is_file()), None):
            raise CannotInstall(f"{file} should be a folder. Move it, or choose with --only.")
        self._commands()

    def install(self, options: Sequence[str]) -> None:
        """A file that is not to be committed names this machine's Python, and git ignores it."""
        is_tracked = queries.output(self._top, "git", "ls-files", "--", str(self.path))
        is_shared = self._shared or bool(is_tracked)
        self._write(options, portable=is_shared)
        self._set_excluded(not is_shared)

    def is_outdated(self) -> bool:
        command = self._commands().get(self._dialect.before)
        return command is not None and failsafe.CONFIRM not in command

    def renew(self) -> bool:
        if not (script := "\n".join(self._commands().values())):
            return False
        self._shared = self._shared or calls.PORTABLE in script
        self.install(calls.options_in(self.path, script))
        return True

    def remove(self) -> bool:
        if not self._commands():
            return False
        self._erase()
        for folder in self.path.parents:
            if self._top in folder.parents and not any(folder.iterdir()):
                folder.rmdir()
        self._set_excluded(False)
        return True

    def check(self) -> HookCheck:
        commands = self._commands()
        if missing := [event for event in self._dialect.events if event not in commands]:
            news = f"{self.path} has no guard on {', '.join(missing)}."
            return HookCheck(news, calls.INSTALL, is_installed=bool(commands))
        return calls.check(self.path, commands[self._dialect.before])

    def why_skipped(self) -> HookCheck | None:
        """Whether the agent's own settings keep it from running these hooks."""
        return None

    def _set_excluded(self, excluded: bool) -> None:
        path = calls.git_path(self._top, "--git-path", "info/exclude")
        rules = path.read_bytes() if path.exists() else b""
        if (self._exclusion in rules) != excluded:
            changed = self._exclusion + rules if excluded else rules.replace(self._exclusion, b"")
            atomic.write(path, changed)

    def _text(self) -> str:
        try:
            return self.path.read_bytes().decode() if self.path.exists() else ""
        except UnicodeDecodeError:
            raise CannotInstall(f"{self.path} is not UTF-8. Mend it first.") from None


class PluginFile(AgentHooks):
    def validate(self) -> None:
        super().validate()
        if self.path.exists() and not self._commands():
            raise CannotInstall(f"{self.path} is not Onelane's. Rename it first.")

    def _commands(self) -> dict[str, str]:
        return opencode.commands_in(self._text())

    def _write(self, options: Sequence[str], *, portable: bool) -> None:
        atomic.write(self.path, opencode.plugin(options, portable=portable))

    def _erase(self) -> None:
        self.path.unlink()


class SettingsFile(AgentHooks):
    _condition = ""  # shell that starts each of our hooks

    def why_skipped(self) -> HookCheck | None:
        settings = self._parsed(self._text())
        positions = {event: group for event, group, _ in self._ours(settings)}
        return switches.why_skipped(self.name, self.path, settings, positions)

    def _commands(self) -> dict[str, str]:
        settings = self._parsed(self._text())
        return {
            event: settings["hooks"][event][group]["hooks"][index]["command"]
            for event, group, index in self._ours(settings)
        }

    def _write(self, options: Sequence[str], *, portable: bool) -> None:
        text = self._text()
        if self.path.exists() and not self._commands():
            atomic.write(self._original(), text.encode(), 0o600)
        text = text if text.strip("\ufeff \t\r\n") else "{}\n"
        if "hooks" not in jsonc.loads(text):
            text = jsonc.add(text, [], {}, "hooks")
        for event, group in calls.groups(self.name, options, portable=portable).items():
            group["hooks"][0]["command"] = self._condition + group["hooks"][0]["command"]
            text = self._with(text, event, group)
        atomic.write(self.path, text.encode())

    def _with(self, text: str, event: str, ours: Settings) -> str:
        """Ours is replaced where it stands, since Codex trusts each hook by its position."""
        settings = self._parsed(text)
        for _, group, index in (it for it in self._ours(settings) if it[0] == event):
            return jsonc.replace(text, ["hooks", event, group, "hooks", index], ours["hooks"][0])
        if event in settings["hooks"]:
            return jsonc.add(text, ["hooks", event], ours)
        return jsonc.add(text, ["hooks"], [ours], event)

    def _erase(self) -> None:
        """The file comes back byte for byte, unless it has been edited since."""
        text, original = self._without_ours(self._text()), self._original()
        before = original.read_bytes().decode() if original.exists() else None
        if before is not None and self._gist(before) == self._gist(text):
            atomic.write(self.path, before.encode())
        elif any(self._gist(text)):
            atomic.write(self.path, text.encode())
        else:
            self.path.unlink()
        original.unlink(missing_ok=True)

    def _without_ours(self, text: str) -> str:
        for event, group, index in reversed(list(self._ours(self._parsed(text)))):
            place: list[str | int] = ["hooks", event, group, "hooks", index]
            hooks = jsonc.loads(text)["hooks"]
            holders = (hooks[event][group]["hooks"], 3), (hooks[event], 2), (hooks, 1)
            for holder, depth in holders:  # what held nothing else goes too
                if len(holder) > 1:
                    break
                place = place[:depth]
            text = jsonc.remove(text, place)
        return text

    def _gist(self, text: str) -> tuple[Settings, list[str]]:
        settings = self._parsed(text)
        hooks = {event: it for event, it in settings.pop("hooks", {}).items() if it != []}
        return settings | ({"hooks": hooks} if hooks else {}), jsonc.comments(text)

    def _original(self) -> Path:
        agent = "" if self.name == "claude" else f"{self.name}-"
        return calls.git_path(self._top, "--git-path", f"onelane-{agent}{self.path.name}.original")

    def _ours(self, settings: Settings) -> Iterator[tuple[str, int, int]]:
        for event in self._dialect.events:
            for position, group in enumerate(settings.get("hooks", {}).get(event, [])):
                for index, hook in enumerate(group["hooks"]):
                    command = str(hook.get("command")) if isinstance(hook, dict) else ""
                    if _OUR_COMMAND.search(command) and command.startswith(self._condition):
                        yield event, position, index

    def _parsed(self, text: str) -> Settings:
        settings = calls.settings_in(text, str(self.path))
        with suppress(AttributeError, TypeError, KeyError):
            events = [settings.get("hooks", {}).get(it, []) for it in self._dialect.events]
            lists = [*events, *(group["hooks"] for groups in events for group in groups)]
            if all(isinstance(it, list) for it in lists):
                return settings
        shape = '{"hooks": {"EVENT": [{"hooks": [...]}]}}'
        raise CannotInstall(f"{self.path} should look like {shape}. Mend it first.")


class GeminiUserSettings(SettingsFile):
    """Hooks that act in one repository, from the user's own settings.

    Gemini ignores a checkout's under `--skip-trust`, in a subfolder and in a new worktree, and
    there git's hook cannot stand in.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__("gemini", folder, str(self.file()), shared=False)
        ours = shlex.quote(str(calls.git_path(folder, "--git-common-dir")))
        here = "git rev-parse --path-format=absolute --git-common-dir 2>/dev/null"
        self._condition = f'[ "$({here})" = {ours} ] || exit 0\n'

    @staticmethod
    def file() -> Path:
        return switches.home_of("gemini") / "settings.json"

    def install(self, options: Sequence[str]) -> None:
        self._write(options, portable=False)

    def _original(self) -> Path:
        return self.path.with_suffix(".before-onelane")
