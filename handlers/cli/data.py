"""Commands that keep a hub running and its data safe. They work on the hub's machine."""

import os
import sys
from collections.abc import Coroutine, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from onelane.handlers.cli import output
from onelane.handlers.cli.output import Failure

if TYPE_CHECKING:
    from onelane.handlers.settings import DatabaseSettings
    from onelane.storage.restored_grants import RestoredGrants

T = TypeVar("T")


@click.command(short_help="Copy the database to a file, while the hub runs.")
@click.argument("path", type=click.Path(), default=".")
@output.json_option
def backup(path: str, as_json: bool) -> None:
    """Copy the database, as it is at one moment, to a new SQLite file. The hub may be running.

    PATH is the file's name, or a folder, in which it is named for the time.
    """
    from onelane.storage import transfer

    file = Path(path).expanduser().resolve()
    if file.is_dir() or path.endswith(os.sep):
        file /= f"onelane-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.db"
    rows = _copy("backed up", transfer.back_up(_database(), file))
    message = f"Backed up {sum(rows.values()):,} rows to {file}."
    output.report(message, as_json, path=str(file), rows=rows)


@click.command(short_help="Fill an empty database from a backup.")
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--keep-token",
    metavar="NAME",
    multiple=True,
    help="A token that has not been revoked since the backup. Give it once for each.",
)
@click.option("--keep-all-tokens", is_flag=True, help="No token has been revoked since the backup.")
@output.json_option
def restore(path: Path, keep_token: tuple[str, ...], keep_all_tokens: bool, as_json: bool) -> None:
    """Fill the database that DATABASE_URL names, which must be new or empty, from a backup.

    A backup cannot know of later revocations, so tokens are revoked unless you keep them.
    """
    from onelane.storage import transfer

    if keep_token and keep_all_tokens:
        raise click.UsageError("Give --keep-token or --keep-all-tokens, not both.")
    keep = None if keep_all_tokens else [name for it in keep_token for name in it.split(",")]
    rows, grants = _copy("restored", transfer.restore(path.resolve(), _database(), keep))
    message = "\n".join([f"Restored {sum(rows.values()):,} rows.", *_after_restoring(grants)])
    output.report(message, as_json, rows=rows, **grants._asdict())


def _after_restoring(grants: "RestoredGrants") -> Iterator[str]:
    from onelane.bot.access.tokens import LOCAL

    if LOCAL in grants.revoked_tokens:
        yield "The hub renews its own token when it starts. Then restart this machine's workers."
    if revoked := [name for name in grants.revoked_tokens if name != LOCAL]:
        yield (
            f"Revoked these tokens, as any may have been revoked since: {', '.join(revoked)}. "
            "Replace each with `onelane token create NAME` and its options; its agents and leases "
            "carry on. To keep one instead, restore into another empty database with "
            "`--keep-token NAME`."
        )
    if grants.kept_tokens:
        yield (
            f"These tokens work, as they did at the backup: {', '.join(grants.kept_tokens)}. "
            "If one was revoked or replaced since, run `onelane token revoke NAME` now."
        )
    if grants.trusted_agents:
        yield (
            f"These agents have the trust that they had then: {', '.join(grants.trusted_agents)}. "
            "If it was lowered since, lower it again with `onelane agent trust`."
        )
    yield "Tasks finished, held or cancelled since the backup may run again."


@click.command("move-to-postgres", short_help="Move a stopped SQLite hub into PostgreSQL.")
@click.argument("url", envvar="ONELANE_MOVE_TO")
@output.json_option
def move_to_postgres(url: str, as_json: bool) -> None:
    """Copy a stopped hub's SQLite database, whole, into the empty PostgreSQL database at URL.

    To keep a password off the command line, give the URL in ONELANE_MOVE_TO.
    """
    from onelane.storage import transfer
    from onelane.storage.database import is_postgres

    if not is_postgres(url):
        raise click.BadParameter("it must start with postgresql://", param_hint="URL")
    if is_postgres(source := _database()):
        raise Failure("database", "DATABASE_URL must still name the SQLite file. Change it after.")
    rows = _copy("moved", transfer.move(source, url))
    message = (
        f"Copied {sum(rows.values()):,} rows. Set DATABASE_URL to that URL, and start the hub."
    )
    output.report(message, as_json, rows=rows)


@click.command(short_help="Print a launchd or systemd unit that keeps the hub running.")
@click.argument("manager", type=click.Choice(["launchd", "systemd"]), required=False)
@click.option("--renew", is_flag=True, help="Update the saved units that an earlier version wrote.")
@output.json_option
def service(manager: str | None, renew: bool, as_json: bool) -> None:
    """Print a unit that keeps this folder's hub running: by default, for this machine's manager.

    The unit holds no secret. The hub reads its settings from .env in this folder.
    """
    from onelane.common.program import ONELANE
    from onelane.handlers.cli import services

    if renew:
        services.renew_saved(as_json)
    folder, settings = Path.cwd(), _settings()
    if settings.model_fields_set and not (folder / ".env").is_file():
        raise Failure("no_settings", "A service reads .env. Run this in the folder of the hub's.")
    name = services.name_for(settings.onelane_seat)
    # Without these, the service would look for its database and its authorities in other places.
    inherited = ("XDG_DATA_HOME", "SSL_CERT_FILE")
    environment = {key: os.environ[key] for key in inherited if os.environ.get(key)}
    job = (name, [*ONELANE, "serve"], folder, environment)
    if (manager or ("launchd" if sys.platform == "darwin" else "systemd")) == "launchd":
        unit, path = services.launchd(*job), f"~/Library/LaunchAgents/{name}.plist"
        start = f"launchctl bootstrap gui/$(id -u) {path}"
    else:
        unit, path = services.systemd(*job), f"~/.config/systemd/user/{name}.service"
        start = f"systemctl --user enable --now {name} && loginctl enable-linger"
    if as_json:
        output.report(unit.rstrip(), as_json, unit=unit, path=path, start=start)
    click.echo(unit.rstrip())
    click.echo(f"Save this as {path}, then run: {start}", err=True)


def _settings() -> "DatabaseSettings":
    from onelane.handlers.settings import DatabaseSettings
    from onelane.handlers.settings.startup import CannotStart

    try:
        return DatabaseSettings.load()
    except CannotStart as error:
        raise Failure("no_settings", str(error)) from None


def _database() -> str:
    return _settings().database


def _copy(verb: str, copying: Coroutine[None, None, T]) -> T:
    import asyncio

    from onelane.bot.core.store import StoreError

    try:
        return asyncio.run(copying)
    except (StoreError, OSError) as error:
        raise Failure("database", f"Nothing was {verb}: {error}.") from None


COMMANDS = (backup, restore, move_to_postgres, service)
