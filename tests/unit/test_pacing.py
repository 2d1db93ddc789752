"""The pacer, and the courier's choice of what to send, on a clock that the test moves."""

import asyncio

import pytest

from onelane.bot.core.actors import Address
from onelane.bot.core.text import say
from onelane.bot.messaging import notices
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.messaging.lineup import Lineup
from onelane.bot.messaging.outbox import Burst
from onelane.bot.messaging.pacing import EDIT, POST, Fairness, Pacer, Quota, Rank, ranked
from tests.support.seat import Clock

CHANNEL = Quota(POST, "C1")


async def admit(pacer, quota, rank=Rank.ANSWER):
    with ranked(rank):
        await pacer.admit(quota)


@pytest.mark.parametrize(
    ("quota", "most"), [(CHANNEL, 60), (Quota(EDIT), 50), (Quota("views.publish"), 100)]
)
async def test_no_minute_has_more_calls_than_slack_allows(quota, most):
    clock, made = Clock(), []
    pacer = Pacer(clock=clock)
    assert pacer.delay(quota) == 0
    for _ in range(3 * most):
        clock.now += pacer.delay(quota) + 1e-3
        await admit(pacer, quota)
        made.append(clock.now)
    busiest = max(sum(start <= at < start + 60 for at in made) for start in made)
    assert 0.85 * most <= busiest <= most


async def test_those_who_wait_go_by_rank():
    pacer, order = Pacer(speedup=200), []

    async def call(rank):
        await admit(pacer, CHANNEL, rank)
        order.append(rank)

    pacer.clock = clock = Clock()
    await admit(pacer, CHANNEL)
    calls = [asyncio.create_task(call(rank)) for rank in reversed(Rank)]
    for done in range(len(calls)):
        await asyncio.sleep(0)
        clock.now += 1
        await asyncio.wait([it for it in calls if not it.done()], return_when="FIRST_COMPLETED")
        assert order == list(Rank)[: done + 1]


async def test_heartbeats_never_wait_and_yet_cannot_starve_cards():
    pacer = Pacer(clock=(clock := Clock()))
    await admit(pacer, Quota(EDIT), Rank.CARD)
    for _ in range(59):
        clock.now += 0.1
        await admit(pacer, Quota(EDIT), Rank.CLAIM)
    assert 0 < pacer.delay(Quota(EDIT)) < 0.2


def test_a_rank_that_keeps_being_passed_over_gets_a_turn():
    fairness, waiting, order = Fairness(), {Rank.ANSWER, Rank.CARD}, []
    for _ in range(10):
        order.append(fairness.next_of(waiting))
        fairness.give(order[-1], waiting)
    assert order == 2 * [*[Rank.ANSWER] * 4, Rank.CARD]


async def test_nothing_is_sent_until_retry_after_has_passed():
    pacer = Pacer(clock=(clock := Clock()))
    pacer.refused(CHANNEL, 30)
    clock.now += 10
    with pytest.raises(CallFailed) as refusal:
        await admit(pacer, CHANNEL, Rank.CLAIM)
    assert refusal.value.retry_after == pacer.delay(CHANNEL) == 20
    assert pacer.delay(Quota(POST, "C2")) == 0


async def test_a_person_and_their_direct_channel_share_one_pace():
    pacer = Pacer(clock=Clock())
    await admit(pacer, Quota(POST, "U1"))
    pacer.posted(Quota(POST, "U1"), "D1")
    assert pacer.delay(Quota(POST, "D1")) > 1


@pytest.mark.parametrize(("apart", "count", "messages"), [(1, 500, 7), (60, 20, 20)])
async def test_a_stream_becomes_summaries_but_unhurried_news_does_not(seat, apart, count, messages):
    lineup, sent = Lineup(Pacer(clock=seat.clock)), []

    def play(txn):
        for n in range(count + 300):
            seat.clock.now += apart
            if n < count:
                notices.tell(txn, Address("U1"), say("{}", n), burst=Burst("failed", say("")))
            for parcel in lineup.due(txn, [], 8)[0]:
                lineup.sent(parcel)
                sent.append(sum(notice.stands_for for notice in parcel.covers))
                for notice in parcel.covers:
                    txn.delete(notice)

    await seat.writer.decide(play)
    assert (len(sent), sum(sent)) == (messages, count)


async def test_replicas_count_each_others_posts(seat):
    ours, theirs = (Lineup(Pacer(clock=seat.clock)) for _ in range(2))

    def play(txn):
        for thread in "12":
            notices.tell(txn, Address(channel="C1", thread_ts=thread), say("news"))
        assert ours.due(txn, [], 0)[0] == []
        [parcel], _ = theirs.due(txn, [], 8)
        txn.delete(parcel.covers[0])
        return ours.due(txn, [], 8)

    assert await seat.writer.decide(play) == ([], pytest.approx(1.1))
