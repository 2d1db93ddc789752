"""Commands for trying Onelane, and for checking a seat."""

import click

from onelane.handlers.cli import output


@click.command()
@click.option("--sample", is_flag=True, help="Also post, edit and release a dummy CLAIM.")
@output.json_option
def doctor(sample: bool, as_json: bool) -> None:
    """Check this seat's set-up, and say how to mend what is wrong.

    It is safe beside a running hub. Exit 0 is all well, 1 a failure, 6 could not check.
    """
    import asyncio

    from onelane.handlers.doctor import report, rounds

    with output.waiting("Checking"):
        findings = asyncio.run(rounds.examine(sample=sample))
    output.finish(report.answer(findings), as_json)


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=0, help="[default: any that is free]"
)
def sandbox(port: int) -> None:
    """Try Onelane in a browser, on a loopback Slack and GitHub. It needs no credentials."""
    import socket

    from onelane.sandbox.page import main

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise click.ClickException(
            f"Port {port} cannot be used ({error.strerror}). Choose another, or leave --port out."
        ) from None
    with listener:
        main(listener)


COMMANDS = (doctor, sandbox)
