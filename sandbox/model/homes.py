"""The settings that point each agent at the model, with a made-up key."""

import json
from pathlib import Path

_KEY = "made-up-key"

_CODEX = """\
model = "scripted"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""

_SWITCHED_ON = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_MODELS_FETCH",
)


def furnish(home: Path, url: str) -> dict[str, str]:
    """Write the agents' files in a fresh `home`, and return the variables that go with them."""
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    opencode = {
        "model": "anthropic/claude-sonnet-4-5",
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
    }
    # Before it loads any plugin, opencode waits for npm, unless this seems to be installed.
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    files = {
        ".codex/config.toml": _CODEX.format(url=url),
        ".gemini/settings.json": json.dumps(gemini),
        ".config/opencode/opencode.json": json.dumps(opencode),
        ".config/opencode/package-lock.json": json.dumps(installed),
        ".config/opencode/node_modules/.keep": "",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        with (home / name).open("x") as file:  # never over somebody's real settings
            file.write(text)
    return dict.fromkeys(_SWITCHED_ON, "1") | {
        "HOME": str(home),
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": _KEY,
        "OPENAI_API_KEY": _KEY,
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": _KEY,
        "GEMINI_MODEL": "gemini-2.5-pro",  # left to choose, it asks the model which to use
    }
