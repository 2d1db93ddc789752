"""Commands about a seat's tie to Slack."""

import click

from onelane.handlers.cli import output


@click.group()
def slack() -> None:
    """This seat's tie to Slack."""


@slack.command(short_help="Let a seat that has had Slack run without it.")
@click.option("--force", is_flag=True, help="Even beside a live claim, which risks two owners.")
@output.json_option
def detach(force: bool, as_json: bool) -> None:
    """Let a seat that has had Slack run without it. It then knows nothing of other seats.

    Stop the hub first, and run this with its settings. Tasks, tokens and history are kept.
    """
    import asyncio

    from onelane.handlers.serve.detach import detach
    from onelane.handlers.settings import Settings
    from onelane.handlers.settings.startup import CannotStart

    try:
        channels = asyncio.run(detach(Settings.load(), force=force))
    except CannotStart as error:
        raise output.Failure("refused", str(error)) from None
    message = "This seat has no Slack board, so there was nothing to detach."
    if channels:
        message = (
            f"Detached from {', '.join(channels)}. Remove SLACK_BOT_TOKEN, SLACK_APP_TOKEN and "
            "SLACK_BRIDGE_CHANNEL, keep ONELANE_SEAT, and start the hub."
        )
    output.report(message, as_json, channels=channels)
