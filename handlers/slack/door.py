"""Opening the Slack door: asking who and where the hub is, then starting its loops."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from onelane.bot.core.operations import overtaking
from onelane.bot.messaging.pacing import Pacer
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.ownership.election.mirror import Mirror
from onelane.bot.ownership.registry import BoardSpec, BranchSpec
from onelane.handlers.hub.context import Hub
from onelane.handlers.settings import SlackAccess
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack import acknowledging
from onelane.handlers.slack.api.client import BoardClient, slack_session, web_client
from onelane.handlers.slack.api.connection import Connection
from onelane.handlers.slack.api.directory import Directory
from onelane.handlers.slack.api.workspace import check_app_token, find_channel, identify
from onelane.handlers.slack.app import build_app
from onelane.handlers.slack.colleagues import Colleagues
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.markup import Voice
from onelane.handlers.slack.postman import SlackPostman
from onelane.handlers.slack.slash import SlashCommands


async def check(access: SlackAccess, api_url: str) -> None:
    """Raise what `connect` would, with no database."""
    async with slack_session() as session:
        web = web_client(access.bot_token, api_url, session)
        await find_channel(web, await identify(web), access.channel)
        await check_app_token(web, access.app_token)


async def connect(hub: Hub, access: SlackAccess) -> SlackDoor:
    settings, writer = hub.settings, hub.writer
    trace = hub.metrics.slack_trace(settings.onelane_slack_api_url)
    session = await hub.stack.enter_async_context(slack_session(trace))
    pacer = Pacer(settings.onelane_sandbox_speedup)
    web = web_client(access.bot_token, settings.onelane_slack_api_url, session, pacer)
    directory = Directory(writer, web, access.app_token)
    workspace = await directory.workspace()
    if setting := settings.onelane_alarm_channel:
        channel = await directory.channel(workspace, setting)
        writer.policy = replace(writer.policy, alarm_channel=channel)
    voice = Voice(workspace.bot_name, settings.onelane_command_suffix)
    connection = Connection(access.app_token, writer, hub.leadership.name)
    hub.probes["socket"] = connection.is_up
    people = Colleagues(web, workspace)
    return SlackDoor(writer, session, web, directory, workspace, voice, connection, pacer, people)


async def with_boards(
    door: SlackDoor, default_channel: str, branches: Mapping[BranchSpec, str | None]
) -> list[BranchSpec]:
    """Each branch, with the board in its own channel, or else in the default one."""
    default = await door.directory.channel(door.workspace, default_channel)
    specs: dict[str, BranchSpec] = {}
    for spec, own in branches.items():
        channel = await door.directory.channel(door.workspace, own) if own else default
        if channel in specs:
            raise CannotStart(
                f"{specs[channel].repository} and {spec.repository} share a channel, where a claim "
                "on one would hold the other. Give each its own `channel` in onelane.toml."
            )
        specs[channel] = replace(spec, board=BoardSpec(channel, door.workspace.url))
    return list(specs.values())


async def start(hub: Hub, door: SlackDoor) -> None:
    client = BoardClient(door.web, door.workspace.us)
    with overtaking():
        boards = await hub.writer.decide(lambda txn: list(txn.model[Bridge].boards))
        for board in boards:
            hub.keep_leading("mirror", Mirror(hub.writer, client, board).step)
    postman = SlackPostman(door.web, door.session, door.voice, hub.settings.webhook)
    hub.deliver_through(postman, door.pacer)
    # It unwinds after the socket closes, and before the courier does.
    hub.stack.push_async_callback(acknowledging.finish)
    app, reply = build_app(hub, door, boards), SlashCommands(door).reply
    hub.keep_running("socket", partial(door.connection.run, app, reply))
