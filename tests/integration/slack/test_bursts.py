"""A hub on a Slack that enforces its rate limits, only faster. Nothing here is timed."""

import asyncio
import os

import pytest

from onelane.bot.core.actors import Address
from onelane.bot.core.text import say
from onelane.bot.messaging import alarms, notices
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.messaging.pacing import Rank
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from tests.support.seat import agent, person
from tests.support.world import SHA

SPEEDUP = float(os.environ.get("TEST_SLACK_SPEEDUP", 25))  # 1 is Slack's own pace


@pytest.fixture
async def hub(world):
    world.slack.limits.speedup = SPEEDUP
    hub = await world.start(CLAIM_TTL_MS="900000")
    yield hub
    refused = [call for call in world.slack.calls() if call.fault]
    print(f"{len(refused)} of {len(world.slack.calls())} calls were refused")
    assert len(refused) < 0.05 * len(world.slack.calls())


def posts(world):
    return [call.args["text"] for call in world.slack.calls("chat.postMessage") if not call.fault]


async def drained(world, hub):
    await world.slack.delivered()
    await world.eventually(hub, lambda model: not model[Outbox].unsent[True])


@pytest.mark.parametrize("are_programs", [False, True])
async def test_thirty_lanes_do_not_hold_up_the_claim_and_each_is_told(world, hub, are_programs):
    slack = world.slack
    slack.limits.post_burst = 1 if SPEEDUP == 1 else 3
    lanes = [world.rival() if are_programs else slack.add_person(f"p{n}") for n in range(30)]
    report = f"{world.app().mention} redmain report {SHA}"
    asked = [slack.say(lane, world.board, f"{report} --lane l{n}") for n, lane in enumerate(lanes)]
    await slack.until(lambda: any("you own" in text for text in posts(world)), 60)
    await drained(world, hub)

    said = posts(world)
    print(*said[:8], len(said), sep="\n")
    assert any("BRIDGE CLAIM" in text for text in said[:2])
    assert any("you own" in text for text in said[:8])
    [owner] = [it for it in asked if any("you own" in text for text in world.replies(it))]
    for message in (it for it in asked if it is not owner):
        in_thread = "already assigned" in " ".join(world.replies(message))
        is_called = any(message.author.mention in it and "already assigned" in it for it in said)
        assert in_thread if are_programs else in_thread or is_called
    assert are_programs or len(said) <= 8


async def test_five_hundred_failures_are_a_handful_of_messages(world, hub):
    async def do(spelling, actor, **arguments):
        return await hub.writer.run(Command(BY_SPELLING[spelling], actor, arguments))

    tasks = [{"title": f"Task {n}"} for n in range(500)]
    await do("allocate batch", person(world.admin.user_id), tasks=tasks)
    await do("agent join", agent("w"), slots=500)
    leases = (await do("agent fetch", agent("w"))).assignments
    assert len(leases) == 500
    for start in range(0, 500, 50):
        ending = [{"lease_id": it.lease_id, "fence": it.fence} for it in leases[start : start + 50]]
        await asyncio.gather(*(do("lease fail", agent("w"), final=True, **it) for it in ending))
    await hub.writer.decide(alarms.sound, "fire", "", say("It burns."))
    await world.hears(world.admin, "It burns.")
    await drained(world, hub)

    told = [text for text in world.told(world.admin) if "It burns." not in text]
    print(*(text.partition("\n")[0] for text in world.told(world.admin)), sep="\n")
    assert len(told) <= 6
    assert sum(int(it[1:].split()[0]) if it.startswith("*") else 1 for it in told) == 500


async def test_an_alarm_goes_first_then_answers_then_cards_whose_edits_coalesce(world, hub):
    here = Address(channel=world.board.id)

    def pile_up(txn):
        for n in range(3):
            notices.show(txn, "a", here, say("card {}", n))
        notices.reply(txn, "a", say("under the card"))
        for n in range(40):
            notices.tell(txn, here, say("news {}.", n))
        notices.tell(txn, here, say("alarm"), rank=Rank.ALARM)

    await hub.writer.decide(pile_up)
    await drained(world, hub)
    news = "\n\n".join(f"news {n}." for n in range(40))
    assert posts(world) == ["alarm", news, "card 2", "under the card"]
    assert world.replies(world.slack.messages(world.board)[-1]) == ["under the card"]


async def test_a_change_that_somebody_waits_for_overtakes_routine_edits(world, hub):
    def show(txn, words, last_rank):
        for topic, rank in zip("abc", (Rank.CARD, Rank.CARD, last_rank), strict=True):
            text = say("{} {}", topic, words)
            notices.show(txn, topic, Address(channel=world.board.id), text, edit_rank=rank)

    for words, last_rank in (("begun", Rank.CARD), ("ended", Rank.ANSWER)):
        await hub.writer.decide(show, words, last_rank)
        await drained(world, hub)
    assert world.slack.calls("chat.update")[0].args["text"] == "c ended"
