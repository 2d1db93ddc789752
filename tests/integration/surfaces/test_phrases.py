import pytest

from onelane.bot.core.errors import Invalid
from onelane.handlers.slack.talk.phrases import understood
from tests.support.seat import person
from tests.support.world import ITEM, SHA

ADA = person("UADA")


def meaning(words):
    try:
        command = understood(words, ADA)
    except Invalid:
        return None
    return command and (command.verb.name, *filter(None, command.arguments.values()))


@pytest.mark.parametrize(
    "words",
    [
        "main is broken at abc1234",
        "Hey, MAIN’s red again since `abc1234`!",
        "fyi the build broke on commit abc1234.",
        "abc1234 broke main",
        "`main is red at abc1234`",
    ],
)
def test_a_flat_statement_reports(words):
    assert meaning(words) == ("redmain report", "abc1234")


@pytest.mark.parametrize(
    "words",
    [
        "main is broken at abc1234?",
        "main is broken at abc1234？",
        "main is broken at abc1234?!",
        "main is broken at abc1234 :question:",
        "main is broken at https://example.com/a/b/commit/abc1234?",
        "is main broken at abc1234",
        "main is broken at abc1234, right",
        "main is broken at abc1234... not",
        "main is not broken at abc1234",
        "main isn’t red",
        "main is no longer red",
        "main was broken at abc1234",
        "I don't think main is broken at abc1234",
        "maybe main is red",
        "if main is red",
        "> main is broken at abc1234",
        "~main is broken at abc1234~",
        '"main is red"',
        "so main is broken at abc1234",
    ],
)
def test_a_question_negation_hedge_or_quotation_claims_nothing(words):
    assert meaning(words) in (None, ("redmain status",))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("is main red?", ("redmain status",)),
        ("who's fixing main", ("redmain status",)),
        ("why is 3fa9 stuck", ("task why", "3fa9")),
        ("Why isn't `3FA9` running?", ("task why", "3fa9")),
        ("who has 3fa9", ("task show", "3fa9")),
        ("who owns npm-down?", ("blocker status", "npm-down")),
        ("what's ready", ("task ready",)),
        ("what am I working on?", ("task mine",)),
        ("good morning", None),
        ("redmain reprot main is red?", None),
    ],
)
def test_questions_reach_verbs_that_read(words, expected):
    assert meaning(words) == expected


async def test_plain_mentions_in_slack(world, screen):
    await world.start()
    assert "Main is green" in await world.mention(world.bob, "is main red?")
    doubt = f"I doubt, {world.app().mention} main is broken at {SHA}"
    message = world.slack.say(world.bob, world.board, doubt)
    assert "not reported" in (await world.slack.until(lambda: world.replies(message)))[0]

    assert ITEM in await world.mention(world.ada, f"main is broken at {SHA}")
    assert f"assigned to {world.ada.mention}" in await world.mention(world.bob, "who owns this")
    key = await screen.add("Train --needs gpu")
    assert "No agent has joined" in await world.mention(world.bob, f"why is {key[:4]} stuck")


async def test_a_mention_is_answered_when_its_command_takes_many_transactions(world):
    await world.start()
    typed = 'allocate import --records [{"title": "Ship"}]'
    assert "1 added" in await world.mention(world.admin, typed)


async def test_under_a_card_this_is_its_blocker(world, screen):
    await world.start()
    await world.command(world.ada, "/blocker report npm-down")
    card = await screen.card()
    world.slack.say(world.bob, world.board, f"{world.app().mention} who owns this?", thread=card)
    await world.slack.until(lambda: len(world.replies(card)) == 2)
    assert "`npm-down` is already assigned to" in world.replies(card)[1]
