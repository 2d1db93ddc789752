"""Which coding agents are installed here, signed in and guarded. None of them is run."""

from pathlib import Path

from onelane.common.environment import exported
from onelane.handlers.doctor.report import Diagnoses
from onelane.worker.agents import confinement
from onelane.worker.git import queries
from onelane.worker.guard.dialects import DIALECTS
from onelane.worker.guard.hooks import checkouts, switches
from onelane.worker.guard.hooks.calls import CannotInstall

_KEYS = {
    "claude": (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
        *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX"),
    ),
    "codex": ("CODEX_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"),
    "opencode": ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"),
}
_SIGN_IN = {
    "claude": (".credentials.json", "claude auth login"),
    "codex": ("auth.json", "codex login"),
    "gemini": ("oauth_creds.json", "gemini"),
    "opencode": ("auth.json", "opencode auth login"),
}


def check(found: Diagnoses) -> None:
    """These are notes, never failures: a hub's machine needs no agent."""
    for agent in filter(checkouts.is_on_this_machine, DIALECTS):
        try:
            mends = dict([_sign_in(agent), _guard(agent)])  # by the fact that each goes with
        except (CannotInstall, OSError) as error:
            mends = {"but its settings cannot be read": str(error)}
        if warning := confinement.warning(agent):
            mends["no working sandbox"] = warning
        detail = ", ".join(["installed", *mends])
        found.add(DIALECTS[agent].title, True, detail, " ".join(filter(None, mends.values())))


def _sign_in(agent: str) -> tuple[str, str]:
    home, (file, command) = switches.home_of(agent), _SIGN_IN[agent]
    keys = list(_KEYS[agent])
    if agent == "codex":
        settings = switches.read(home / "config.toml")
        provider = settings.get("model_providers", {}).get(settings.get("model_provider"), {})
        keys.append(provider.get("env_key", ""))
    if key := next(filter(exported, keys), None):
        return f"signed in by {key}", ""
    # On macOS, Claude Code's secret is in the keychain, and only its account is in a file.
    if (home / file).exists() or (
        agent == "claude" and "oauthAccount" in switches.read(Path.home() / ".claude.json")
    ):
        return "signed in", ""
    return "no sign-in found", f"If it asks for one, run `{command}`."


def _guard(agent: str) -> tuple[str, str]:
    if not queries.is_in_a_checkout(Path.cwd()):
        return "hooks not checked outside a checkout", ""
    for result in checkouts.check(agent, Path.cwd(), is_used=True):
        if result.mend:
            why = f"{result.message} " if result.is_installed else ""
            return "not guarded here", why + result.mend
    return "guarded", ""
