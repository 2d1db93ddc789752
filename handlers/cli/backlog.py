"""`task import` and `task export`, which deal in files where the verbs deal in records."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import count
from onelane.common import atomic
from onelane.common.api import LARGEST_BATCH_BODY
from onelane.handlers.cli.output import Failure
from onelane.handlers.cli.verbs import VerbCommand
from onelane.handlers.commands.base.declare import Verb
from onelane.handlers.commands.tasks import backlog_files
from onelane.worker.client.endpoint import HubRefused

_STREAM = "-"
_IMPORT_SECONDS = 600
_PAGE = 5_000


class Import(VerbCommand):
    def __init__(self, verb: Verb) -> None:
        file = click.Argument(["file"], type=click.Path(allow_dash=True, readable=False))
        plain = click.Option(
            ["--plain"], is_flag=True, help="Read Onelane's own columns, whatever FILE looks like."
        )
        super().__init__(verb, file, _format_option("md"), plain, without=("records", "source"))

    def answer(self, arguments: dict[str, Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
        from onelane.worker.client.hub import HubClient

        client = HubClient.find(timeout=_IMPORT_SECONDS)
        with _progress("Reading") as show:
            backlog = read_backlog(options["file"], options["format"], options["plain"])
            tasks = count(len(backlog["records"]), "task")

            def sent(done: int, total: int) -> None:
                # The hub answers only at the end, so its part has no fractions to show.
                doing = "Sending" if done < total else "Checking and saving"
                show(description=f"{doing} {tasks}", completed=done, total=total)

            return client.send(self.verb.name, arguments | backlog, on_sent=sent)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except (Failure, HubRefused) as failure:
            if failure.code == "invalid":  # the file is at fault, and the command line is not
                raise Failure("invalid_file", failure.message) from None
            raise


class Export(VerbCommand):
    def __init__(self, verb: Verb) -> None:
        file = click.Argument(["file"], type=click.Path(allow_dash=True), default=_STREAM)
        super().__init__(verb, file, _format_option(), without=("limit", "cursor"))

    def answer(self, arguments: dict[str, Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
        file = options["file"]
        usual = "json" if options["as_json"] else "jsonl"
        format = options["format"] or (usual if file == _STREAM else _format_of(file))
        records = self._all_records(arguments)
        content = backlog_files.write_records(records, format)
        if file == _STREAM:
            click.echo(content, nl=False)
            sys.exit()
        try:
            _write(Path(file), content)
        except OSError as error:
            raise Failure("unwritable", f"{file} cannot be written: {error.strerror}.") from None
        schedules = sum("every" in it for it in records)
        also = f" and {count(schedules, 'schedule')}" if schedules else ""
        message = f"Exported {count(len(records) - schedules, 'task')}{also} to {file}."
        return {"exported": len(records), "file": file, "message": message, "exit_code": 0}

    def _all_records(self, arguments: Mapping[str, Any]) -> list[backlog_files.Record]:
        from onelane.worker.client.hub import HubClient

        client = HubClient.find(timeout=60)
        records, cursor = list[backlog_files.Record](), 0
        with _progress("Exporting") as show:
            while cursor is not None:
                page = client.call(self.verb.name, **arguments, limit=_PAGE, cursor=cursor)
                records += page["records"]
                cursor = page["cursor"]
                show(description=f"Exported {count(len(records), 'task')}")
        return records


def _format_option(*more: str) -> click.Option:
    choice = click.Choice((*backlog_files.FORMATS, *more), case_sensitive=False)
    return click.Option(["--format"], type=choice, help="[default: by FILE's ending]")


def _format_of(file: str, by_name: Callable[[str], str] = backlog_files.format_of) -> str:
    try:
        return by_name(file)
    except Refusal as refusal:
        raise click.UsageError(str(refusal)) from None


def read_backlog(file: str, format: str | None = None, is_plain: bool = False) -> dict[str, Any]:
    """The verb's `records`, and its `source` if they are a tracker's."""
    try:
        return _arguments(file, format, is_plain)
    except OSError as error:
        name = error.filename or file
        raise Failure("unreadable", f"{name} cannot be read: {error.strerror}.") from None
    except Refusal as refusal:
        raise Failure(refusal.code, str(refusal)) from None


def _arguments(file: str, format: str | None, is_plain: bool) -> dict[str, Any]:
    from onelane.handlers.trackers import recognition
    from onelane.handlers.trackers.documents import Document

    path = None if file == _STREAM else Path(file).absolute()
    if path and path.is_dir():
        file = str(path := recognition.backlog_in(path.resolve()))
        if path.is_dir():
            return recognition.read_folder(path)
    format = format or (_format_of(file, backlog_files.format_to_import) if path else "jsonl")
    text = backlog_files.decoded(_content(file))
    found = None if is_plain and format != "md" else recognition.read(Document(text, format, path))
    return found or {"records": backlog_files.records_in(text, format)}


def _content(file: str) -> bytes:
    with click.open_file(file, "rb") as source:
        content: bytes = source.read(LARGEST_BATCH_BODY + 1)
    if len(content) > LARGEST_BATCH_BODY:
        raise Failure("too_large", f"{file} is over {LARGEST_BATCH_BODY >> 20} MiB. Split it.")
    return content


def _write(path: Path, content: bytes) -> None:
    if path.is_file() or not path.exists():
        atomic.write(path, content)  # a failed export must not cost the last good one
    else:
        path.write_bytes(content)  # a pipe or a device


@contextmanager
def _progress(description: str) -> Iterator[Callable[..., None]]:
    """A way to update a bar, which only a terminal is shown."""
    if not sys.stderr.isatty():
        yield lambda **changes: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        yield partial(progress.update, progress.add_task(description, total=None))
