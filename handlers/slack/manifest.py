"""The Slack app's manifest. `manifest.yml` is this, with the default names."""

import json
from collections.abc import Collection
from typing import Any
from urllib.parse import quote, urlencode

from onelane.handlers.slack.markup import slash_name

ADD_TASK = "add_task"  # the message shortcut

SCOPES = {
    "app_mentions:read": "commands typed as mentions",
    "channels:history": "reading claims, and tasks' threads, in a public channel",
    "channels:read": "finding a public channel by its name, and checking who shares it",
    "chat:write": "claims, answers and alarms",
    "commands": "slash commands and the message shortcut",
    "groups:history": "reading claims, and tasks' threads, in a private channel",
    "groups:read": "finding a private channel by its name, and checking who shares it",
    "im:history": "reading direct messages to the app",
    "im:write": "never repeating a direct message whose first post went unconfirmed",
    "users:read": "keeping tasks from guests, and knowing people's names and time zones",
}

_COMMANDS = {
    "redmain": ("One owner for a red main", "status | report SHA | pr NUMBER | fixed | help"),
    "blocker": ("One owner for any other blocker", "status | report KEY | clear KEY | help"),
    "allocate": ("Tasks, agents and leases", "add TITLE | join | mine | why ID | help"),
}


def manifest(name: str = "onelane", suffix: str = "") -> dict[str, Any]:
    commands = [
        {
            "command": slash_name(group, suffix),
            "description": description,
            "usage_hint": hint,
            "should_escape": True,
        }
        for group, (description, hint) in _COMMANDS.items()
    ]
    return {
        "display_information": {
            "name": name,
            "description": "One owner per blocker and one allocator, for swarms of coding agents",
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": name, "always_online": True},
            "shortcuts": [
                {
                    "name": "Make a task",
                    "type": "message",
                    "callback_id": ADD_TASK,
                    "description": "Turn this message into a task",
                }
            ],
            "slash_commands": commands,
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": {
                "bot_events": [
                    "app_home_opened",
                    "app_mention",
                    "message.channels",
                    "message.groups",
                    "message.im",
                ]
            },
            "interactivity": {"is_enabled": True},
            "socket_mode_enabled": True,
        },
    }


def gained_by_reinstalling(granted: Collection[str]) -> list[str]:
    """Slack lists a token's scopes but not its app's events, so the scope stands for its event."""
    return [f"{purpose} ({scope})" for scope, purpose in SCOPES.items() if scope not in granted]


def creation_link(document: dict[str, Any]) -> str:
    """Opens Slack's page for a new app, filled in."""
    query = {"new_app": 1, "manifest_json": json.dumps(document, separators=(",", ":"))}
    return f"https://api.slack.com/apps?{urlencode(query, quote_via=quote)}"


def as_yaml(document: dict[str, Any]) -> str:
    import yaml  # which the hub does without

    return yaml.safe_dump(document, sort_keys=False, width=100)
