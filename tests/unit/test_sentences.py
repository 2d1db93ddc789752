from pathlib import Path

import pytest

from onelane.bot.core.errors import Invalid
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.slack.talk import nearest
from onelane.handlers.slack.talk.sentences.meanings import (
    AboutIt,
    Gist,
    Lookup,
    Order,
    Unclear,
    WorkRequest,
)
from onelane.handlers.slack.talk.sentences.reading import read


def table(path=Path(__file__).with_name("sentences.txt")):  # noqa: B008
    groups = [group.strip().splitlines() for group in path.read_text().split("\n== ")[1:]]
    return [(expected, sentence) for expected, *sentences in groups for sentence in sentences]


def meaning(sentence, lead_in=""):
    try:
        meant = read(sentence, lead_in)
    except Invalid:
        return "refused"
    mark = "!" if getattr(meant, "is_certain", False) else "?"
    match meant:
        case Lookup() | Order():
            verb = BY_SPELLING[meant.verb]
            assert isinstance(meant, Order) or verb.only_reads or not meant.arguments
            words = [verb.name, *(str(it) for it in meant.arguments.values() if it)]
            return " ".join([mark, *words] if isinstance(meant, Order) else words)
        case AboutIt(gist=Gist.ASK):
            return "it ask"
        case AboutIt():
            return " ".join(filter(None, (mark, "it", meant.gist, meant.pr)))
        case WorkRequest():
            return f"work {meant.title}"
    return "unclear" if isinstance(meant, Unclear) else str(meant)


def misread(cases):
    found = ((sentence, expected, meaning(sentence)) for expected, sentence in cases)
    return [it for it in found if it[1] != it[2] and not (it[1] == it[2][:4] == "work")]


def test_each_sentence_means_what_its_heading_says():
    assert misread(table()) == []


@pytest.mark.parametrize(
    "doubt",
    ["{}?", "not {}", "don't {}", '"{}"', "> {}", "~{}~", "Ada said {}", "if {}", "{} tomorrow"],
)
def test_no_statement_acts_once_it_is_put_in_doubt(doubt):
    acting = [it for expected, it in table() if expected.startswith("!")]
    assert [it for it in acting if meaning(doubt.format(it)).startswith("!")] == []


@pytest.mark.parametrize(
    ("lead_in", "mark"),
    [
        ("tests did not pass after the merge.", "!"),
        ("don't", "?"),
        ("you could say", "?"),
        (">", "?"),
    ],
)
def test_words_before_the_mention_can_put_a_command_in_doubt(lead_in, mark):
    assert meaning(f"{lead_in} allocate cancel 3aee", lead_in) == f"{mark} task cancel 3aee"


@pytest.mark.parametrize(
    ("words", "first"),
    [("whats stcuk", "What's stuck?"), ("agnets", "Who's free?"), ("zzz", "What's the status?")],
)
def test_the_nearest_thing_is_suggested_first(words, first):
    assert nearest.suggestions(words, 3)[0].question == first
