"""The hub, wired together: one database, its doors, and the loops between them."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import structlog
from msgspec.structs import replace

from onelane.bot.core import replicas
from onelane.bot.core.errors import Refusal
from onelane.bot.core.store import Store, StoreError
from onelane.bot.messaging.courier import Courier
from onelane.bot.ownership import registry
from onelane.bot.ownership.election.mirror import Mirror
from onelane.bot.seat.assembly import writer_for
from onelane.bot.tasks import staged_imports
from onelane.handlers.github import service as github
from onelane.handlers.http import server as http
from onelane.handlers.hub import export, periodic_jobs
from onelane.handlers.hub.context import Hub
from onelane.handlers.hub.leadership import Leadership
from onelane.handlers.hub.metrics import Metrics
from onelane.handlers.settings import Settings
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack import acknowledging, surfaces
from onelane.handlers.slack.app import build_app
from onelane.handlers.slack.client import BoardClient, slack_session, web_client
from onelane.handlers.slack.connection import Connection
from onelane.handlers.slack.directory import Directory
from onelane.handlers.slack.markup import Voice
from onelane.handlers.slack.postman import SlackPostman
from onelane.storage.database import is_postgres, open_store

log = structlog.get_logger()


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Hub]:
    async with AsyncExitStack() as stack:
        hub = await _assemble(stack, settings)
        await _join(hub)
        await hub.writer.decide(staged_imports.abandon_orphans)
        hub.boards = await hub.writer.decide(registry.register, await github.board_specs(hub))
        await http.start(hub)
        await github.start(hub)
        await export.start(hub)
        await _start_slack(hub)
        stack.enter_context(periodic_jobs.scheduled(hub.writer, hub.loops))
        log.info("hub_started", seat=settings.onelane_seat, replica=hub.leadership.name)
        yield hub
    log.info("hub_stopped")


async def _open_store(stack: AsyncExitStack, settings: Settings) -> Store:
    if settings.dyno and not is_postgres(settings.database):
        raise CannotStart(
            "DYNO is set, so this host's disk is wiped at every restart, and a SQLite database "
            "would lose its tasks, leases and claims. Set DATABASE_URL to a PostgreSQL database."
        )
    lock_seconds = replicas.patience_seconds(settings.timing)
    try:
        return await stack.enter_async_context(open_store(settings.database, lock_seconds))
    except StoreError as error:
        raise CannotStart(f"The database cannot be opened: {error}.") from error


async def _assemble(stack: AsyncExitStack, settings: Settings) -> Hub:
    store = await _open_store(stack, settings)
    metrics = Metrics()
    trace = metrics.slack_trace(settings.onelane_slack_api_url)
    session = await stack.enter_async_context(slack_session(trace))
    app_token = settings.slack_app_token.get_secret_value()
    bot_token = settings.slack_bot_token.get_secret_value()
    web = web_client(bot_token, settings.onelane_slack_api_url, session)
    writer = writer_for(store, settings.policy)
    stack.push_async_callback(writer.close)
    directory = Directory(writer, web, app_token)
    workspace = await directory.workspace()
    if setting := settings.onelane_alarm_channel:
        channel = await directory.channel(workspace, setting)
        writer.policy = replace(writer.policy, alarm_channel=channel)
    voice = Voice(workspace.bot_name, settings.onelane_command_suffix)
    leadership = Leadership(writer)
    connection = Connection(app_token, writer, leadership.name)
    return Hub(
        settings,
        writer,
        session,
        web,
        directory,
        workspace,
        voice,
        connection,
        stack,
        leadership,
        metrics,
    )


async def _join(hub: Hub) -> None:
    try:
        await hub.leadership.pulse()
    except Refusal as refusal:
        raise CannotStart(f"The database cannot be used. {refusal}") from refusal
    hub.stack.push_async_callback(hub.leadership.leave)
    if hub.writer.is_shared:
        hub.keep_running("pulse", hub.leadership.step)


async def _start_slack(hub: Hub) -> None:
    client = BoardClient(hub.web, hub.workspace.us)
    for board in hub.boards:
        hub.keep_leading("mirror", Mirror(hub.writer, client, board).step)
    secret = hub.settings.onelane_alarm_webhook
    webhook = secret.get_secret_value() if secret else None
    postman = SlackPostman(hub.web, hub.session, hub.voice, webhook)
    courier = Courier(hub.writer, postman, hub.leadership.name)
    hub.stack.push_async_callback(courier.close)
    hub.keep_running("courier", courier.run)
    hub.stack.push_async_callback(
        acknowledging.finish
    )  # after the socket closes, before the courier
    await surfaces.start(hub)
    hub.keep_running("socket", partial(hub.connection.run, build_app(hub)))
