"""A seat's files in the data folder, as it gains Slack or runs without it.

A database knows whether it has a board. These cover what it cannot: being the wrong database.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from onelane.bot.access import tokens
from onelane.bot.access.rows import Access
from onelane.bot.core.store import StoreError
from onelane.common import remembered
from onelane.common.api import UNNAMED_SEAT
from onelane.common.environment import account_folder
from onelane.handlers.hub.context import Hub
from onelane.handlers.settings.seat import database_file, last_ran_with_slack, no_slack_mark
from onelane.handlers.settings.startup import CannotStart
from onelane.storage.database import sole_hub
from onelane.worker.client import endpoint


def take_over(earlier: Path, seat: str) -> None:
    """Give the unnamed hub's database and token to the seat that it has become."""
    ours = database_file(seat)
    try:
        with sole_hub(earlier):
            with closing(sqlite3.connect(earlier, timeout=5)) as database:
                database.execute("PRAGMA journal_mode = DELETE")  # so that one file holds it all
            Path(f"{ours}-wal").unlink(missing_ok=True)  # a deleted database's would corrupt it
            earlier.rename(ours)
            _take_over_endpoint(seat)
    except (StoreError, sqlite3.Error, OSError) as error:
        raise CannotStart(
            f"Seat {seat} carries on from the hub that ran here with no Slack, and cannot take "
            f"over its data: {error}."
        ) from error


def require_one_folder(seat: str) -> None:
    """A checkout that has a hub of its own must not make a second of one of the account's seats."""
    file = endpoint.file_for(seat)
    if seat != UNNAMED_SEAT and not file.exists() and (account_folder() / file.name).exists():
        raise CannotStart(
            f"This checkout has a hub of its own, and seat {seat} has another. To use that "
            f"seat's, delete {remembered.path_of('hub').parent}. Or choose another ONELANE_SEAT."
        )


async def require_own_database(hub: Hub) -> None:
    """For a hub with no Slack: its seat must not be one that has Slack on another database."""
    seat = hub.settings.onelane_seat
    file = endpoint.file_for(seat)
    if last_ran_with_slack(seat) and not await _is_ours(hub, file):
        raise CannotStart(
            f"Seat {seat} last ran with Slack, on another database, and this hub could name a "
            "second owner. Run this in the folder of that seat's .env. For a separate hub, give "
            f"ONELANE_SEAT another name. If that seat is retired, delete {file}."
        )


async def record(hub: Hub) -> None:
    """Note whether the seat has Slack, and keep the token that it had before it was named."""
    seat = hub.settings.onelane_seat
    was_unnamed = await _is_ours(hub, endpoint.file_for(UNNAMED_SEAT))
    mark = no_slack_mark(seat)
    try:
        if was_unnamed:
            _take_over_endpoint(seat)
        if hub.settings.has_slack:
            mark.unlink(missing_ok=True)
        else:
            mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            mark.touch()
    except OSError as error:
        raise CannotStart(
            f"The data folder cannot be written ({error}). Set XDG_DATA_HOME to one that can be."
        ) from error


def _take_over_endpoint(seat: str) -> None:
    """Running workers keep their token, and the CLI still finds one hub."""
    for file_for in (no_slack_mark, endpoint.file_for):
        with suppress(FileNotFoundError):
            file_for(UNNAMED_SEAT).replace(file_for(seat))


async def _is_ours(hub: Hub, file: Path) -> bool:
    try:
        digest = tokens.digest_of(endpoint.read(file).token)
    except endpoint.NoHub:
        return False
    return await hub.writer.decide(lambda txn: digest in txn.model[Access].by_digest)
