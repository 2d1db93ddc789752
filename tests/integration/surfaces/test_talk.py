import re
from functools import partial
from itertools import count

import pytest
from msgspec.structs import replace

from onelane.bot.core.actors import Address, Role
from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import plain
from onelane.bot.ownership.claims.messages import Identity
from onelane.handlers.commands.presses import Press
from onelane.handlers.slack.api.workspace import SlackWorkspace
from onelane.handlers.slack.people import is_outsider
from onelane.handlers.slack.talk.acting import act
from onelane.handlers.slack.talk.heard import Heard
from onelane.handlers.slack.talk.sentences.reading import read
from tests.support.seat import POLICY, person
from tests.support.work import add, state
from tests.support.world import ITEM, SHA
from tests.unit.test_sentences import table

_SERIAL = count()
ADA, BOB = person("UADA"), person("UBOB")


async def say(seat, actor, text, thread=None):
    heard = Heard(
        actor=replace(actor, address=Address(actor.account[1:], "C1", thread or "2.0")),
        text=text,
        lead_in="",
        channel="C1",
        ts=f"2.{next(_SERIAL)}",
        thread_ts=thread,
        is_to_us=True,
        is_shared=False,
    )
    return await seat.writer.run(partial(act, heard, read(text)))


async def test_every_sentence_is_answered_and_only_a_flat_statement_changes_a_task(seat):
    id = await add(seat, "Mend the parser")
    for expected, sentence in table():
        if re.search(r"!|refused|1234|^redmain|\bit\b|npm", expected):  # this seat has no branch
            continue
        response = await say(seat, ADA, sentence.replace("3aee", id).replace("3AEE", id))
        assert plain(response.text), sentence
    assert len((await seat.do("task events")).events) == 1

    asked = await say(seat, ADA, f"can you cancel {id}?")
    assert "Mend the parser" in asked.text
    await seat.writer.run(Press(asked.buttons[0], ADA))
    assert await state(seat, id) == "cancelled"
    await say(seat, ADA, f"please retry {id}")
    assert await state(seat, id) == "open"


async def test_what_is_not_understood_gets_three_things_that_work(seat):
    response = await say(seat, ADA, "purple monkey dishwasher")
    assert len(response.buttons) == 3
    for button in response.buttons[1:]:
        assert (await seat.writer.run(Press(button, ADA))).describe()


async def test_it_is_acted_on_only_when_it_can_be_one_thing(seat):
    await seat.do("blocker report", ADA, key="npm-down")
    await seat.do("blocker report", ADA, key="disk-full")
    asked = await say(seat, ADA, "it's fixed")
    assert [it.label for it in asked.buttons] == ["Clear npm-down", "Clear disk-full"]
    await seat.writer.run(Press(asked.buttons[0], ADA))

    assert (await say(seat, ADA, "it's fixed", thread="1.0")).buttons
    assert "disk-full" in plain((await say(seat, BOB, "any blockers?")).text)
    await say(seat, ADA, "it's fixed")
    assert "disk-full" not in plain((await say(seat, BOB, "any blockers?")).text)


@pytest.mark.parametrize(
    ("grid", "user", "team", "in_house", "expected"),
    [
        ("E1", "UBOB", "E1", False, False),
        ("E1", "UBOB", "T2", True, False),
        ("E1", "UADMIN", "T2", False, False),
        ("E1", "UBOB", "T2", False, True),
        (None, "UADMIN", "T2", True, True),
    ],
)
def test_on_a_grid_the_whole_organisation_is_inside(grid, user, team, in_house, expected):
    workspace = SlackWorkspace(Identity("U0", "B0"), "onelane", "T1", "", frozenset(), grid)
    assert is_outsider(POLICY, workspace, user, team, in_house=in_house) is expected


async def test_somebody_from_another_organisation_is_offered_no_work(seat):
    with pytest.raises(Refusal, match="another organisation"):
        await say(seat, person("UOLGA", Role.READER), "please fix the login test")


async def test_plain_mentions_in_slack(world, screen):
    await world.start()
    assert (await world.mention(world.bob, "is main red?")).startswith("No. Main is green")
    doubt = f"I doubt, {world.app().mention} main is broken at {SHA}"
    message = world.slack.say(world.bob, world.board, doubt)
    assert "not reported" in (await world.slack.until(lambda: world.replies(message)))[0]

    assert ITEM in await world.mention(world.ada, f"main is broken at {SHA}")
    assert f"assigned to {world.ada.mention}" in await world.mention(world.bob, "who owns this")
    assert (await world.mention(world.bob, "is main red?")).startswith("Yes, for ")
    assert (await world.mention(world.bob, "can I merge?")).startswith("No. ")
    assert "changed nothing" in await world.mention(world.bob, "it's fixed")
    await screen.card("Fixed")
    assert "PR #4 is the fix" in await world.mention(world.ada, "my fix is PR #4")
    assert "Verifying" not in await world.mention(world.ada, "is it fixed?")
    assert "Verifying" in await world.mention(world.ada, "it's fixed")
    key = await screen.add("Train --needs gpu")
    assert "No agent has joined" in await world.mention(world.bob, f"why is {key[:4]} stuck")


async def test_a_direct_message_is_read_without_the_connectors_footer(world, screen):
    await world.start()
    direct = world.slack.dm(world.ada, world.app())
    footer = "\n*Sent using* <@U0CONNECTOR|Claude>"
    world.slack.say(world.ada, direct, f"allocate add Ask {world.bob.mention} why{footer}")
    await screen.message_to(world.ada, "Ask @bob why")
    world.slack.say(world.ada, direct, f"what's stuck? {footer}")
    assert "Sent using" not in (await screen.message_to(world.ada, "1 task is stuck")).text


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
