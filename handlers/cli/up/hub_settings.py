"""The settings for a hub that `up` starts.

It runs in an application's repository, where DATABASE_URL, PORT, SLACK_BOT_TOKEN or GITHUB_APP_ID
is likely to be the application's. So a name that others use too needs one of ours beside it.
"""

import os
from pathlib import Path
from typing import NamedTuple

from onelane.common.environment import dotenv

_OURS = ("ONELANE_", "CLAIM_TTL_MS")
_SHARED = ("SLACK_", "GITHUB_", "DATABASE_URL", "PORT", "DYNO")
_ONLY_FOR_SLACK = {"SLACK_BRIDGE_CHANNEL", "ONELANE_ADMINS", "ONELANE_MEMBERS"}
_WORTH_A_WORD = ("DATABASE_URL", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN")


class HubVariables(NamedTuple):
    given: dict[str, str]
    ignored: list[str]


def choose() -> HubVariables:
    exported = {name.upper(): it for name, it in os.environ.items() if it.strip()}
    settings = dotenv() | exported
    wanted = list(_OURS)
    if settings.keys() & _ONLY_FOR_SLACK:
        wanted.append("SLACK_")
    if settings.keys() & {"ONELANE_REPO", "ONELANE_CONFIG"} or Path("onelane.toml").exists():
        wanted.append("GITHUB_")
    others = {name: it for name, it in os.environ.items() if not name.upper().startswith(_SHARED)}
    ours = {name: it for name, it in settings.items() if name.startswith(tuple(wanted))}
    ours["ONELANE_ISSUES_NEED_STAGES"] = "true"  # which `up` sets only once the hub is running
    ignored = [name for name in _WORTH_A_WORD if name in settings and name not in ours]
    return HubVariables(others | ours, ignored)
