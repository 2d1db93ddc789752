"""The database, the hubs that are using it, and the address that a hub would listen on."""

import os
import socket
import time
from pathlib import Path

import aiohttp

from onelane.bot.core.policy import Timing
from onelane.bot.core.store import StoreError
from onelane.common.outgoing import new_session
from onelane.handlers.doctor.report import Diagnoses, explained
from onelane.handlers.settings import DatabaseSettings
from onelane.handlers.settings.http import HttpSettings
from onelane.storage.database import is_postgres, reading, sqlite_path
from onelane.storage.migrate import Pulse, pulses_of, versions_of
from onelane.storage.sql import MIGRATIONS, QUERIES
from onelane.worker.client import endpoint

_ASK_SECONDS = 5
_MEND = "Check DATABASE_URL."


async def check_database(
    found: Diagnoses, settings: DatabaseSettings, http: HttpSettings | None, timing: Timing
) -> int | None:
    """Return how many hubs of this seat are running, or None if that cannot be told."""
    url = settings.database
    if http and http.dyno and not is_postgres(url):
        mend = "Set DATABASE_URL to a PostgreSQL database."
        found.add("Database", False, "DYNO is set, so a SQLite file is lost at each restart", mend)
        return None
    try:
        detail, replicas = await _look(url)
    except StoreError as error:
        finding = explained("Database", False, str(error))
        found.append(finding._replace(mend=finding.mend or _MEND))
        return None
    if is_postgres(url):
        replicas = [it for it in replicas if abs(time.time() - it.seen_at) < timing.margin]
    else:  # a file's hub records no pulse, and leaves its row behind if it is killed
        replicas = [it for it in replicas if await _answers(it.seat)]
    if stranger := next((it for it in replicas if it.seat != settings.onelane_seat), None):
        mend = "Give each seat its own DATABASE_URL."
        found.add("Database", False, f"seat {stranger.seat} is using it", mend)
        return None
    found.add("Database", True, detail)
    return len(replicas)


async def check_needs_no_slack(found: Diagnoses, settings: DatabaseSettings) -> None:
    url = settings.database
    try:
        has_board = (is_postgres(url) or sqlite_path(url).exists()) and await _has_board(url)
    except StoreError:
        found.add("Slack", None, "the database, which says whether it is needed, cannot be read")
        return
    if has_board:
        mend = "Set the three SLACK_ settings again, or run `onelane slack detach`."
        found.add("Slack", False, "it is not set, but this database has a Slack board", mend)
    else:
        mend = "To add Slack, start with `onelane manifest`."
        found.add("Slack", True, "not set, so this hub shares red main with no other seat", mend)


async def _has_board(url: str) -> bool:
    async with reading(url) as driver:
        return bool(await versions_of(driver) and await driver.fetch(QUERIES["any_board"]))


def check_hub(found: Diagnoses, http: HttpSettings, running: int) -> None:
    host, port = http.listen
    if running:
        found.add("Hub", True, f"{running} running")
        return
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        mend = "Give this hub a host:port of its own in ONELANE_LISTEN."
        found.add("Hub", False, f"it cannot listen on {host}:{port} ({error.strerror})", mend)
    else:
        found.add("Hub", True, f"not running; `onelane serve` can listen on {host}:{port}")


async def _look(url: str) -> tuple[str, list[Pulse]]:
    name = "PostgreSQL"
    if not is_postgres(url):
        name = str(path := sqlite_path(url))
        _require_writable(path)
        if not path.exists():
            return f"the hub will make {path}", []
    async with reading(url) as driver:
        await driver.check_encoding()
        versions = await versions_of(driver)
        replicas = await pulses_of(driver) if versions else []
    if versions != MIGRATIONS.keys():
        return f"{name}, which the hub will migrate when it starts", replicas
    return f"{name}, at schema {max(versions)}", replicas


def _require_writable(path: Path) -> None:
    folder = next(parent for parent in path.parents if os.access(parent, os.F_OK))
    places = [folder, path] if os.access(path, os.F_OK) else [folder]
    if not folder.is_dir() or not all(os.access(place, os.W_OK) for place in places):
        raise StoreError(f"{path} cannot be written. Set DATABASE_URL to a place that can be.")


async def _answers(seat: str) -> bool:
    """Whether the seat's hub is up on this machine. Another's would refuse its token."""
    try:
        url, token = endpoint.read(endpoint.file_for(seat))
        async with (
            new_session(_ASK_SECONDS) as session,
            session.get(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"}) as response,
        ):
            return response.ok
    except (endpoint.NoHub, aiohttp.ClientError, TimeoutError):
        return False
