"""Faults that other Slack bots have had, each played against the real Bolt stack."""

import asyncio
import time

import pytest

from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.messages import Identity, from_event
from onelane.bot.ownership.claims.rows import Bridge
from tests.support.world import ITEM, SHA


def claim(lasting=60, **options):
    return wire.write("red-main-748b7366a", "clara", "Fede", time.time() + lasting, **options)


async def status(world):
    await world.slack.delivered()
    return (await world.command(world.ada, "/redmain")).text


def edit_event(world, nested, **outer):
    now = f"{time.time():.6f}"
    shell = {"type": "message", "subtype": "message_changed", "hidden": True}
    return (
        shell | {"channel": world.board.id, "ts": now, "event_ts": now, "message": nested} | outer
    )


@pytest.mark.parametrize("author", [{"user": "UUS"}, {"bot_id": "BUS", "subtype": "bot_message"}])
def test_the_author_of_an_edit_is_read_from_the_nested_message(author):
    event = {"subtype": "message_changed", "ts": "2.0", "message": {"ts": "1.0", "text": claim()}}
    event["message"] |= author
    message = from_event(event, Identity("UUS", "BUS"))
    assert (message.is_ours, message.ts) == (True, "1.0")
    assert not from_event(event, Identity("UTHEM", "BTHEM")).is_ours


@pytest.mark.parametrize("shape", ["modern", "bot_message"])
async def test_an_edit_of_our_own_message_is_not_a_rival(world, shape):
    await world.start()
    app = world.app()
    author = {"user": app.user_id} if shape == "modern" else {"subtype": "bot_message"}
    # The hub has no record of this ts, so only the nested author says whose it is.
    nested = {"ts": f"{time.time() - 5:.6f}", "text": claim(), "bot_id": app.bot_id} | author
    world.slack.send_event(app, edit_event(world, nested))
    assert "Main is green" in await status(world)
    world.slack.send_event(app, edit_event(world, nested | {"bot_id": "BTHEM", "user": "UTHEM"}))
    assert "already assigned to clara" in await status(world)


async def test_our_beats_and_unfurls_change_nothing(world):
    await world.start()
    await world.own(world.ada)
    [ours] = world.claims()
    first = ours.text
    await world.slack.until(lambda: ours.text != first)
    world.slack.touch(ours)
    assert "you own" in await status(world)
    assert world.told(world.ada, "Paused") == []


async def test_a_mention_runs_once_however_it_is_repeated_or_edited(world):
    await world.start()
    with world.slack.faults.duplicate_events():
        line = f"{world.app().mention} blocker report npm"
        mention = world.slack.say(world.ada, world.board, line)
        await world.slack.until(lambda: world.replies(mention))
        for _ in range(5):
            world.slack.touch(mention)
        world.slack.edit(mention, f"{line}-mirror")
        await world.slack.delivered()
    listed = await world.mention(world.ada, "blocker status")
    assert listed.startswith("1 blocker open")
    assert len(world.replies(mention)) == 1


@pytest.mark.parametrize("has_replies", [False, True], ids=["deleted", "tombstone"])
async def test_the_deletion_of_our_claim_is_noticed_from_its_event(world, has_replies):
    await world.start(CLAIM_TTL_MS="900000")
    await world.own(world.ada)
    [ours] = world.claims()
    reply = world.slack.say(world.bob, world.board, "on it?", thread=ours) if has_replies else None
    world.slack.delete(ours)
    await world.hears(world.ada, "its claim message was deleted")
    if reply:
        world.slack.delete(reply)  # Slack now deletes the tombstone too
    await world.slack.until(lambda: len(world.told(world.ada, "you own")) == 2)
    assert "you own" in await status(world)
    assert len(world.live_claims()) == 1


@pytest.mark.parametrize(
    "words",
    [lambda n: "thanks!", lambda n: "redmain status", lambda n: f"blocker status key-{n}"],
    ids=["chatter", "one command", "ever new commands"],
)
async def test_a_bot_that_answers_every_answer_is_not_drawn_into_a_loop(world, words):
    hub = await world.start()
    bot, us = world.rival(), world.app()
    said = [world.slack.say(bot, world.board, f"{us.mention} {words(0)}")]

    def answer_back(change):
        if change.kind == "posted" and change.message.author is us and len(said) < 100:
            line = f"{us.mention} {words(len(said))}"
            said.append(world.slack.say(bot, world.board, line, thread=said[0]))

    world.slack.observe(answer_back)
    heard = 0
    while heard != len(said):
        heard = len(said)
        await world.slack.delivered()
        await world.eventually(hub, lambda model: not model[Outbox].notices.rows)
    assert 1 < len(said) <= 31


async def test_an_edit_of_a_long_expired_claim_or_mention_replays_nothing(world):
    [old] = world.slack.seed(world.rival(), world.board, [claim(-14 * 86400)], age=14 * 86400)
    line = f"{world.app().mention} redmain report {SHA}"
    [mention] = world.slack.seed(world.ada, world.board, [line], age=14 * 86400)
    await world.start()
    world.slack.touch(old)
    world.slack.edit(mention, f"{line} again")
    assert "Main is green" in await status(world)
    assert world.slack.calls("chat.postMessage") == []


async def test_a_second_process_on_the_app_raises_an_alarm(world):
    world.apps["twin"] = world.app()
    await world.start("twin")
    await world.start()
    assert "another process" in await world.hears(world.admin, "slack-app-shared")


async def test_stopping_in_mid_reconnect_leaves_nothing_running(world):
    await world.start()
    with world.slack.faults.refuse_handshakes() as refusals:
        await world.slack.disconnect(world.app())
        await world.slack.until(lambda: refusals.hits)
        await world.stop()
    leftovers = [t for t in asyncio.all_tasks() if "SocketModeClient" in t.get_coro().__qualname__]
    await asyncio.wait_for(asyncio.gather(*leftovers, return_exceptions=True), 30)
    assert world.slack.connections(world.app()) == 0


async def test_a_failed_reconnect_recovers_and_rereads_what_it_missed(world):
    hub = await world.start(CLAIM_TTL_MS="900000")
    with world.slack.faults.refuse_handshakes() as refusals, world.slack.faults.lose_events():
        await world.slack.disconnect(world.app())
        await world.slack.until(lambda: refusals.hits)
        world.slack.expire_tickets()
        world.slack.say(world.rival(), world.board, claim())
    await world.slack.until(lambda: world.slack.connections(world.app()), 20)
    await world.eventually(hub, lambda model: model[Bridge].sightings.rows)
    assert "already assigned to clara" in await status(world)


async def test_a_post_whose_answer_is_lost_is_not_made_twice(world):
    await world.start()
    lost = world.slack.faults.lose_answer("chat.postMessage")
    await world.command(world.ada, f"/redmain report {SHA}")
    await world.slack.until(world.claims)
    lost.clear()
    await world.hears(world.ada, f"you own {ITEM}")
    assert len(world.claims()) == 1


async def test_a_post_that_history_lacks_wins_nothing_and_is_released(world):
    await world.start()
    with world.slack.faults.history_lag():
        await world.command(world.ada, f"/redmain report {SHA}")
        await world.hears(world.ada, "Could not confirm")
        await world.slack.until(lambda: world.claims() and not world.live_claims())
        assert world.told(world.ada, "you own") == []
    await world.hears(world.ada, "you own")


async def test_a_claim_under_thousands_of_messages_is_found(world):
    world.slack.seed(world.bob, world.board, ["before"] * 1200, age=7300)
    world.slack.seed(world.rival(), world.board, [claim()], age=7200)
    world.slack.seed(world.bob, world.board, ["after"] * 1200, age=3600)
    await world.start()
    assert "already assigned to clara" in await status(world)


async def test_a_claim_in_a_thread_owns_nothing_and_that_is_said_once(world):
    await world.start()
    rival, parent = world.rival(), world.slack.say(world.bob, world.board, "main looks red")
    for _ in range(2):
        world.slack.say(rival, world.board, claim(), thread=parent)
    await world.own(world.ada)
    assert sum("owns nothing" in reply for reply in world.replies(parent)) == 1


async def test_a_listed_siblings_own_post_holds(world):
    await world.start(ONELANE_SIBLINGS=world.bob.user_id)
    world.slack.say(world.bob, world.board, claim())
    assert "already assigned to clara" in await status(world)
