import re
from time import time

import pytest

from onelane.handlers.slack.api.client import web_client
from onelane.handlers.slack.blockers import neighbours
from onelane.sandbox.github import GitHub
from tests.support.machine import until


@pytest.fixture
async def watched(world, monkeypatch):
    monkeypatch.setattr(neighbours, "_FIRST_PAUSE_SECONDS", 0.1)
    async with GitHub() as github:
        repo = github.add_repository()
        repo.run(repo.push(), "failure")
        yield repo, github.settings(repo)
        await world.stop()


async def test_two_seats_show_one_card_and_the_one_that_held_names_the_other(
    world, screen, watched
):
    repo, settings = watched
    await world.start("clara", **settings)
    await world.slack.until(lambda: screen.cards("clara"))
    await world.start("smith", **settings)
    await world.slack.until(lambda: looks(world, "smith"))

    await world.own(world.ada, "/redmain report")
    card, [claim] = await screen.card(), world.claims()
    [held] = await world.slack.until(lambda: world.slack.thread(claim))
    assert world.slack.messages(world.board) == [claim, card]

    repo.run(repo.merge(repo.open_pull(), bypass=True), "success")
    await screen.shows(held, "*Main is green:*")
    assert "|#1>\n*Owner*\nada on seat smith" in held.content
    assert "it had none" not in held.content


@pytest.mark.parametrize("chatter", [0, 2 * neighbours.MESSAGES_READ])
async def test_of_two_cards_that_went_up_together_the_later_is_deleted(
    world, screen, watched, chatter
):
    _, settings = watched
    world.slack.seed(world.bob, world.board, ["Chatter"] * chatter, age=3600)
    with world.slack.faults.history_lag(60):
        for seat in ("clara", "smith"):
            await world.start(seat, **settings)
            await world.slack.until(lambda seat=seat: screen.cards(seat))
    await world.slack.until(lambda: not screen.cards("smith"), 30)
    assert len(screen.cards("clara")) == 1


async def test_a_card_with_replies_is_kept_however_far_back_it_is(world, screen, watched):
    _, settings = watched
    hub = await world.start("clara", **settings)
    [theirs] = await world.slack.until(lambda: screen.cards("clara"))
    [ours] = world.slack.seed(world.app(), world.board, ["An old card"], age=4 * 3600)
    world.slack.say(world.bob, world.board, "Is it the cache?", thread=ours)
    world.slack.seed(world.bob, world.board, ["Chatter"] * neighbours.MESSAGES_READ, age=3.5 * 3600)
    item = re.search(r"red-main-\w+", theirs.content)[0]

    inquiry = neighbours.Inquiry(neighbours.Question(world.board.id, item, ours.ts, "clara"))
    await inquiry.pursue(
        web_client(world.app().bot_token, world.slack.api_url, hub.slack.session), time()
    )
    assert (inquiry.is_spoken_for, ours.text) == (False, "An old card")


def looks(world, seat):
    calls = world.slack.calls("conversations.history", app=world.app(seat))
    return sum(str(call.args.get("limit")) == str(neighbours.MESSAGES_READ) for call in calls)


async def test_a_pull_request_that_does_not_exist_is_refused_and_displaces_no_fix(world, watched):
    repo, settings = watched
    await world.start(**settings)
    await world.mention(world.ada, "redmain report")
    fix = repo.open_pull()
    await until(lambda: (it := repo.status(fix)) and "to ada on seat smith" in it.description)
    await world.own(world.ada, "/redmain report")
    assert "PR #1 is the fix" in await world.mention(world.ada, "redmain pr 1")
    await world.command(world.ada, "/redmain pr 999")
    assert "PR #1 still is" in await world.hears(world.ada, "PR #999 was not registered")
    await until(lambda: repo.gate(fix) == "success")
