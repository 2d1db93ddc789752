"""The hub, wired together: one database, its doors, and the loops between them."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import structlog

from onelane.bot.core import bulk, replicas
from onelane.bot.core.errors import Refusal
from onelane.bot.core.operations import overtaking
from onelane.bot.core.store import Store, StoreError
from onelane.bot.ownership.registry import BranchSpec
from onelane.bot.seat import succession
from onelane.bot.seat.assembly import writer_for
from onelane.bot.tasks.imports import staged_imports
from onelane.handlers.github import service as github
from onelane.handlers.http import server as http
from onelane.handlers.hub import export, periodic_jobs
from onelane.handlers.hub.context import Hub
from onelane.handlers.hub.leadership import Leadership
from onelane.handlers.hub.metrics import Metrics
from onelane.handlers.serve import seat_files, without_slack
from onelane.handlers.settings import Settings
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack import door as slack
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.web.door import WebDoor
from onelane.storage.database import is_postgres, open_store

log = structlog.get_logger()


@dataclass
class RunningHub(Hub):
    slack: SlackDoor | None = None


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[RunningHub]:
    await _find_the_database(settings)
    async with AsyncExitStack() as stack:
        hub = await _assemble(stack, settings)
        branches = github.branches(settings)
        specs = list(branches)
        if access := settings.slack:
            hub.slack = await slack.connect(hub, access)
            specs = await slack.with_boards(hub.slack, access.channel, branches)
        with overtaking():
            if not settings.slack:
                await seat_files.require_own_database(hub)
            await _join(hub, specs)
            await seat_files.record(hub)
            await hub.writer.decide(staged_imports.abandon_orphans)
            await hub.writer.decide(bulk.abandon_orphans)
        page = WebDoor(hub, hub.slack.colleagues if hub.slack else None)
        await http.start(hub, page.routes())
        stack.callback(page.close)
        await github.start(hub)
        await export.start(hub)
        await (slack.start(hub, hub.slack) if hub.slack else without_slack.start(hub))
        stack.enter_context(periodic_jobs.scheduled(hub.writer, hub.loops))
        log.info("hub_started", seat=settings.onelane_seat, replica=hub.leadership.name)
        yield hub
    log.info("hub_stopped")


async def _find_the_database(settings: Settings) -> None:
    if doubt := settings.wrong_folder:
        raise CannotStart(doubt)
    seat_files.require_one_folder(settings.onelane_seat)
    if (access := settings.slack) and (earlier := settings.file_before_slack):
        await slack.check(access, settings.onelane_slack_api_url)  # a typing slip moves nothing
        seat_files.take_over(earlier, settings.onelane_seat)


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


async def _assemble(stack: AsyncExitStack, settings: Settings) -> RunningHub:
    store = await _open_store(stack, settings)
    writer = writer_for(store, settings.policy)
    stack.push_async_callback(writer.close)
    leadership = Leadership(writer, has_slack=settings.has_slack)
    return RunningHub(settings, writer, stack, leadership, Metrics())


async def _join(hub: Hub, specs: list[BranchSpec]) -> None:
    try:
        joining = partial(succession.join, name=hub.leadership.name, specs=specs)
        hub.branches = await hub.writer.run(joining)
        await hub.leadership.pulse()
    except Refusal as refusal:
        raise CannotStart(f"The database cannot be used. {refusal}") from refusal
    hub.stack.push_async_callback(hub.leadership.leave)
    if hub.writer.is_shared:
        hub.keep_running("pulse", hub.leadership.step)
