import shlex

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onelane.bot.core.errors import Invalid, TooLarge
from onelane.handlers.cli.verbs import VerbCommand, _value
from onelane.handlers.commands.base.declare import LANE
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.catalog import BY_SPELLING, VERBS
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.slack.markup import typed


def understood(line):
    verb, arguments = parse(unwrapped(typed(line)))
    by_name = {arg.name: arg for arg in verb.args}
    return verb.name, {name: read_value(by_name[name], raw, 0) for name, raw in arguments.items()}


@pytest.mark.parametrize(
    "line",
    [
        "redmain report cc7f32224 --lane ci-7",
        "RedMain REPORT CC7F32224 --Lane CI-7",
        "/redmain report --lane=ci-7 cc7f32224",
        "redmain report `cc7f32224` —lane “ci-7”.",
        "redmain report cc7f32224. –lane ‘ci-7’",
        "redmain\u00a0report\u00a0 cc7f32224\n--lane\u00a0ci-7.",
        "redmain report <https://github.com/o/r/commit/cc7f32224> --lane ci-7",
        "redmain report <https://github.com/o/r/pull/9/commits/cc7f32224?x&amp;y|it> --lane ci-7",
        "redmain report red-main-cc7f32224 --lane ci-7",
        "`redmain report cc7f32224 --lane ci-7`",
        "*redmain report* *cc7f32224* --lane ci-7",
    ],
)
def test_a_report_as_people_type_it(line):
    assert understood(line) == ("redmain report", {"sha": "cc7f32224", "lane": "ci-7"})


@pytest.mark.parametrize(
    ("line", "name", "arguments"),
    [
        ("redmain", "redmain status", {}),
        ("redmain Status.", "redmain status", {}),
        ("redmain --lane a", "redmain status", {"lane": "a"}),
        ("redmain pr #12", "redmain pr", {"number": 12}),
        ("redmain pr <https://github.com/o/r/pull/12/files>", "redmain pr", {"number": 12}),
        ("redmain assign <@U123|ada> —force.", "redmain assign", {"owner": "@U123", "force": True}),
        (
            "redmain void <https://x.slack.com/archives/C1/p1789612158851499>",
            "redmain void",
            {"ts": "1789612158.851499"},
        ),
        (
            "blocker report NPM it's down —really",
            "blocker report",
            {"key": "npm", "note": "it's down —really"},
        ),
        (
            "blocker report q --stops GPU, web --until 2 hours",
            "blocker report",
            {"key": "q", "stops": ("gpu", "web"), "until": 7200},
        ),
        (
            "blocker report q --until 1970-01-01 01:00Z",
            "blocker report",
            {"key": "q", "until": 3600},
        ),
        (
            'blocker report q "see --verbose &amp; <http://a.io|a.io>"',
            "blocker report",
            {"key": "q", "note": "see --verbose & a.io"},
        ),
        ("redmain report main is broken", "redmain report", {"note": "main is broken"}),
        (
            "redmain report red at `abc1234`",
            "redmain report",
            {"sha": "abc1234", "note": "red at `abc1234`"},
        ),
        ("", "help", {}),
        ("redmain help", "help", {"topic": "redmain"}),
        ("redmain help report", "help", {"topic": "redmain report"}),
        ("redmain report --help", "help", {"topic": "redmain report"}),
    ],
)
def test_other_lines(line, name, arguments):
    assert understood(line) == (name, arguments)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("redmain reprot abc1234", "Did you mean `onelane redmain report`"),
        ("redmian status", "Did you mean `onelane redmain`"),
        ("redmain abc1234", "Did you mean `onelane redmain report abc1234`"),
        ("redmain report abc1234 --lnae x", "Did you mean --lane"),
        ("redmain report abc1234 --lane", "--lane needs a value"),
        ("redmain report abc1234 --lane a --lane b", "given twice"),
        ("redmain report main", "7 or more hex digits"),
        ("redmain report https://github.com/o/r/pull/12", "redmain pr"),
        ("blocker report q --until 999999w", "under 100 years"),
        ("blocker report a,b", "one word"),
        ("redmain green now", "I did not expect “now”"),
        ("blocker report q --until 2030-01-01T10:00", "with its zone"),
        ("blocker report q\x00", "no NUL"),
    ],
)
def test_a_mistake_is_named_with_its_mend(line, advice):
    with pytest.raises(Invalid, match=advice):
        understood(line)


def in_a_shell(line):
    noun, name, *words = shlex.split(line)
    command = VerbCommand(BY_SPELLING[f"{noun} {name}"])
    given = command.make_context(name, words).params
    typed = {arg: _value(arg, given[arg.name]) for arg in command.args}
    return {arg.name: read_value(arg, raw, 0) for arg, raw in typed.items() if raw is not None}


DOORS = pytest.mark.parametrize("door", [in_a_shell, lambda line: understood(line)[1]])
MEANT = {
    "task add Release it --after 3aee 84bf": {"title": "Release it", "after": ("3aee", "84bf")},
    "task add --after 3aee and 84bf Release it": {"title": "Release it", "after": ("3aee", "84bf")},
    "task add Train --needs python gpu": {"title": "Train", "needs": ("python", "gpu")},
    "task add Train —needs python, gpu": {"title": "Train", "needs": ("python", "gpu")},
    'task add --needs python gpu "Train it"': {"title": "Train it", "needs": ("python", "gpu")},
    "task add --needs gpu Train it": {"title": "Train it", "needs": ("gpu",)},
    "task add --needs gpu train the model": {"title": "train the model", "needs": ("gpu",)},
    "task add Fix --stages author review": {"title": "Fix", "stages": ("author", "review")},
    "task add --stages author review Fix": {"title": "Fix", "stages": ("author", "review")},
    "task add Fix --resources cpu=2 ram=4": {"title": "Fix", "resources": {"cpu": "2", "ram": "4"}},
    "task add Fix login —to be done by Friday": {"title": "Fix login —to be done by Friday"},
    "task add Fix login —after the release": {"title": "Fix login —after the release"},
    "task add Fix login —to smith": {"title": "Fix login", "to": "smith"},
    "task add “Fix the login” –priority 3": {"title": "Fix the login", "priority": 3},
    "task add help text for the CLI": {"title": "help text for the CLI"},
    "task list --state done failed": {"state": ("done", "failed")},
    "task cancel --state open 3aee": {"ids": ("3aee",), "state": ("open",)},
    "agent join --can docs design": {"can": ("docs", "design")},
    "agent join w-1 --can docs k8s": {"agent": "w-1", "can": ("docs", "k8s")},
    "blocker report q --stops gpu it is down": {
        "key": "q",
        "note": "it is down",
        "stops": ("gpu",),
    },
}
ASKED_ABOUT = {
    "task add --needs python gpu train model": "Is “gpu” part of --needs",
    "task add --needs python gpu Train it": "Is “gpu” part of --needs",
    "task add Train --needs gpu for the demo": "Is “for” part of --needs",
    "task add Fix login --to be done by Friday": "Where does “done” belong",
    "task add Document the --held flag": "Where does “flag” belong",
    "agent join --can docs k8s": "Is “k8s” part of --can",
    "agent join me": "does not look like a name",
    "blocker report the registry is down": "does not look like a name",
}


@DOORS
def test_arguments_mean_what_they_meant(door):
    assert {line: door(line) for line in MEANT} == MEANT


@DOORS
def test_a_word_that_could_belong_to_either_side_is_asked_about(door):
    for line, question in ASKED_ABOUT.items():
        with pytest.raises((Invalid, click.UsageError), match=question):
            door(line)


@pytest.mark.parametrize("verb", ["task add", "blocker report", "agent join", "project add"])
def test_help_is_never_a_name(verb, capsys):
    assert understood(f"{verb} help") == ("help", {"topic": verb})
    with pytest.raises(click.exceptions.Exit):
        in_a_shell(f"{verb} help")
    assert "Usage:" in capsys.readouterr().out


def test_an_overlong_line_is_refused():
    with pytest.raises(TooLarge):
        parse("redmain report " + "“a " * 30_000)


@given(
    st.sampled_from(sorted(BY_SPELLING)), st.text(alphabet="ab1 -—=,.'\"`“”<>|&{\n", max_size=30)
)
def test_any_line_is_understood_or_refused(spelling, rest):
    try:
        name, _ = understood(f"{spelling} {rest}")
    except Invalid as refusal:
        name = refusal.code
    assert name in {"invalid", *BY_SPELLING}


@pytest.mark.parametrize("verb", VERBS, ids=lambda verb: verb.name)
def test_each_spelling_names_one_verb(verb):
    assert all(BY_SPELLING[spelling] is verb for spelling in verb.spellings)


def test_an_invisible_character_before_a_pasted_command_changes_nothing():
    assert understood("\u200b`allocate add x --priority 5`")[1] == {"title": "x", "priority": 5}


@pytest.mark.parametrize(("text", "number"), [("1.200E+03", 1200), ("-5e+00", -5), ("0.0E+00", 0)])
def test_a_whole_number_may_be_in_a_spreadsheets_scientific_form(text, number):
    assert understood(f"allocate add x --priority {text}")[1]["priority"] == number


@pytest.mark.parametrize("text", ["1.25E+01", "1E-03", "1E+99", "1E+999999999", "1e3"])
def test_a_scientific_number_is_never_rounded_or_unbounded(text):
    with pytest.raises(Invalid, match="whole number"):
        understood(f"allocate add x --priority {text}")


def test_a_deeply_nested_value_is_refused_like_any_other_wrong_one():
    nested = []
    for _ in range(20_000):
        nested = [nested]
    with pytest.raises(Invalid, match="must be text"):
        read_value(LANE, nested, 0)


def test_a_word_is_within_its_limit_as_it_is_stored():
    with pytest.raises(TooLarge, match="300 characters"):
        read_value(LANE, "İ" * 150, 0)
