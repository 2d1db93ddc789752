"""`onelane land`."""

import platform
import sys
from typing import TYPE_CHECKING

import click

from onelane.handlers.cli import output
from onelane.handlers.cli.durations import RUN_TIMEOUT, Duration
from onelane.worker.client import endpoint

if TYPE_CHECKING:
    from onelane.worker.landing.hosting import GitHubAccess


def github_access() -> "GitHubAccess":
    from onelane.handlers.settings.github import GitHubAccessSettings
    from onelane.handlers.settings.startup import CannotStart
    from onelane.worker.landing.hosting import GitHubAccess

    try:
        given = GitHubAccessSettings.load()
    except CannotStart as error:
        raise output.Failure("cannot_work", str(error)) from None
    return GitHubAccess(
        api_url=given.github_api_url if "github_api_url" in given.model_fields_set else None,
        credential=given.github_credential,
        gate=given.onelane_gate_context,
        poll_seconds=given.onelane_poll_seconds,
        write_seconds=given.onelane_gate_write_seconds,
    )


def verify_line(context: click.Context, option: click.Parameter, line: str | None) -> str | None:
    if line is not None and not line.strip():
        raise click.BadParameter("It is empty, so every change would pass. Give a shell line.")
    return line


mode_option = click.option(
    "--mode",
    type=click.Choice(["auto", "push", "pulls"]),
    default="auto",
    show_default=True,
    help="Land by pushing, or by pull request. auto goes by the branch's rules on GitHub.",
)


@click.command()
@click.option(
    "--verify",
    metavar="LINE",
    required=True,
    callback=verify_line,
    help="A shell line, such as 'make test', that a commit must pass.",
)
@click.option(
    "--slots",
    type=click.IntRange(1, 64),
    default=1,
    show_default=True,
    help="Verifications to run at once.",
)
@click.option("--name", "--lane", help="This lander's name. [default: lander-HOST]")
@click.option("--setup", metavar="LINE", help="A shell line that runs before each verification.")
@click.option(
    "--timeout",
    type=Duration(),
    default=RUN_TIMEOUT,
    show_default=True,
    help="Stop a verification, and fail it, after this long.",
)
@click.option("--can", multiple=True, metavar="A,B", help="Its capabilities.")
@click.option("--projects", multiple=True, metavar="A,B", help="Land only these projects' work.")
@click.option("--repo", metavar="OWNER/NAME", help="This repository. [default: from origin's URL]")
@mode_option
@click.option(
    "--patience",
    type=Duration(),
    default="24h",
    show_default=True,
    help="How long a pull request waits for reviews or checks before a person is asked.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a failure to start as JSON.")
def land(
    verify: str,
    slots: int,
    name: str | None,
    setup: str | None,
    timeout: float,
    can: tuple[str, ...],
    projects: tuple[str, ...],
    repo: str | None,
    mode: str,
    patience: float,
    as_json: bool,
) -> None:
    """Land approved changes, from a checkout of their repository.

    This is the integrate stage. It verifies waiting changes together, and moves the branch only
    to a commit that passed. A change that conflicts, or breaks verify, goes back to its author.
    """
    from onelane.worker.landing import lander
    from onelane.worker.landing.hosting import ModeOptions
    from onelane.worker.landing.pushing.verifier import VerifyRules
    from onelane.worker.runner.home import CannotWork

    name = name or f"lander-{platform.node().partition('.')[0]}"
    rules = VerifyRules(verify, setup, timeout, slots)
    choice = ModeOptions(mode, patience, github_access)
    offer = {"capabilities": ",".join(can), "projects": ",".join(projects)}
    options = lander.LandOptions(name, rules, repo, offer, choice)
    try:
        sys.exit(lander.land(endpoint.find(), options))
    except CannotWork as error:
        raise output.Failure("cannot_work", str(error)) from None
