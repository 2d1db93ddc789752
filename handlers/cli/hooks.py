"""The `hooks` commands."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onelane.common import remembered
from onelane.common.exit_codes import Outcome
from onelane.handlers.cli import output
from onelane.worker.client import endpoint
from onelane.worker.guard.dialects import DIALECTS

if TYPE_CHECKING:
    from onelane.worker.guard.hooks.checkouts import Hook

_ONLY = click.option(
    "--only",
    type=click.Choice(["git", *DIALECTS]),
    multiple=True,
    help="Leave the others alone. It may be repeated.",
)


@click.group()
def hooks() -> None:
    """Put the guard in this checkout's hooks: git's, and each coding agent's."""


@hooks.command()
@_ONLY
@click.option("--shared", is_flag=True, help="Write agents' hooks for committing.")
@click.option("--branch", help="The branch to guard. [default: the hub's, or origin's default]")
@click.option("--repo", help="Which repository this is, on a hub that watches several.")
@output.json_option
def install(
    only: Sequence[str], shared: bool, branch: str | None, repo: str | None, as_json: bool
) -> None:
    """Add the hooks, beside any that are there."""
    from onelane.worker.guard.hooks import checkouts

    options = [f"--{name}={it}" for name, it in (("branch", branch), ("repo", repo)) if it]
    with _failing_plainly():
        files = [checkouts.hook(it, Path.cwd(), shared=shared) for it in only or checkouts.NAMES]
        for file in files:
            file.validate()
        for file in files:
            file.install(options)
        if (not only or "git" in only) and remembered.recall("guard"):
            remembered.keep("guard", None)  # it is now the user's, so `onelane up` leaves it
        news = [f"Installed the guard in {file.path}." for file in files]
        output.report("\n".join([*news, *_left_to_do(files)]), as_json)


@hooks.command()
@_ONLY
@output.json_option
def check(only: Sequence[str], as_json: bool) -> None:
    """See that the hooks are in place, that they run, and that the hub answers."""
    from onelane.worker.guard import options
    from onelane.worker.guard.hooks import checkouts
    from onelane.worker.guard.lane import GuardedLane

    findings = []
    with _failing_plainly():
        for name in only or checkouts.NAMES:
            is_used = bool(only) or checkouts.is_on_this_machine(name)
            findings += checkouts.check(name, Path.cwd(), is_used=is_used)
    news = "\n".join(finding.message for finding in findings)
    if mends := dict.fromkeys(finding.mend for finding in findings if finding.mend):
        output.report("\n".join([news, *mends]), as_json, Outcome.ERROR)
    ruling = GuardedLane(options.read([])).status()
    output.report(f"{news}\nThe hub at {endpoint.find().url} answers: {ruling['message']}", as_json)


@hooks.command()
@_ONLY
@output.json_option
def renew(only: Sequence[str], as_json: bool) -> None:
    """Rewrite the hooks that are there for this installation, keeping their options."""
    with _failing_plainly():
        files = [file for file in _places(only) if file.renew()]
        news = [f"Renewed the guard in {file.path}." for file in files]
        _report_changes([*news, *_left_to_do(files)], as_json)


@hooks.command()
@_ONLY
@output.json_option
def remove(only: Sequence[str], as_json: bool) -> None:
    """Take the hooks out, and restore what was there."""
    with _failing_plainly():
        files = [(file, file.path) for file in _places(only)]
        news = [f"Removed the guard from {path}." for file, path in files if file.remove()]
    _report_changes(news, as_json)


def _report_changes(news: list[str], as_json: bool) -> None:
    if not news:
        output.report("The guard is not installed here.", as_json, Outcome.NOTHING_TO_DO)
    output.report("\n".join(news), as_json)


def _places(only: Sequence[str]) -> "list[Hook]":
    from onelane.worker.guard.hooks import checkouts

    return [it for name in only or checkouts.NAMES for it in checkouts.places(name, Path.cwd())]


def _left_to_do(files: "Sequence[Hook]") -> list[str]:
    from onelane.worker.guard.hooks import checkouts

    skipped = (it.why_skipped() for it in files if checkouts.is_on_this_machine(it.name))
    return [f"{it.message} {it.mend}" for it in skipped if it]


@contextmanager
def _failing_plainly() -> Iterator[None]:
    from onelane.worker.guard.hooks.calls import CannotInstall

    try:
        yield
    except (CannotInstall, OSError) as error:
        raise output.Failure("cannot_install", str(error)) from None
