"""The root of the command line."""

from functools import cache
from itertools import takewhile
from typing import Any

import click

from onelane.handlers.cli import output
from onelane.handlers.cli.groups import Verbs
from onelane.worker.client import endpoint
from onelane.worker.client.endpoint import HubRefused, HubUnreachable

_EXIT_CODES = (
    "Exit codes: 0 ok or yours; 1 error; 2 usage; 3 held; 4 nothing to do; "
    "5 lease or claim lost; 6 could not check."
)
_LEADING = {
    "up": "Take this repository's tasks to main, with --agent claude.",
    "task add": "Ask for some work.",
    "status": "See how main, the tasks and the agents stand.",
    "open": "Watch it all in your browser.",
    "task why": "Find out why a task is waiting.",
    "task decisions": "List what is waiting for a person.",
    "redmain report": "Say that main is broken, and learn who fixes it.",
    "doctor": "Check the set-up, and learn how to mend it.",
}


@cache
def _local_commands() -> dict[str | None, click.Command]:
    """Those that are not verbs of the hub's. A call of a verb does not wait for them to load."""
    from onelane.handlers.cli import agents, data, hosting, landing, page, setup, slack
    from onelane.handlers.cli.up.command import up

    several = (*hosting.COMMANDS, *setup.COMMANDS, *agents.COMMANDS, *data.COMMANDS)
    single = (landing.land, page.open_page, up, slack.slack)
    return {command.name: command for command in (*several, *single)}


class _Root(Verbs):
    """Any command's failure ends here, to be given in words or as JSON."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*super().list_commands(ctx), *filter(None, _local_commands())})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) or _local_commands().get(cmd_name)

    def leading(self) -> dict[str, str]:
        return _LEADING

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["as_json"] = "--json" in takewhile(lambda arg: arg != "--", args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HubRefused as refusal:
            failure: click.ClickException = output.Failure(refusal.code, refusal.message)
        except HubUnreachable as error:
            failure = output.Failure("unreachable", str(error))
        except click.ClickException as error:
            failure = error
        if ctx.meta["as_json"]:
            output.finish_with_error(failure)
        raise failure


@click.group(
    cls=_Root, epilog=_EXIT_CODES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="onelane")
def cli() -> None:
    """Give tasks to coding agents, land their work, and keep one owner on a red main."""


@cli.command("help")
@click.argument("topic", nargs=-1)
def show_help(topic: tuple[str, ...]) -> None:
    """Explain a command."""
    cli.main([*topic, "--help"], prog_name="onelane")


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash, add this to ~/.bashrc: eval "$(onelane completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(cli, {}, "onelane", "_ONELANE_COMPLETE", f"{shell}_source")


@cli.command()
@click.option("--lane", help="This agent's name. [default: ONELANE_LANE, or a new name]")
def mcp(lane: str | None) -> None:
    """Serve the Model Context Protocol on standard input and output."""
    from importlib.util import find_spec

    if find_spec("mcp") is None:
        raise click.ClickException("This needs the MCP SDK. Install `onelane[mcp]`.")
    from onelane.handlers.cli.schemas import VERB_SCHEMAS
    from onelane.worker.mcp.server import serve

    serve(lane or endpoint.setting("ONELANE_LANE"), VERB_SCHEMAS)
