"""Finding out, at start-up, whether Slack is set up as the hub needs."""

import re
from collections.abc import Awaitable, Collection

from msgspec import Struct
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from onelane.bot.messaging.failures import CallFailed
from onelane.bot.ownership.claims.messages import Identity
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack.api.client import checked
from onelane.handlers.slack.manifest import SCOPES

_ALWAYS_NEEDED = ("app_mentions:read", "chat:write", "commands")
_REINSTALL = "Add it on the app's OAuth & Permissions page, then reinstall the app."


class SlackIsDown(CannotStart):
    pass


class SlackWorkspace(Struct, frozen=True):
    us: Identity
    bot_name: str
    team_id: str
    url: str
    scopes: frozenset[str]
    enterprise_id: str | None = None  # the organisation, on Enterprise Grid


async def identify(web: AsyncWebClient, needs: Collection[str] = _ALWAYS_NEEDED) -> SlackWorkspace:
    mend = "Copy the Bot User OAuth Token from the app's OAuth & Permissions page."
    auth = await _asked(web.auth_test(), "SLACK_BOT_TOKEN", mend)
    if not auth.get("bot_id"):
        raise CannotStart(f"SLACK_BOT_TOKEN is not a bot's token. {mend}")
    scopes = frozenset(re.findall(r"[^\s,]+", auth.headers.get("x-oauth-scopes", "")))
    require_scopes(scopes, needs)
    us = Identity(auth["user_id"], auth["bot_id"])
    grid = auth.get("enterprise_id")
    return SlackWorkspace(us, auth["user"], auth["team_id"], auth["url"], scopes, grid)


def require_scopes(granted: Collection[str], needs: Collection[str] = _ALWAYS_NEEDED) -> None:
    """Nothing granted means that Slack did not say."""
    lacking = [f"{scope}, for {SCOPES[scope]}" for scope in needs if scope not in granted]
    if granted and lacking:
        raise CannotStart(f"The app lacks the scope {'; and '.join(lacking)}. {_REINSTALL}")


async def check_app_token(web: AsyncWebClient, app_token: str) -> str:
    """Return a socket's URL. Left to itself, the socket client retries a bad token for ever."""
    mend = (
        "Turn Socket Mode on, and make an app-level token with connections:write "
        "on the app's Basic Information page."
    )
    opened = await _asked(web.apps_connections_open(app_token=app_token), "SLACK_APP_TOKEN", mend)
    return str(opened["url"])


async def find_channel(web: AsyncWebClient, workspace: SlackWorkspace, setting: str) -> str:
    """The id of a channel that the bot can read, given its id, name or link."""
    invite = f"Check the setting, and type /invite @{workspace.bot_name} in the channel."
    by_id = re.fullmatch(r"(?:https://\S+/|<#)?([CG][A-Z0-9_]+)(?:[|/>]\S*)?", setting)
    channel = by_id[1] if by_id else await _by_name(web, workspace, setting.lstrip("#").lower())
    if channel is None:
        raise CannotStart(f"The bot is in no channel called {setting}. {invite}")
    await _asked(web.conversations_history(channel=channel, limit=1), f"reading {setting}", invite)
    return channel


async def _by_name(web: AsyncWebClient, workspace: SlackWorkspace, name: str) -> str | None:
    kinds = {"public_channel": "channels:read", "private_channel": "groups:read"}
    types = [kind for kind, scope in kinds.items() if scope in workspace.scopes] or list(kinds)
    cursor = None
    while True:
        call = web.users_conversations(types=types, exclude_archived=True, limit=200, cursor=cursor)
        page = await _asked(call, f"looking up #{name}", "Give the channel's id instead.")
        for channel in page["channels"]:
            if channel["name"] == name:
                return str(channel["id"])
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return None


async def _asked(call: Awaitable[AsyncSlackResponse], what: str, mend: str) -> AsyncSlackResponse:
    try:
        return await checked(call)
    except CallFailed as failure:
        if failure.needed_scope:
            mend = f"The app lacks the scope {failure.needed_scope}. {_REINSTALL}"
        elif failure.is_untrusted:
            raise SlackIsDown(f"Could not check {what}: {failure.error}.") from failure
        elif failure.is_outage:
            raise SlackIsDown(
                f"Could not check {what}: {failure.error}. Check the network, and start again."
            ) from failure
        raise CannotStart(f"Slack refused {what} ({failure.error}). {mend}") from failure
