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

if TYPE_CHECKING:
    from onelane.worker.guard.install import ClaudeHooks, GitHook

_ONLY = click.option("--only", type=click.Choice(["git", "claude"]), help="Leave the other alone.")


@click.group()
def hooks() -> None:
    """Put the guard in this checkout's git and Claude Code hooks."""


@hooks.command()
@_ONLY
@click.option("--shared", is_flag=True, help="Use .claude/settings.json, which is committed.")
@click.option("--branch", help="The branch to guard. [default: origin's default]")
@click.option("--repo", help="Which repository this is, on a hub that watches several.")
@output.json_option
def install(only: str | None, shared: bool, as_json: bool, **given: str | None) -> None:
    """Add the hooks, beside any that are there."""
    options = [f"--{name}={value}" for name, value in given.items() if value]
    with _hook_files(only, [shared]) as files:
        for file in files:
            file.validate()
        for file in files:
            file.install(options)
        if only != "claude" and remembered.recall("guard"):
            remembered.keep("guard", None)  # it is now the user's, so `onelane up` leaves it
    output.report("\n".join(f"Installed the guard in {file.path}." for file in files), as_json)


@hooks.command()
@_ONLY
@output.json_option
def check(only: str | None, as_json: bool) -> None:
    """See that the hooks are in place, that they run, and that the hub answers."""
    from onelane.worker.guard import options
    from onelane.worker.guard.lane import GuardedLane

    with _hook_files(only) as files:
        findings = [file.check() for file in files]
    if only != "git":  # either settings file will do, but each that has the guard must work
        findings[-2:] = [it for it in findings[-2:] if it.is_installed] or findings[-2:-1]
    news = "\n".join(finding.message for finding in findings)
    if mends := dict.fromkeys(finding.mend for finding in findings if finding.mend):
        output.report("\n".join([news, *mends]), as_json, Outcome.ERROR)
    ruling = GuardedLane(options.read([])).status()
    output.report(f"{news}\nThe hub at {endpoint.find().url} answers: {ruling['message']}", as_json)


@hooks.command()
@_ONLY
@output.json_option
def renew(only: str | None, as_json: bool) -> None:
    """Rewrite the hooks that are there for this installation, keeping their options."""
    with _hook_files(only) as files:
        news = [f"Renewed the guard in {file.path}." for file in files if file.renew()]
    _report_changes(news, as_json)


@hooks.command()
@_ONLY
@output.json_option
def remove(only: str | None, as_json: bool) -> None:
    """Take the hooks out, and restore what was there."""
    with _hook_files(only) as files:
        news = [f"Removed the guard from {file.path}." for file in files if file.remove()]
    _report_changes(news, as_json)


def _report_changes(news: list[str], as_json: bool) -> None:
    if not news:
        output.report("The guard is not installed here.", as_json, Outcome.NOTHING_TO_DO)
    output.report("\n".join(news), as_json)


@contextmanager
def _hook_files(
    only: str | None, shared: Sequence[bool] = (False, True)
) -> "Iterator[list[GitHook | ClaudeHooks]]":
    """git's hook, and then Claude Code's settings: the local file, the shared one, or both."""
    from onelane.worker.guard.install import CannotInstall, ClaudeHooks, GitHook

    try:
        git = [GitHook(Path.cwd())] if only != "claude" else []
        yield [*git, *(ClaudeHooks(Path.cwd(), shared=it) for it in shared if only != "git")]
    except (CannotInstall, OSError) as error:
        raise output.Failure("cannot_install", str(error)) from None
