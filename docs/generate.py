"""Writes reference.md from the declarations. Run it with `make docs`."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path

import click

from docs.limits import LIMITS
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.scheduling.reasons import Code
from onelane.common.exit_codes import Outcome
from onelane.handlers.cli.main import cli
from onelane.handlers.cli.verbs import VerbCommand
from onelane.handlers.commands.base.declare import CURSOR, LANE, LIMIT, TENANT, Arg, ForRuns, Verb
from onelane.handlers.commands.remote import VERBS
from onelane.handlers.settings import NEEDED_WITH_SLACK, Settings

PAGE = Path(__file__).with_name("reference.md")

# Modules whose docstrings end with a section for users, under a Markdown heading.
_DETAILS = {
    "Tasks in detail": (
        *("bot.tasks.chains", "bot.scheduling.affinity", "bot.scheduling.quota_pause"),
        *("bot.scheduling.diagnosis.signals", "bot.schedules"),
        *("handlers.commands.tasks.backlog_files", "handlers.trackers"),
    ),
    "Workers in detail": (
        *("worker.client.endpoint", "handlers.cli.up.hubs", "worker.runner.environment"),
        *("worker.runner.result_file", "worker.runner.verdict", "worker.runner.supervisor"),
        *("worker.git.workspace", "worker.git.screening", "common.redaction", "bot.logs"),
    ),
    "Main in detail": (
        *("worker.landing.pushing", "worker.landing.pulls", "bot.github.ci"),
        *("bot.scheduling.fixing.base_checks", "bot.scheduling.red_leases"),
        *("worker.runner.claim", "handlers.hub.export"),
    ),
    "The hub in detail": (
        *("handlers.http", "handlers.commands.agents.protocol"),
        *("handlers.commands.landing.protocol", "handlers.serve.without_slack", "bot.messaging"),
        *("handlers.hub.health", "handlers.hub.leadership", "handlers.http.listener"),
        "storage.postgres_url",
    ),
}
_COMMON = (LANE, TENANT, LIMIT, CURSOR)
_COMMON_IN_A_SHELL = ("--help", "--json")


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    if rows := list(rows):
        yield ""
        for cells in (headings, ["---"] * len(headings), *rows):
            yield "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def _codes(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _local_commands() -> Iterator[str]:
    yield "\nThese run only in a shell. Most take `--json`."
    context = click.Context(cli)
    for path, command in _leaves(cli, context):
        if not isinstance(command, VerbCommand) and path != "help":
            operands = (piece for it in command.params for piece in it.get_usage_pieces(context))
            yield f"\n### `{' '.join([path, *operands])}`\n\n{inspect.cleandoc(command.help or '')}"
            yield from _table(("Option", "Meaning"), _options(command.params, context))


def _leaves(group: click.Group, context: click.Context) -> Iterator[tuple[str, click.Command]]:
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from ((f"{name} {path}", leaf) for path, leaf in _leaves(command, context))
        elif command:
            yield name, command


def _options(params: Iterable[click.Parameter], context: click.Context) -> Iterator[Sequence[str]]:
    for param in params:
        is_listed = isinstance(param, click.Option) and param.opts[0] not in _COMMON_IN_A_SHELL
        if is_listed and (record := param.get_help_record(context)):
            yield f"`{record[0]}`", record[1]


def _verbs() -> Iterator[str]:
    yield (
        "\nA verb is typed as `onelane VERB` in a shell, and as `@onelane VERB` in Slack. Its"
        " spellings that start with `redmain`, `blocker` or `allocate` are also slash commands."
        " Each gives the least [role](security.md#roles) that may call it, and says if a running"
        " command may. In a shell, long text and JSON can be `-`, for standard input."
    )
    yield from _table(("Common option", "Meaning"), map(_argument, _COMMON))
    context = click.Context(cli)
    in_a_shell = dict(_leaves(cli, context))
    order = list(dict.fromkeys(map(_group, VERBS)))
    for verb in sorted(VERBS, key=lambda verb: order.index(_group(verb))):
        yield from _verb(verb, in_a_shell.get(verb.name), context)


def _group(verb: Verb) -> str:
    return verb.name.split()[0]


def _argument(arg: Arg) -> Sequence[str]:
    return f"`{arg.usage.strip('[]')}`", arg.help


def _verb(verb: Verb, command: click.Command | None, context: click.Context) -> Iterator[str]:
    yield f"\n### `{' '.join([verb.name, *(arg.usage for arg in verb.args if arg.positional)])}`\n"
    runs = "" if verb.for_runs is ForRuns.REFUSED else ", or a run"
    others = _codes(verb.spellings[1:])
    common = _codes(arg.option for arg in verb.args if arg in _COMMON)
    facts = [verb.summary, f"Role: {verb.role.name.lower()}{runs}.", others and f"Also {others}."]
    yield " ".join(filter(None, [*facts, common and f"Takes {common}."]))
    declared = {arg.option for arg in verb.args}
    extra = [it for it in (command.params if command else ()) if it.opts[0] not in declared]
    rows = [_argument(arg) for arg in verb.args if arg not in _COMMON]
    rows += [(usage, f"In a shell only. {words}") for usage, words in _options(extra, context)]
    yield from _table(("Argument", "Meaning"), rows)


def _settings() -> Iterator[str]:
    yield "\nThe hub reads these from the environment, or `.env`. Slack needs the first six."
    meanings = Settings.descriptions()
    fields = sorted(Settings.model_fields.items(), key=lambda it: it[0] not in NEEDED_WITH_SLACK)
    rows = (
        (f"`{name.upper()}`", f"`{it.default}`" if it.default else "", meanings[name])
        for name, it in fields
    )
    yield from (" ".join(line.split()) for line in _table(("Name", "Default", "Meaning"), rows))


def _statuses() -> Iterator[str]:
    codes = ", ".join(f"{code.value} {code.name.lower().replace('_', ' ')}" for code in Outcome)
    yield f'\nExit codes: {codes}. "Could not check" never means "free".'
    yield f"\nWith `--json`, `task why` and `allocate rounds` give these reasons: {_codes(Code)}."


def _details(modules: Iterable[str]) -> Iterator[str]:
    for name in modules:
        _, section = str(import_module(f"onelane.{name}").__doc__).split("\n# ")
        yield f"\n### {section.rstrip()}"


def anchor(heading: str) -> str:
    """As GitHub makes them."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def render() -> str:
    sections = {
        "Commands": _local_commands(),
        "Verbs": _verbs(),
        "Settings": _settings(),
        "Codes": _statuses(),
        "Alarms": _table(("Alarm", "Meaning"), ((f"`{it}`", it.meaning) for it in AlarmName)),
        "Limits": _table(("What", "At most"), ((what, f"{most:,}") for what, most in LIMITS)),
        **{title: _details(modules) for title, modules in _DETAILS.items()},
    }
    parts = ["# Reference\n\n`make docs` writes this page from the code's own declarations.\n"]
    parts += (f"- [{title}](#{anchor(title)})" for title in sections)
    for title, lines in sections.items():
        parts += (f"\n## {title}", *lines)
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
