"""The tree of commands. A verb's command is built only when it is asked for."""

from pkgutil import resolve_name

import click

from onelane.handlers.cli.verbs import VerbCommand
from onelane.handlers.commands.base.everyday import EVERYDAY
from onelane.handlers.commands.remote import BY_SPELLING

_SUMMARIES = {
    "redmain": "Report, own and wait out a red main.",
    "blocker": "Report, own and wait out a blocker other than red main.",
    "task": "Add, inspect and finish tasks.",
    "agent": "Register and inspect agents.",
    "lease": "Renew or end a lease, by its id and fence.",
    "landing": "The calls that a lander makes. `onelane land` runs one.",
    "project": "Register, change, pause and resume projects.",
    "schedule": "List, pause, resume and remove what `task add --every` made.",
    "allocate": "Run a round, and inspect the allocator.",
    "token": "Create, list and revoke tokens.",
}
# The verbs that do more than one call to the hub.
_SPECIAL = {
    "redmain report": "blockers:ReportCommand",
    "redmain accept": "blockers:ElectionCommand",
    "redmain wait": "blockers:WaitCommand",
    "blocker wait": "blockers:WaitCommand",
    "task logs": "logs:LogsCommand",
    "task wait": "blockers:WaitCommand",
    "task import": "backlog:Import",
    "task export": "backlog:Export",
    "token list": "tokens:Managing",
    "token revoke": "tokens:Managing",
}
_NOT_VERBS = {"token create": "tokens:create"}
_SPELLINGS = (*BY_SPELLING, *_NOT_VERBS)
_WHOLE_SENTENCE = 200
_GROUPS_OWN = ("--help", "-h", "--version")


class Verbs(click.Group):
    """The commands whose spellings start with `path`, beside any that were added by hand."""

    path = ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_following(self.path)})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        spelling = f"{self.path} {cmd_name}".strip()
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        if cmd_name and _following(spelling):
            group = Verbs(cmd_name, help=_SUMMARIES.get(cmd_name))
            group.path = spelling
            return group
        return _command(spelling) if cmd_name else None

    def leading(self) -> dict[str, str]:
        """The commands that help gives first, each with its summary."""
        ours = (BY_SPELLING[it] for it in EVERYDAY if it.startswith(f"{self.path} "))
        return {verb.name.removeprefix(f"{self.path} "): verb.summary for verb in ours}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        leading = self.leading()
        rest = [
            (name, command.get_short_help_str(_WHOLE_SENTENCE))
            for name in self.list_commands(ctx)
            if name not in leading and (command := self.get_command(ctx, name))
        ]
        if leading:
            with formatter.section("Start here"):
                formatter.write_dl(list(leading.items()))
        with formatter.section("Other commands" if leading else "Commands"):
            formatter.write_dl(rest)
        click.Command.format_options(self, ctx, formatter)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.path and args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        if args[:1] == ["--json"] and args[1:] and not args[1].startswith("-"):
            args = [args[1], "--json", *args[2:]]
        is_bare = not args or (args[0].startswith("-") and args[0] not in _GROUPS_OWN)
        if is_bare and not ctx.resilient_parsing and (own := _command(self.path)):
            with own.make_context(ctx.info_name, args, parent=ctx.parent) as own_context:
                own.invoke(own_context)  # such as `onelane redmain`, which is its status
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        is_known = args[0] in _following(self.path) or args[0] in self.list_commands(ctx)
        if is_known or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        from difflib import get_close_matches

        known = self.list_commands(ctx)
        hint = "".join(f" Did you mean {it!r}?" for it in get_close_matches(args[0], known, n=1))
        raise click.UsageError(f"No such command {args[0]!r}.{hint}", ctx)


def _following(path: str) -> set[str]:
    prefix = f"{path} ".lstrip()
    return {it.removeprefix(prefix).split()[0] for it in _SPELLINGS if it.startswith(prefix)}


def _command(spelling: str) -> click.Command | None:
    command: click.Command | None = None
    if spelling in _NOT_VERBS:
        command = resolve_name(f"onelane.handlers.cli.{_NOT_VERBS[spelling]}")
    elif verb := BY_SPELLING.get(spelling):
        special = _SPECIAL.get(verb.name)
        command = (
            resolve_name(f"onelane.handlers.cli.{special}")(verb) if special else VerbCommand(verb)
        )
    return command
