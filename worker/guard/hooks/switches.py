"""Settings with which an agent skips a hook that is there, and says nothing."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from onelane.worker.guard.hooks import calls, codex_trust
from onelane.worker.guard.hooks.calls import CannotInstall, HookCheck, Settings

_TAKE_OUT = "Take that setting out."


def home_of(agent: str) -> Path:
    """Where the agent keeps the user's settings and sign-in."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    places = {
        "claude": os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude",
        "codex": os.environ.get("CODEX_HOME") or Path.home() / ".codex",
        "gemini": Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini",
        "opencode": data / "opencode",
    }
    return Path(places[agent])


def read(path: Path) -> Settings:
    text = path.read_text("utf-8-sig", "replace") if path.exists() else ""
    if path.suffix != ".toml":
        return calls.settings_in(text, str(path))
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CannotInstall(f"{path} is not valid TOML ({error}). Mend it first.") from None


def why_skipped(
    agent: str, path: Path, settings: Settings, positions: Mapping[str, int]
) -> HookCheck | None:
    """`positions` has the place of the guard's entry among each event's."""
    if agent == "codex":
        return _by_codex(path, settings, positions)
    return _by_claude(path) if agent == "claude" else _by_gemini(path, settings)


def _by_claude(path: Path) -> HookCheck | None:
    nearest_first = path.with_name("settings.local.json"), path.with_name("settings.json")
    for file in (*nearest_first, home_of("claude") / "settings.json"):
        if (is_off := read(file).get("disableAllHooks")) is not None:
            return HookCheck(f"{file} sets disableAllHooks.", _TAKE_OUT) if is_off else None
    return None


def _by_codex(path: Path, settings: Settings, positions: Mapping[str, int]) -> HookCheck | None:
    theirs = read(file := home_of("codex") / "config.toml")
    if theirs.get("features", {}).get("hooks") is False:
        return HookCheck(f"{file} turns hooks off.", _TAKE_OUT)
    project = theirs.get("projects", {}).get(str(path.parents[1]), {})
    is_trusted = project.get("trust_level") == "trusted"
    for event, position in positions.items():
        key = codex_trust.key(str(path), event, position)
        state = theirs.get("hooks", {}).get("state", {}).get(key, {})
        fingerprint = codex_trust.fingerprint(event, settings["hooks"][event][position])
        is_trusted &= state.get("trusted_hash") == fingerprint and state.get("enabled", True)
    mend = "Start `codex` here, trust the folder, and trust Onelane's hooks in /hooks."
    return None if is_trusted else HookCheck(f"Codex skips {path} until it is trusted.", mend)


def _by_gemini(path: Path, settings: Settings) -> HookCheck | None:
    theirs = read(home_of("gemini") / "settings.json")
    if not (theirs.get("hooksConfig", {}) | settings.get("hooksConfig", {})).get("enabled", True):
        return HookCheck("Gemini's settings turn hooksConfig.enabled off.", _TAKE_OUT)
    asks = theirs.get("security", {}).get("folderTrust", {}).get("enabled", True)
    if (
        path.parent == home_of("gemini")
        or not asks
        or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
    ):
        return None
    rules = {
        Path(folder).parent if rule == "TRUST_PARENT" else Path(folder): rule
        for folder, rule in read(home_of("gemini") / "trustedFolders.json").items()
    }
    if next((rules[it] for it in path.parents if it in rules), "").startswith("TRUST"):
        return None
    mend = "Start `gemini` here and trust the folder, or run `onelane hooks install`."
    return HookCheck(f"Gemini skips {path} until its folder is trusted.", mend)
