"""From a line as people type it, on a phone or pasted from a document, to a verb and arguments."""

import re
from collections import deque
from collections.abc import Container, Iterable
from difflib import get_close_matches

from onelane.bot.core.errors import Invalid, TooLarge
from onelane.bot.core.text import INVISIBLE, Text, command, say, shortened
from onelane.handlers.commands.base.arranging import (
    LISTS,
    TAKES_THE_REST,
    Arrangement,
    TypedWord,
    arrange,
)
from onelane.handlers.commands.base.declare import Kind, Verb
from onelane.handlers.commands.base.values import LONGEST_TEXT
from onelane.handlers.commands.catalog import BY_SPELLING, HELP

_LONGEST_QUOTE = 4_000  # keeps an unclosed quote from costing more than a line's worth
_QUOTES = ('"“”„', "'‘’", "`")  # noqa: RUF001
_QUOTED = "|".join(rf"[{q}][^{q}]{{0,{_LONGEST_QUOTE}}}[{q}]" for q in _QUOTES)
_DASH = "--|[—–]-?"  # noqa: RUF001
_TOKEN = re.compile(
    rf"(?P<dash>{_DASH})(?P<option>[a-z][\w-]*)(?:[=:]|[.,]?(?=\s|$))"
    rf"|(?P<quoted>{_QUOTED})(?=[.,]?(?:\s|$))[.,]?"
    r"|\S+",
    re.IGNORECASE,
)
_QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}")
_WRAPPED = re.compile(r"(`{1,3})([^`]*)\1\.?")
_SHA_WORD = re.compile(r"(?=.*[0-9])[0-9a-f]{7,64}")  # not a word such as "defaced"
# Each run of words with which a longer spelling begins.
_GROUPS = {it.rsplit(" ", n + 1)[0] for it in BY_SPELLING for n in range(it.count(" "))}


def parse(line: str) -> tuple[Verb, dict[str, object]]:
    if len(line) > LONGEST_TEXT:
        raise TooLarge("That has {} characters; the limit is {}.", len(line), LONGEST_TEXT)
    tokens = deque(_tokens(INVISIBLE.sub("", line)))
    spelling = _take_spelling(tokens)
    following = tokens[0].word if tokens else ""
    is_group = spelling in _GROUPS
    if any(token.option == "help" for token in tokens) or (is_group and following == "help"):
        rest = [token.word for token in tokens if token.option is None and is_group][1:]
        return HELP, {"topic": " ".join([spelling, *rest])}
    if spelling not in BY_SPELLING or (is_group and following and tokens[0].option is None):
        raise _unknown_verb(spelling, following)
    verb = BY_SPELLING[spelling]
    found = arrange(verb.args, list(_checked(verb, spelling, tokens)))
    if verb is not HELP and found.asks_for_help(verb.args):
        return HELP, {"topic": spelling}
    arguments = _arguments(verb, spelling, found)
    if line.rstrip(" !").endswith(_QUESTION_MARKS) and not (
        verb.only_reads or _has_text(verb, arguments)
    ):
        raise Invalid(
            "That is a question, so I changed nothing. To run {}, leave out the question mark.",
            command(spelling),
        )
    return verb, arguments


def _has_text(verb: Verb, given: Container[str]) -> bool:
    return any(arg.kind in (Kind.LINE, Kind.TEXT) for arg in verb.args if arg.name in given)


def unwrapped(line: str) -> str:
    """A whole command is often pasted with the backticks that it was shown in."""
    line = INVISIBLE.sub("", line)
    match = _WRAPPED.fullmatch(line.strip())
    return match[2] if match else line


def _tokens(line: str) -> Iterable[TypedWord]:
    end = 0
    for match in _TOKEN.finditer(line):
        option = match["option"] and match["option"].lower().replace("-", "_")
        yield TypedWord(
            match[0], line[end : match.start()], option, match["quoted"] and match["quoted"][1:-1]
        )
        end = match.end()


def _take_spelling(tokens: deque[TypedWord]) -> str:
    """The longest run of leading words that is a verb, or the start of one."""
    words: list[str] = []
    while tokens:
        longer = " ".join([*words, tokens[0].word])
        if longer not in BY_SPELLING and longer not in _GROUPS:
            break
        words.append(tokens.popleft().word)
    return " ".join(words) or ("" if tokens else HELP.name)


def _unknown_verb(group: str, word: str) -> Invalid:
    prefix = f"{group} " if group else ""
    known = {s.removeprefix(prefix).split()[0] for s in BY_SPELLING if s.startswith(prefix)}
    hint = say("{} lists what there is.", command(f"{prefix}help"))
    if nearest := get_close_matches(word[:40], sorted(known), n=1):
        hint = say("Did you mean {}?", command(prefix + nearest[0]))
    elif group == "redmain" and re.search(r"\b[0-9a-f]{7,}\b", word):
        hint = say("Did you mean {}?", command(f"redmain report {shortened(word, 200)}"))
    elif not group and (within := [s for s in BY_SPELLING if s.endswith(f" {word}")]):
        hint = say("Did you mean {}?", command(within[0]))
    if not word:
        return Invalid("{} needs a verb. {}", command(group), hint)
    return Invalid("I don't know “{}”. {}", shortened(word, 40), hint)


def _checked(verb: Verb, spelling: str, tokens: Iterable[TypedWord]) -> Iterable[TypedWord]:
    known = [arg.name for arg in verb.args]
    for token in tokens:
        if token.option is None or token.option in known:
            yield token
        elif _is_prose(token, known):
            yield token._replace(option=None)
        else:
            hint = _options_hint(verb, token)
            raise Invalid("{} has no {}. {}", command(spelling), token.raw, hint)


def _arguments(verb: Verb, spelling: str, found: Arrangement) -> dict[str, object]:
    arguments: dict[str, object] = {}
    for arg, _, value, _ in found.options:
        if arg.kind in LISTS:
            earlier = [str(arguments[arg.name])] if arg.name in arguments else []
            arguments[arg.name] = ",".join([*earlier, _listed(value)])
        elif arg.name in arguments:
            raise Invalid("{} is given twice. Give it once.", arg.option)
        else:
            arguments[arg.name] = _phrase(value) if value else True
    operands = found.operands
    for arg in verb.args:
        if arg.kind is Kind.SHA and len(operands) > 1 and operands[0].word.isalpha():
            # A sentence, such as "main is broken at abc1234", is all note, and may name the sha.
            if named := next((t.word for t in operands if _SHA_WORD.fullmatch(t.word)), None):
                arguments.setdefault(arg.name, named)
        elif arg.positional and operands and arg.name not in arguments:
            if arg.kind is Kind.WORDS:
                operands = [it for it in operands if it.word not in ("and", "&")]
            taken = len(operands) if arg.kind in TAKES_THE_REST else 1
            arguments[arg.name], operands = _phrase(operands[:taken]), operands[taken:]
    if extra := [token for token in operands if token.word not in ("", "please")]:
        usage = " ".join([spelling, *(arg.usage for arg in verb.args)])
        raise Invalid("I did not expect “{}”. Use {}.", shortened(extra[0].raw, 40), command(usage))
    return arguments


def _is_prose(token: TypedWord, known: Iterable[str]) -> bool:
    """An em dash starts an option only when what follows it looks like one."""
    return not token.raw.startswith("--") and not get_close_matches(
        token.option or "", known, cutoff=0.8
    )


def _options_hint(verb: Verb, token: TypedWord) -> Text:
    options = [arg.option for arg in verb.args if not arg.positional]
    if nearest := get_close_matches(f"--{token.option}"[:40], options, n=1, cutoff=0.7):
        return say("Did you mean {}?", nearest[0])
    return say("Put it in quotes if it is text. Options: {}.", ", ".join(options) or "none")


def _listed(tokens: list[TypedWord]) -> str:
    return ",".join(_phrase([it]).strip(",") for it in tokens)


def _phrase(tokens: list[TypedWord]) -> str:
    if len(tokens) == 1 and tokens[0].unquoted is not None:
        return tokens[0].unquoted
    return "".join(token.gap + token.raw for token in tokens).strip()
