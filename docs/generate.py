"""Writes reference.md from the declarations. Run it with `make docs`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.declare import LANE, TENANT, Verb
from onelane.handlers.commands.remote import VERBS
from onelane.handlers.settings import NEEDED_WITH_SLACK, Settings

PAGE = Path(__file__).with_name("reference.md")

_INTRODUCTION = f"""\
# Reference

`make docs` writes this page from the code's own declarations.

A verb is typed as `onelane VERB` in a shell, as `@onelane VERB` in Slack, and as `/VERB` in its
spellings that start with `redmain`, `blocker` or `allocate`. Over HTTP it is
`POST /v1/commands/VERB`, with slashes for spaces. [Who may do what](protocol.md#who-may-do-what)
explains the roles. Where a verb lists them:

- `--lane`: {LANE.help}
- `--tenant`: {TENANT.help}
"""


def _row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def _settings() -> Iterator[str]:
    yield "## Settings\n\nFrom the environment, or `.env`. Slack needs the first six.\n"
    yield "| Name | Default | Meaning |\n|---|---|---|"
    meanings = Settings.descriptions()
    for name, field in sorted(
        Settings.model_fields.items(), key=lambda f: f[0] not in NEEDED_WITH_SLACK
    ):
        default = field.default and f"`{field.default}`"
        yield _row(f"`{name.upper()}`", default or "", " ".join(meanings[name].split()))


def _verb(verb: Verb) -> Iterator[str]:
    others = ", ".join(f"`{spelling}`" for spelling in verb.spellings[1:])
    yield f"\n### `{' '.join([verb.name, *(arg.usage for arg in verb.args if arg.positional)])}`\n"
    common = ", ".join(f"`{arg.option}`" for arg in verb.args if arg in (LANE, TENANT))
    facts = [verb.summary, f"Role: {verb.role.name.lower()}.", others and f"Also {others}."]
    yield " ".join(filter(None, [*facts, common and f"Takes {common}."]))
    if own := [arg for arg in verb.args if arg not in (LANE, TENANT)]:
        yield "\n| Argument | Meaning |\n|---|---|"
        yield from (_row(f"`{arg.usage.strip('[]')}`", arg.help) for arg in own)


def _group(verb: Verb) -> str:
    return verb.name.split()[0]


def render() -> str:
    codes = ", ".join(f"{code.value} {code.name.lower().replace('_', ' ')}" for code in Outcome)
    parts = [_INTRODUCTION, f"Exit codes: {codes}.\n", *_settings()]
    order = list(dict.fromkeys(map(_group, VERBS)))
    for group, verbs in groupby(sorted(VERBS, key=lambda v: order.index(_group(v))), _group):
        parts.append(f"\n## `{group}`")
        parts += (line for verb in verbs for line in _verb(verb))
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
