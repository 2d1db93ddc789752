"""Commands and plain mentions: refused or read into storable values, the same however typed."""

import re
import zlib
from contextlib import nullcontext

import msgspec

from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import escape
from onelane.handlers.commands.base.declare import Kind
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.slack.markup import typed
from onelane.handlers.slack.talk.sentences.meanings import Lookup, Order
from onelane.handlers.slack.talk.sentences.reading import read
from tests.support.seat import START

CLEAN = [
    "redmain report cc7f32224",
    "redmain report cc7f32224 --lane ci-1",
    'allocate add "42 + 7" --priority 5 --needs linux,gpu',
    "allocate add 42 --to @U123 --held",
    "allocate list --state open,done --limit 20",
    "allocate show 4f2a",
    "main is broken at cc7f32224",
    "who owns red main",
    "why isn't 4f2a ready",
    "is flaky_login-test still open",
]
SEEDS = [
    *CLEAN,
    *(
        " ".join([name, *(f"{arg.option} 12" for arg in verb.args)])
        for name, verb in BY_SPELLING.items()
        if name == verb.name
    ),
    'allocate add x --metadata {"a":[1]} --resources cpu=2,ram=1,024',
    "redmain report <https://github.com/o/r/commit/cc7f32224|this> &amp; <!here> <#C1|ci>",
]
WORDS = [
    *("--", "—", "“", "”", '"', "'", "`", " ", "\xa0", "\u200b", ",", "=", ".", "<", "|", ">"),
    *("a_", "is ", "not ", "?", "help", "2 hours", "2030-01-31T17:00Z", "1.2E+03", "٣", "İ", "["),
    *("https://x/pull/7", "/commit/", "1800000000.000100", "--needs a ", "—no ", "hey "),
]
HABITS = [
    str.upper,
    lambda line: re.sub(r'"(.*?)"', r"“\1”", line).replace("'", "’"),
    lambda line: line.replace("--", "—"),
    lambda line: re.sub("(?i)cc7f32224", r"<https://github.com/o/r/commit/\g<0>>", line),
    lambda line: re.sub("(?i) (cc7f32224|4f2a)", r" `\1`", line),
    lambda line: line.replace("@U123", "<@U123|gera>"),
    lambda line: line if "`" in line else f"`{line}`",
    lambda line: line + ".",
    lambda line: line.replace(" ", "\xa0"),
    lambda line: f"\u200b {line} \n",
]
ONE_OF_EACH_KIND = {arg.kind: arg for verb in BY_SPELLING.values() for arg in verb.args}


def checker():
    return nullcontext(check)


def check(data):
    text = data.decode(errors="replace")
    assert typed(escape(text)) == text
    values_are_fit_to_store(text)
    only_a_flat_statement_reports(text)
    meaning(text)
    habits_change_nothing(zlib.crc32(data))


def meaning(message):
    """The verb and values that a mention comes to, or None if it is refused."""
    try:
        if not isinstance(meant := read(typed(message)), Lookup | Order):
            return None
        verb, arguments = BY_SPELLING[meant.verb], meant.arguments
        args = {arg.name: arg for arg in verb.args}
        given = {name: raw for name, raw in arguments.items() if raw is not None}
        return verb.name, {name: read_value(args[name], raw, START) for name, raw in given.items()}
    except Invalid:
        return None


def values_are_fit_to_store(text):
    for kind, arg in ONE_OF_EACH_KIND.items():
        try:
            value = read_value(arg, text, START)
        except Invalid:
            continue
        msgspec.json.encode(value)
        if kind in (Kind.SHA, Kind.TS):
            assert value.isascii()
        if kind in (Kind.WORD, Kind.WORDS, Kind.NAME, Kind.LINE, Kind.SHA, Kind.TS, Kind.INTEGER):
            # What we show of a value, a person can type back.
            assert read_value(arg, value, START) == value, kind


def only_a_flat_statement_reports(text):
    for doubtful in (f"so {text}?", f"not {text}", f'"{text}"'):
        try:
            meant = read(doubtful)
        except Invalid:
            continue
        assert not getattr(meant, "is_certain", False) or getattr(meant, "gist", "") == "ask"


def habits_change_nothing(choice):
    line = clean = CLEAN[(choice >> len(HABITS)) % len(CLEAN)]
    for bit, habit in enumerate(HABITS):
        line = habit(line) if choice >> bit & 1 else line
    assert meaning(clean), clean
    assert meaning(line) == meaning(clean), line
