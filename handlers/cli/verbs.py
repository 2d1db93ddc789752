"""A click command for any verb, from its declaration. The hub checks the values."""

import sys
from collections.abc import Mapping
from typing import Any

import click

from onelane.handlers.cli import output
from onelane.handlers.cli.arguments import tidied
from onelane.handlers.commands.base.declare import LANE, Arg, Kind, Verb
from onelane.handlers.commands.remote import WAIT
from onelane.worker.client import endpoint, machine_zone, sessions

_TAKES_THE_REST = (Kind.LINE, Kind.TEXT, Kind.WORDS)
_MAY_BE_PIPED = (Kind.TEXT, Kind.DATA)
_ADDS_TASKS = ("task add", "task batch", "task import")
_ON_UNLESS_TOLD = ("healthy",)
_PLACEHOLDERS = {
    Kind.INTEGER: "N",
    Kind.DOLLARS: "DOLLARS",
    Kind.WORDS: "A,B",
    Kind.PAIRS: "KEY=VALUE,..",
    Kind.LINE: "TEXT",
    Kind.TEXT: "TEXT|-",
    Kind.DATA: "JSON|-",
}


class VerbCommand(click.Command):
    def __init__(self, verb: Verb, *extra: click.Parameter, without: tuple[str, ...] = ()) -> None:
        self.verb = verb
        self.args = [arg for arg in verb.args if arg.name not in without]
        operands = [f"{arg.name.upper()}: {arg.help}" for arg in self.args if arg.positional]
        super().__init__(
            verb.name.split()[-1],
            params=[*map(_parameter, self.args), *extra],
            help="\n\n".join([verb.summary, *operands]),
            short_help=verb.summary,
        )
        output.json_option(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        line = args if ctx.resilient_parsing else tidied(self.args, self.params, args)
        return super().parse_args(ctx, line)

    def invoke(self, ctx: click.Context) -> None:
        given = {arg.name: _value(arg, ctx.params[arg.name]) for arg in self.args}
        arguments = {name: value for name, value in given.items() if value is not None}
        answer = self.answer(self._defaults(arguments) | arguments, ctx.params)
        output.finish(answer, ctx.params["as_json"])

    def answer(self, arguments: dict[str, Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
        from onelane.worker.client.hub import HubClient

        return HubClient.find().send(self.verb.name, arguments, table=not options["as_json"])

    def _defaults(self, given: Mapping[str, Any]) -> dict[str, str | None]:
        names = {arg.name for arg in self.args}
        settings = {"repo": "ONELANE_REPO"} if "repo" in names else {}
        speaker = next((name for name in (LANE.name, "agent") if name in names), None)
        defaults = {name: endpoint.setting(setting) for name, setting in settings.items()}
        if speaker and "agent" not in given:
            defaults[speaker] = endpoint.setting("ONELANE_LANE") or sessions.surrounding_lane()
        if self.verb.name in _ADDS_TASKS:
            defaults["project"] = endpoint.usual_project()
        return defaults | machine_zone.default_for(given)


def _parameter(arg: Arg) -> click.Parameter:
    if arg.positional:
        nargs = -1 if arg.kind in _TAKES_THE_REST else 1
        return click.Argument([arg.name], required=arg.required, nargs=nargs, metavar=arg.usage)
    if arg.kind is Kind.FLAG:
        off = f"/--no-{arg.name}" if arg.name in _ON_UNLESS_TOLD else ""
        return click.Option([arg.option + off], is_flag=True, default=None, help=arg.help)
    return click.Option(
        [arg.option],
        type=click.FloatRange(*arg.bounds) if arg is WAIT else str,
        required=arg.required,
        multiple=arg.kind in (Kind.WORDS, Kind.PAIRS),
        metavar="|".join(arg.choices) or _PLACEHOLDERS.get(arg.kind, arg.name.upper()),
        help="The lane that is speaking. [default: ONELANE_LANE]" if arg == LANE else arg.help,
        shell_complete=lambda ctx, param, start: [it for it in arg.choices if it.startswith(start)],
    )


def _value(arg: Arg, typed: Any) -> object:
    if isinstance(typed, tuple):
        separator = "," if arg.kind in (Kind.WORDS, Kind.PAIRS) else " "
        typed = separator.join(typed) if typed else None
    if typed == "-" and arg.kind in _MAY_BE_PIPED:
        try:
            return sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise click.BadParameter("standard input is not UTF-8", param_hint=arg.option) from None
    return typed
