"""Which typed words are an option's value, and which are operands, in Slack and in a shell.

People separate a list with spaces, and phones turn `--` into a dash that prose uses too. A word
that could belong to either side is asked about: in a title, a prerequisite would be lost unseen.
"""

import re
from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import shortened
from onelane.handlers.commands.base import time_words
from onelane.handlers.commands.base.declare import Arg, Kind

TAKES_THE_REST = (Kind.LINE, Kind.TEXT, Kind.WORDS, Kind.DATA)
LISTS = (Kind.WORDS, Kind.PAIRS)

_TIME_UNIT = re.compile(r"(sec|min|hour|hr|day|week)[a-z]*\.?|\d\d:\S+", re.IGNORECASE)
_TASK_ID = re.compile(r"(?=.*\d)[0-9a-f]{3,14}|[0-9a-f]{14}")
_STAGE = re.compile(r"(?:author|review|integrate)(?::\S+)?")
_JOINERS = frozenset(("and", "&", "+", "then", ""))
_PROSE = re.compile(
    r"the|an?|is|are|was|be|been|by|to|of|for|from|with|in|on|at|as|it|its|this|that|my|our|me|we|"
    r"more|some|not|please"
)
_NAMES_SOMETHING_NEW = ("key", "agent", "name")


class TypedWord(NamedTuple):
    raw: str
    gap: str = " "  # the white space before it
    option: str | None = None
    unquoted: str | None = None

    @property
    def word(self) -> str:
        return self.raw.strip("`*/.,:;!?").lower()

    @property
    def is_prose(self) -> bool:
        return self.unquoted is None and bool(_PROSE.fullmatch(self.word))


class TypedOption(NamedTuple):
    arg: Arg
    token: TypedWord
    value: list[TypedWord]
    after: list[TypedWord]  # the words up to the next option


class Arrangement(NamedTuple):
    options: list[TypedOption]
    operands: list[TypedWord]

    def asks_for_help(self, args: Sequence[Arg]) -> bool:
        """`add help` does; `add help text to the CLI` does not."""
        if not self.operands or self.operands[0].word != "help" or self.operands[0].unquoted:
            return False
        first = next((arg for arg in args if arg.positional), None)
        return len(self.operands) == 1 or first is None or first.kind not in TAKES_THE_REST


def arrange(
    args: Sequence[Arg], tokens: Sequence[TypedWord], *, in_shell: bool = False
) -> Arrangement:
    """Each token's `option` must be one of `args`. In a shell, text is always one word."""
    by_name = {arg.name: arg for arg in args}
    positional = [arg for arg in args if arg.positional]
    queue, options = deque(tokens), list[TypedOption]()
    first = _until_an_option(queue)
    while queue:
        token, following = queue.popleft(), _until_an_option(queue)
        arg = by_name[token.option or ""]
        if (first or options) and _is_a_dash_in_prose(arg, token, following, positional):
            (options[-1].after if options else first).extend([token, *following])
        else:
            size = _size_of_value(arg, token, following, in_shell)
            options.append(TypedOption(arg, token, following[:size], following[size:]))
    if lists := [it for it in options if it.after and it.arg.kind in LISTS]:
        has = len(first) + sum(len(it.after) for it in options if it.arg.kind not in LISTS)
        unfilled = [arg for arg in positional if not any(it.arg is arg for it in options)]
        _lengthen(lists, unfilled[has:])
    return Arrangement(options, _operands(positional, first, options))


def _lengthen(lists: list[TypedOption], unfilled: list[Arg]) -> None:
    """The last list gives up words to the operands that are still wanted."""
    for option in reversed(lists):
        size = _size_of_list(option, unfilled[0] if unfilled else None)
        option.value.extend(it for it in option.after[:size] if it.word not in _JOINERS)
        del option.after[:size]
        unfilled = unfilled[len(option.after) :]


def _until_an_option(queue: deque[TypedWord]) -> list[TypedWord]:
    words = []
    while queue and queue[0].option is None:
        words.append(queue.popleft())
    return words


def _is_a_dash_in_prose(
    arg: Arg, option: TypedWord, following: list[TypedWord], positional: list[Arg]
) -> bool:
    """As in "Fix login —to be done by Friday"."""
    if option.raw.startswith("--") or arg.kind in (Kind.LINE, Kind.TEXT, Kind.DATA):
        return False
    takes_prose = any(it.kind in (Kind.LINE, Kind.TEXT) for it in positional)
    start = following[:1] if arg.kind is not Kind.FLAG else following[:3]
    return takes_prose and len(following) > 1 and any(it.is_prose for it in start)


def _size_of_value(arg: Arg, option: TypedWord, following: list[TypedWord], in_shell: bool) -> int:
    if arg.kind is Kind.FLAG and not option.raw.endswith("="):
        return 0
    if not following:
        raise Invalid("{} needs a value. {}", arg.option, arg.help)
    if arg.kind is Kind.WHEN:
        return _size_of_time(arg, option, following)
    size = 1
    while size < len(following):
        last, onward = following[size - 1], following[size]
        if arg.kind in LISTS:
            goes_on = last.raw.endswith(",") or onward.raw.startswith(",")
        elif arg.kind in (Kind.TIME, Kind.SPAN):
            goes_on = _TIME_UNIT.fullmatch(onward.raw) is not None
        else:
            goes_on = arg.kind in TAKES_THE_REST and following[0].unquoted is None and not in_shell
        if not goes_on:
            break
        size += 1
    return size


def _size_of_time(arg: Arg, option: TypedWord, following: list[TypedWord]) -> int:
    def is_among(words: str, token: TypedWord) -> bool:
        return token.unquoted is None and bool(re.fullmatch(words, token.raw.lower().rstrip(".,")))

    if following[0].unquoted is not None:
        return 1
    size = 1 + len(list(takewhile(lambda it: is_among(time_words.ANY, it), following[1:])))
    if size == len(following) or following[size].unquoted is not None:
        return size
    is_cron = size == time_words.CRON_FIELDS and is_among(time_words.CRON_FIELD, following[1])
    last = following[size - 1]
    if size > 1 and not is_cron and is_among(f"{time_words.NAMES}|{time_words.JOINERS}", last):
        raise _unsure(TypedOption(arg, option, following[:size], following[size:]), last)
    return size


def _size_of_list(option: TypedOption, wanted: Arg | None) -> int:
    """How many of the words after a list belong to it. `wanted` is an operand not yet given."""
    arg = option.arg
    words = list(takewhile(lambda it: it.unquoted is None, option.after))
    known = len(list(takewhile(lambda it: _is_an_item(arg, it), words)))
    has_prose = any(it.is_prose for it in words)
    if known == len(option.after) or (wanted and (arg.choices or arg.kind is Kind.PAIRS)):
        return known
    if wanted is None and arg.kind is Kind.WORDS and not has_prose:
        return len(words)
    if wanted is None:
        raise _unsure(option, option.after[known])
    if len(words) == len(option.after) - 1 and wanted.required and not has_prose:
        return len(words)  # and then comes the operand, in quotes
    rest = option.after[known:]
    if rest[0].unquoted is not None or (wanted.kind is Kind.LINE and rest[0].raw[0].isupper()):
        return known
    if wanted.kind is Kind.NAME and all(it.raw.isalpha() for it in rest) and not has_prose:
        return len(words)
    is_a_sentence = not known and any(it.is_prose for it in rest[:2])
    are_ids = wanted.kind is Kind.WORDS and all(_TASK_ID.fullmatch(it.word) for it in rest)
    is_closed = not known and (arg.name == "stages" or arg.name.endswith("after"))
    if is_a_sentence or are_ids or is_closed or (wanted.required and len(rest) == 1):
        return known
    raise _unsure(option, rest[0])


def _is_an_item(arg: Arg, token: TypedWord) -> bool:
    if token.word in _JOINERS or token.word in arg.choices:
        return True
    if arg.kind is Kind.PAIRS:
        return "=" in token.raw
    if arg.name == "stages":
        return bool(_STAGE.fullmatch(token.raw.strip(",.")))
    return arg.name.endswith("after") and bool(_TASK_ID.fullmatch(token.word))


def _operands(
    positional: list[Arg], first: list[TypedWord], options: list[TypedOption]
) -> list[TypedWord]:
    operands = list(first)
    is_text = positional and positional[-1].kind in (Kind.LINE, Kind.TEXT)
    for option in options:
        if is_text and len(operands) >= len(positional) and any(it.word for it in option.after):
            raise _unsure(option, option.after[0])  # the option would cut the text in two
        operands += option.after
    is_named = positional and positional[0].name in _NAMES_SOMETHING_NEW
    if is_named and operands and operands[0].is_prose and len(operands[0].word) > 1:
        raise Invalid(
            "I changed nothing, since “{}” does not look like a name. {}: {}",
            *(operands[0].word, positional[0].name.upper(), positional[0].help),
        )
    return operands


def _unsure(option: TypedOption, word: TypedWord) -> Invalid:
    arg, stray = option.arg, shortened(word.raw, 40)
    if arg.kind in LISTS:
        return Invalid(
            "Is “{}” part of {}? I changed nothing. If it is, write `{} {},{}`. If not, put the "
            "options last.",
            *(stray, arg.option, arg.option, shortened(option.value[-1].raw, 40), stray),
        )
    return Invalid(
        "Where does “{}” belong, after {}? I changed nothing. Put the options last, and quotes "
        "around text that has spaces or dashes.",
        *(stray, arg.option),
    )
