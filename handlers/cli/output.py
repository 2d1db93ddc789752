"""What a command prints and exits with, for a person or for a script."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from onelane.common.exit_codes import Outcome

_EXIT_CODES = {
    "usage": Outcome.USAGE,
    "invalid": Outcome.USAGE,
    "stale": Outcome.LOST,
    "unreachable": Outcome.COULD_NOT_CHECK,
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIDEST_PADDED = 60

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Failure(click.ClickException):
    """An error with a code that scripts can rely on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(harmless(message))
        self.code = code
        self.exit_code = int(_EXIT_CODES.get(code, Outcome.ERROR))  # type: ignore[misc]


def report(message: str, as_json: bool, exit_code: int = Outcome.OK, **facts: object) -> NoReturn:
    """`finish`, for a command that has no answer from the hub to pass on."""
    finish({"message": message, **facts, "exit_code": exit_code}, as_json)


def finish(answer: Mapping[str, Any], as_json: bool) -> NoReturn:
    if as_json:
        click.echo(json.dumps(answer))
    else:
        click.echo(harmless(answer["message"]))
        if (table := answer.get("table")) and table["rows"]:
            rows = [[harmless(cell) for cell in row] for row in table["rows"]]
            (_draw if sys.stdout.isatty() else _align)(table["columns"], rows)
    sys.exit(answer["exit_code"])


def finish_with_error(error: click.ClickException) -> NoReturn:
    """For `--json`, in the shape that HTTP gives errors."""
    usual = "usage" if isinstance(error, click.UsageError) else "error"
    code = error.code if isinstance(error, Failure) else usual
    problem = {"code": code, "message": error.format_message()}
    finish({"error": problem, "exit_code": error.exit_code}, as_json=True)


@contextmanager
def waiting(label: str) -> Iterator[None]:
    """A spinner, for whoever is watching a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(label):
        yield


def _draw(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)


def _align(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """One line for each row, however long, so that grep and agents see whole rows."""
    lines = [columns, *([cell.replace("\n", " ") for cell in row] for row in rows)]
    widths = [min(max(map(len, cells)), _WIDEST_PADDED) for cells in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def harmless(text: str) -> str:
    """A task's text must not be able to drive the terminal that shows it."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))
