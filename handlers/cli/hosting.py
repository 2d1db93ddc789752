"""Commands for setting up and running a hub."""

import json
import re
import sys

import click


@click.command()
@click.option("--no-dotenv", is_flag=True, help="Leave .env unread, as when it is an app's.")
def serve(no_dotenv: bool) -> None:
    """Run this seat's hub, with settings from the environment or .env."""
    from onelane.handlers.serve.process import serve
    from onelane.handlers.settings.startup import CannotStart

    try:
        serve(dotenv=not no_dotenv)
    except CannotStart as error:
        raise click.ClickException(str(error)) from None


@click.command()
def demo() -> None:
    """Play a red main on a loopback Slack, then land a backlog. It needs git, and no account."""
    from onelane.sandbox.demo import main

    sys.exit(main())


@click.command()
@click.option("--name", help="The app's name. [default: onelane, with the suffix]")
@click.option("--suffix", default="", help="For a second seat: clara gives /redmain-clara.")
@click.option("--json", "as_json", is_flag=True, help="Print the manifest and the link as JSON.")
def manifest(name: str | None, suffix: str, as_json: bool) -> None:
    """Print the Slack app's manifest, and a link that creates the app from it."""
    from onelane.handlers.slack.manifest import as_yaml, creation_link, manifest

    suffix = suffix.lower().lstrip("-")
    if not re.fullmatch(r"[a-z0-9_-]{0,22}", suffix):
        raise click.BadParameter("use up to 22 letters, digits and hyphens", param_hint="--suffix")
    name = name or f"onelane-{suffix}".rstrip("-")
    if len(name) > 35:
        raise click.BadParameter("Slack allows 35 characters", param_hint="--name")
    document = manifest(name, suffix)
    link = creation_link(document)
    if as_json:
        click.echo(json.dumps({"manifest": document, "link": link}))
    else:
        click.echo(f"{as_yaml(document)}\n# To create the app from this, open:\n# {link}")


@click.group()
def gate() -> None:
    """The commit status that holds merges on GitHub."""


@gate.command("open")
@click.option("--repo", help="Only this repository. [default: every watched one]")
@click.option("--json", "as_json", is_flag=True, help="Print the cleared commits as JSON.")
def open_gate(repo: str | None, as_json: bool) -> None:
    """Let every pull request merge, for when the hub is down. It needs only the GitHub settings."""
    import asyncio

    from onelane.handlers.github.opening import open_gate
    from onelane.handlers.settings.github import GitHubSettings
    from onelane.handlers.settings.startup import CannotStart

    try:
        opening = open_gate(GitHubSettings.load(), repo, lambda line: click.echo(line, err=True))
        cleared = asyncio.run(opening)
    except CannotStart as error:
        raise click.ClickException(str(error)) from None
    total = sum(map(len, cleared.values()))
    words = f"Cleared {total}. If main is red, a running hub will hold them again."
    click.echo(json.dumps({"cleared": cleared}) if as_json else words)


COMMANDS = (serve, demo, manifest, gate)
