"""A command line as people type or paste it, put into the form that click reads."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import click

from onelane.bot.core.errors import Invalid
from onelane.handlers.commands.base.arranging import LISTS, TypedWord, arrange
from onelane.handlers.commands.base.declare import Arg, Kind
from onelane.handlers.commands.base.time_words import CRON_FIELD, CRON_FIELDS, NAMES

_OPTION = re.compile(r"(?P<name>(?:--|[—–]-?)(?P<word>[a-z][\w-]*))(?:=(?P<value>.*))?", re.DOTALL)  # noqa: RUF001
_QUOTES = {"“": "”", "‘": "’"}  # noqa: RUF001


class _ForClick(Exception):
    """It has something that click explains better, such as an unknown option."""


def tidied(
    declared: Sequence[Arg], params: Sequence[click.Parameter], line: list[str]
) -> list[str]:
    args = {arg.option: arg for arg in declared if not arg.positional}
    for option in (it for it in params if isinstance(it, click.Option)):
        for spelling in (*option.opts, *option.secondary_opts):
            name, kind = spelling[2:].replace("-", "_"), Kind.FLAG if option.is_flag else Kind.WORD
            args.setdefault(spelling, Arg(name, kind, option.help or ""))
    every = [*(arg for arg in declared if arg.positional), *args.values()]
    try:
        found = arrange(every, list(_tokens(deque(line), args)), in_shell=True)
    except _ForClick:
        return line
    except Invalid as refusal:
        raise click.UsageError(str(refusal)) from None
    if found.asks_for_help(every):
        return ["--help"]
    options = [
        f"{it.arg.option}={separator.join(map(_text, it.value))}" if it.value else it.arg.option
        for it in found.options
        for separator in ["," if it.arg.kind in LISTS else " "]
    ]
    return [*options, "--", *map(_text, found.operands)]


def _tokens(line: deque[str], args: Mapping[str, Arg]) -> Iterator[TypedWord]:
    while line:
        match = _OPTION.fullmatch(line[0])
        if match and (arg := args.get(f"--{match['word']}")):
            line.popleft()
            if match["value"] is not None:
                if arg.kind is Kind.FLAG:
                    raise _ForClick
                line.appendleft(match["value"])
            yield TypedWord(match["name"], option=arg.name)
            if arg.name == "every":
                _restore_stars(line)
            if arg.kind is not Kind.FLAG and line:
                yield _next_word(line)
        elif line[0].startswith("-") and line[0] != "-":
            raise _ForClick
        else:
            yield _next_word(line)


def _restore_stars(line: deque[str]) -> None:
    """A shell has turned each star of an unquoted cron line into the names in this folder."""
    names, fields = {it.name for it in Path().glob("[!.]*")}, list[str]()
    while names and line and len(fields) < CRON_FIELDS:
        if set(islice(line, len(names))) == names:
            for _ in names:
                line.popleft()
            fields.append("*")
        elif re.fullmatch(f"{CRON_FIELD}|{NAMES}", line[0].lower()):
            fields.append(line.popleft())
        else:
            break
        if len(fields) == 1 and fields[0].isalpha():  # such as `--every monday`
            break
    line.extendleft(reversed(fields))


def _next_word(line: deque[str]) -> TypedWord:
    """A shell does not know curly quotes, so it splits what they hold."""
    word = line.popleft()
    if (closing := _QUOTES.get(word[:1])) and closing not in word[:-1] and " " not in word:
        size = next((n for n, it in enumerate([word, *line]) if it.endswith(closing)), None)
        if size is not None:
            quoted = " ".join([word, *(line.popleft() for _ in range(size))])
            return TypedWord(quoted, unquoted=quoted[1:-1])
    return TypedWord(word, unquoted=word if word.split() != [word] else None)


def _text(token: TypedWord) -> str:
    return token.raw if token.unquoted is None else token.unquoted
