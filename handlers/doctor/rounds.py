"""The checks in order. Each runs if the settings that it needs are right, whatever else is not."""

from typing import TypeVar

from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.policy import Timing
from onelane.handlers.doctor import agents, github, installs, machine, slack
from onelane.handlers.doctor.authors import list_authors
from onelane.handlers.doctor.report import Diagnoses, explained
from onelane.handlers.doctor.sample import Sample
from onelane.handlers.settings import DatabaseSettings, Settings
from onelane.handlers.settings.base import AppToken, FromEnvironment
from onelane.handlers.settings.board import BoardSettings, ClaimSettings
from onelane.handlers.settings.github import GitHubSettings
from onelane.handlers.settings.http import HttpSettings
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack.api.workspace import SlackWorkspace, find_channel
from onelane.handlers.slack.blockers.scan import slack_for

S = TypeVar("S", bound=FromEnvironment)

_NEEDS_SETTINGS = "its settings must be mended first"


class _SocketSettings(FromEnvironment):
    slack_app_token: AppToken
    """Only so that a good token is checked while other settings are wrong."""


async def examine(*, sample: bool) -> Diagnoses:
    found = Diagnoses()
    settings = _check_settings(found)
    board, claims = _part(BoardSettings), _part(ClaimSettings)
    hubs = await _check_machine(found, claims.timing if claims else Timing())
    if settings and not settings.has_slack:
        await machine.check_needs_no_slack(found, settings)
        if sample:
            found.add("Sample", None, "it needs Slack")
    elif board is None:
        found.add("Slack", None, _NEEDS_SETTINGS)
    else:
        await _check_slack(found, board, hubs, settings, sample)
    await _check_github(found)
    installs.check(found)
    agents.check(found)
    return found


def _check_settings(found: Diagnoses) -> Settings | None:
    try:
        settings = Settings.load()
    except CannotStart as error:
        found += (explained("Settings", False, line) for line in str(error).splitlines())
        return None
    found.add("Settings", True, f"seat {settings.onelane_seat}")
    return settings


def _part(kind: type[S]) -> S | None:
    try:
        return kind.load()
    except CannotStart:
        return None  # the check of all the settings has said why


async def _check_machine(found: Diagnoses, timing: Timing) -> int | None:
    database, http = _part(DatabaseSettings), _part(HttpSettings)
    if database is None:
        found.add("Database", None, _NEEDS_SETTINGS)
        return None
    hubs = await machine.check_database(found, database, http, timing)
    if http and hubs is not None:
        machine.check_hub(found, http, hubs)
    return hubs


async def _check_slack(
    found: Diagnoses,
    board: BoardSettings,
    hubs: int | None,
    settings: Settings | None,
    sample: bool,
) -> None:
    async with slack_for(board) as web:
        workspace = await slack.check_bot(found, web)
        if app := _part(_SocketSettings):
            await slack.check_socket(found, web, app.slack_app_token.get_secret_value(), hubs)
        if workspace is None:
            return
        await slack.check_clock(found, web, board.timing)
        channel = await _check_board(found, web, workspace, board, board.slack_bridge_channel)
        if settings:
            await _check_other_channels(found, web, workspace, settings, channel)
        if sample and settings and channel:
            with found.checking("Sample"):
                await Sample(found, web, workspace, channel, settings).run()
        elif sample:
            found.add("Sample", None, "it needs all of the settings, and the channel")


async def _check_board(
    found: Diagnoses,
    web: AsyncWebClient,
    workspace: SlackWorkspace,
    settings: ClaimSettings,
    name: str,
) -> str | None:
    if channel := await _check_channel(found, web, workspace, name):
        with found.checking("CLAIM authors"):
            await list_authors(found, web, workspace, channel, settings)
    return channel


async def _check_channel(
    found: Diagnoses, web: AsyncWebClient, workspace: SlackWorkspace, name: str
) -> str | None:
    channel = None
    with found.checking(f"Channel {name}") as passed:
        channel = await find_channel(web, workspace, name)
        passed("the bot is a member, and can read it")
    return channel


async def _check_other_channels(
    found: Diagnoses,
    web: AsyncWebClient,
    workspace: SlackWorkspace,
    settings: Settings,
    default: str | None,
) -> None:
    taken: dict[str, str] = {}
    for each in settings.watched:
        channel = default
        if each.channel:
            channel = await _check_board(found, web, workspace, settings, each.channel)
        if channel and (first := taken.setdefault(channel, each.name)) != each.name:
            mend = "Give each its own `channel` in onelane.toml."
            found.add(each.name, False, f"it shares a channel with {first}", mend)
    if settings.onelane_alarm_channel:
        await _check_channel(found, web, workspace, settings.onelane_alarm_channel)


async def _check_github(found: Diagnoses) -> None:
    if (settings := _part(GitHubSettings)) is None:
        found.add("GitHub", None, _NEEDS_SETTINGS)
    else:
        found += await github.check(settings)
