"""Opening the Slack door: asking who and where the hub is, then starting its loops."""

from functools import partial

import structlog
from msgspec.structs import replace

from onelane.bot.ownership.election.mirror import Mirror
from onelane.bot.ownership.registry import BoardSpec
from onelane.handlers.hub.context import Hub
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack import acknowledging
from onelane.handlers.slack.app import build_app
from onelane.handlers.slack.client import BoardClient, slack_session, web_client
from onelane.handlers.slack.connection import Connection
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.directory import Directory
from onelane.handlers.slack.markup import Voice
from onelane.handlers.slack.postman import SlackPostman

log = structlog.get_logger()


async def connect(hub: Hub) -> SlackDoor:
    settings, writer = hub.settings, hub.writer
    trace = hub.metrics.slack_trace(settings.onelane_slack_api_url)
    session = await hub.stack.enter_async_context(slack_session(trace))
    app_token = settings.slack_app_token.get_secret_value()
    bot_token = settings.slack_bot_token.get_secret_value()
    web = web_client(bot_token, settings.onelane_slack_api_url, session)
    directory = Directory(writer, web, app_token)
    workspace = await directory.workspace()
    if setting := settings.onelane_alarm_channel:
        channel = await directory.channel(workspace, setting)
        writer.policy = replace(writer.policy, alarm_channel=channel)
    voice = Voice(workspace.bot_name, settings.onelane_command_suffix)
    connection = Connection(app_token, writer, hub.leadership.name)
    hub.probes["socket"] = connection.is_up
    return SlackDoor(writer, session, web, directory, workspace, voice, connection)


async def board_specs(hub: Hub, door: SlackDoor) -> list[BoardSpec]:
    settings = hub.settings
    default = await door.directory.channel(door.workspace, settings.slack_bridge_channel)
    if settings.watched and settings.github_credential is None:
        log.warning("github_not_watched", mend="ONELANE_REPO needs GITHUB_TOKEN or a GitHub App")
    if not settings.watched or settings.github_credential is None:
        return [BoardSpec(default, door.workspace.url)]
    specs: dict[str, BoardSpec] = {}
    for each in settings.watched:
        channel = await door.directory.channel(door.workspace, each.channel or default)
        if channel in specs:
            raise CannotStart(
                f"{specs[channel].repository} and {each.name} share a channel, where a claim on "
                "one would hold the other. Give each its own `channel` in onelane.toml."
            )
        specs[channel] = BoardSpec(channel, door.workspace.url, each.name, each.branch)
    return list(specs.values())


def start(hub: Hub, door: SlackDoor) -> None:
    client = BoardClient(door.web, door.workspace.us)
    for board in hub.boards:
        hub.keep_leading("mirror", Mirror(hub.writer, client, board).step)
    hub.deliver_through(SlackPostman(door.web, door.session, door.voice, hub.settings.webhook))
    # It unwinds after the socket closes, and before the courier does.
    hub.stack.push_async_callback(acknowledging.finish)
    hub.keep_running("socket", partial(door.connection.run, build_app(hub, door)))
