"""The Slack app: its tokens and scopes, who else is connected to it, and Slack's clock."""

import asyncio
import time
from email.utils import parsedate_to_datetime

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.policy import Timing
from onelane.bot.core.text import count
from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.handlers.doctor.report import Diagnoses
from onelane.handlers.slack.api.client import checked, untrusted
from onelane.handlers.slack.api.workspace import (
    SlackWorkspace,
    check_app_token,
    identify,
    require_scopes,
)
from onelane.handlers.slack.manifest import gained_by_reinstalling

_CONNECTIONS = "Other connections"
_MOST_CONNECTIONS = 10
_HELLO_SECONDS = 10
_RECOUNT_SECONDS = 1


async def check_bot(found: Diagnoses, web: AsyncWebClient) -> SlackWorkspace | None:
    workspace = None
    with found.checking("Bot token") as passed:
        workspace = await identify(web, needs=())
        passed(f"@{workspace.bot_name} in {workspace.url}")
    if workspace is None:
        found.add("Scopes, clock and channels", None, "they need the bot token")
    elif not workspace.scopes:
        mend = "Compare the app's OAuth & Permissions page with `onelane manifest`."
        found.add("Scopes", None, "Slack did not list them", mend)
    else:
        with found.checking("Scopes") as passed:
            require_scopes(workspace.scopes)
            passed(", ".join(sorted(workspace.scopes)))
        if gains := gained_by_reinstalling(workspace.scopes):
            mend = (
                "Paste `onelane manifest`, with this app's --name and --suffix, into its App "
                "Manifest page, then reinstall it. Everything else works as it is."
            )
            found.add("A reinstall would add", True, "; ".join(gains), mend)
    return workspace


async def check_clock(found: Diagnoses, web: AsyncWebClient, timing: Timing) -> None:
    with found.checking("Clock") as passed:
        sent = time.time()
        response = await checked(web.auth_test())
        try:
            theirs = parsedate_to_datetime(response.headers.get("Date", "")).timestamp()
        except ValueError:
            found.add("Clock", None, "Slack did not give its time", "Check that NTP is on.")
            return
        # Only what is certain: the header is in whole seconds, and the call took time.
        ahead, behind = sent - (theirs + 1), theirs - time.time()
        skew = max(ahead, behind)
        detail = f"{skew:.1f} s {'ahead of' if ahead > behind else 'behind'} Slack's"
        # Two seats can be wrong in opposite directions, so each has half of the margin.
        if skew > (allowed := timing.margin / 2):
            mend = f"Turn on network time (NTP). Claims are safe only within {allowed:g} s."
            found.add("Clock", False, detail, mend)
        else:
            passed(detail if skew > 0 else "agrees with Slack's")


async def check_socket(found: Diagnoses, web: AsyncWebClient, token: str, hubs: int | None) -> None:
    """`hubs` is how many connections are this seat's own, if that is known."""
    with found.checking("App token") as passed:
        others = await _connections(web, token)
        if others > (hubs or 0):
            await asyncio.sleep(_RECOUNT_SECONDS)  # a link that has just closed may be counted
            others = await _connections(web, token)
        passed("Socket Mode connects")
        if others <= (hubs or 0):
            found.add(_CONNECTIONS, True, "only this seat's hub" if others else "none")
        elif hubs is None:
            mend = "Mend the database or its settings, which say whether this seat's hub is up."
            found.add(_CONNECTIONS, None, f"{others} open, perhaps this seat's", mend)
        else:
            found.add(
                _CONNECTIONS,
                False,
                f"{count(others - hubs, 'connection')} from elsewhere will take some of this "
                "app's commands and events",
                "If a hub has just lost its network, wait for Slack to drop its old connection. "
                "Otherwise stop the other process, or give each seat its own app: "
                "onelane manifest --suffix NAME",
            )


async def _connections(web: AsyncWebClient, token: str) -> int:
    """How many others the app has. Ours acknowledges nothing, so Slack sends any event again."""
    url = await check_app_token(web, token)
    assert web.session is not None
    try:
        async with web.session.ws_connect(url) as link:
            hello = await link.receive_json(timeout=_HELLO_SECONDS)
    except (aiohttp.ClientError, TimeoutError, TypeError, ValueError) as error:
        # The URL holds a ticket, and the error would repeat it.
        unopened = CallFailed(Fault.UNCLEAR, f"no WebSocket opened ({type(error).__name__})")
        raise untrusted(error) or unopened from None
    if hello.get("reason") == "too_many_websockets":
        return _MOST_CONNECTIONS
    if "num_connections" not in hello:
        raise CallFailed(Fault.UNCLEAR, "the WebSocket did not start with Slack's hello")
    return int(hello["num_connections"]) - 1
