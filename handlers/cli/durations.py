"""Lengths of time, for options that the hub never sees."""

import click

RUN_TIMEOUT = "2h"


class Duration(click.ParamType[float]):
    """As the hub reads one, or else a bare number of seconds."""

    name = "duration"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        from onelane.bot.core.errors import Invalid
        from onelane.handlers.commands.base.declare import Arg, Kind
        from onelane.handlers.commands.base.values import read_value

        text = value.strip()
        spelt = f"{text}s" if text[-1:].isdigit() else text
        try:
            seconds = read_value(Arg(self.name, Kind.SPAN, ""), spelt, 0)
        except Invalid:
            seconds = None
        if not (isinstance(seconds, float) and seconds > 0):
            self.fail(f"{value!r} is not a length of time, such as 90, 90s, 15m or 2h.", param, ctx)
        return seconds
