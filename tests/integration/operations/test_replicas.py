"""Leadership and the sharing of notices, on a clock that the test moves."""

import asyncio
import socket
from contextlib import AsyncExitStack

import pytest

from onelane.bot.core.actors import Address
from onelane.bot.core.errors import Refusal
from onelane.bot.core.replicas import Deposed
from onelane.bot.core.text import plain, say
from onelane.bot.messaging import notices
from onelane.bot.messaging.courier import Courier
from onelane.bot.messaging.failures import UNREACHABLE, CallFailed, Fault
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership import registry
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.ownership.election import reading
from onelane.handlers.hub import loops
from onelane.handlers.hub.leadership import Leadership
from tests.support.watching import soon

pytestmark = pytest.mark.postgres

SILENCE = 12


@pytest.fixture
async def replica(open_seat):
    async def join(**policy):
        seat = await open_seat(**policy)
        seat.leadership = Leadership(seat.writer)
        await seat.leadership.pulse()
        return seat

    return join


@pytest.fixture
async def start(replica):
    async with AsyncExitStack() as stack:

        def start_task(work):
            stack.push_async_callback(loops.stop, task := asyncio.create_task(work))
            return task

        yield start_task


async def a_board(seat):
    spec = registry.BranchSpec(board=registry.BoardSpec("C1", ""))
    [branch] = await seat.writer.decide(registry.register, [spec])
    return await seat.look(lambda model: model[Bridge].boards[branch.id])


async def test_the_lead_passes_only_after_silence_and_the_board_is_then_unread(replica):
    one, two = await replica(), await replica()
    board = await a_board(one)
    await one.writer.decide(lambda txn: txn.update(board, cold=False))
    await two.wait(SILENCE - 1)
    await two.leadership.pulse()
    assert two.leadership.term is None
    await two.wait(1)
    await two.leadership.pulse()
    assert two.leadership.term > one.leadership.term
    assert await two.look(lambda model: model[Bridge].boards[board.id].cold)
    await one.leadership.pulse()
    assert one.leadership.term is None


async def test_a_leader_that_leaves_is_replaced_with_no_wait(replica):
    one, two = await replica(), await replica()
    await one.leadership.leave()
    await two.leadership.pulse()
    assert two.leadership.term is not None


async def test_a_leader_that_has_yet_to_hear_of_its_fall_can_decide_nothing(replica, start):
    one, two = await replica(), await replica()
    thawed, outcomes = asyncio.Event(), asyncio.Queue()

    async def work():
        for _ in range(2):
            decision = one.writer.decide(lambda txn: "decided")
            outcomes.put_nowait(*await asyncio.gather(decision, return_exceptions=True))
            await thawed.wait()

    term = start(one.leadership.serve_a_term(work))
    assert await outcomes.get() == "decided"
    await two.wait(SILENCE)
    await two.leadership.pulse()
    thawed.set()
    assert isinstance(await outcomes.get(), Deposed)
    await one.leadership.pulse()
    await term


async def fail_to_read(seats, board, error, seconds):
    """The first seat's reads fail for this long, and every replica keeps up its pulse."""
    failure = CallFailed(Fault.NOT_NOW, error)
    for _ in range(seconds // 3):
        await seats[0].wait(3)
        await seats[0].writer.decide(lambda txn: reading.failed(txn, txn.latest(board), failure))
        for seat in seats:
            await seat.leadership.pulse()


async def test_a_leader_cut_off_from_slack_makes_way_and_its_heir_has_a_fair_try(replica):
    one, two = await replica(), await replica()
    board = await a_board(one)
    await fail_to_read([one, two], board, UNREACHABLE, 30)
    assert two.leadership.term is None
    await fail_to_read([one, two], board, UNREACHABLE, 3)
    assert one.leadership.term is None
    term = two.leadership.term
    for _ in range(30):  # its first read is slow, and does not fail
        await two.wait(3)
        await two.leadership.pulse()
        await one.leadership.pulse()
    assert two.leadership.term == term is not None


@pytest.mark.parametrize(("replicas", "error"), [(1, UNREACHABLE), (2, "not_in_channel")])
async def test_a_leader_stays_when_no_other_replica_could_do_better(replica, replicas, error):
    seats = [await replica() for _ in range(replicas)]
    board = await a_board(seats[0])
    term = seats[0].leadership.term
    await fail_to_read(seats, board, error, 90)
    assert seats[0].leadership.term == term


async def test_a_claim_is_renewed_by_the_replica_that_can_still_reach_slack(world):
    leader, heir = await world.start(), await world.start()
    await world.own(world.ada)
    [claim] = world.claims()
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        leader.slack.web.base_url = f"http://127.0.0.1:{refusing.getsockname()[1]}/"
        await world.eventually(heir, lambda model: heir.leadership.term is not None)
        beat = claim.text
        await world.slack.until(lambda: claim.text != beat, 20)
    assert world.live_claims() == [claim]


async def test_two_seats_cannot_share_a_database(replica):
    await replica()
    with pytest.raises(Refusal, match="own DATABASE_URL"):
        await replica(seat="clara")


class Postman:
    def __init__(self, sent, gate):
        self.sent, self.gate, self.taken = sent, gate, asyncio.Queue()

    async def deliver(self, notice):
        self.taken.put_nowait(notice)
        await self.gate.wait()
        self.sent.append((notice.address.user, plain(notice.text)))


def tell(txn, messages):
    for user, words in messages:
        notices.tell(txn, Address(user), say("{}", words))


async def all_sent(seat):
    await soon(lambda: seat.look(lambda model: not model[Outbox].notices.rows))


async def test_notices_are_shared_out_and_each_is_sent_once_in_order(replica, start):
    seats, sent, gate = [await replica() for _ in range(3)], [], asyncio.Event()
    postmen = [Postman(sent, gate) for _ in seats]
    for seat, postman in zip(seats, postmen, strict=True):
        start(Courier(seat.writer, postman, seat.leadership.name).run())
    messages = [(f"U{user:02}", str(n)) for user in range(24) for n in range(3)]
    await seats[0].writer.decide(tell, messages)
    for postman in postmen:
        await postman.taken.get()
    gate.set()
    await all_sent(seats[0])
    assert sorted(sent, key=lambda message: message[0]) == messages


async def test_a_dead_replicas_notice_is_sent_by_another_as_a_second_attempt(replica, start):
    one, two = await replica(), await replica()
    stuck, working = Postman([], asyncio.Event()), Postman([], asyncio.Event())
    working.gate.set()
    start((dying := Courier(one.writer, stuck, one.leadership.name)).run())
    await one.writer.decide(tell, [("U1", "news")])
    await stuck.taken.get()
    start(Courier(two.writer, working, two.leadership.name).run())
    await two.wait(SILENCE)
    assert working.taken.empty()
    await two.leadership.pulse()
    assert (await working.taken.get()).attempts == 1
    await all_sent(two)
    stuck.gate.set()
    await dying.close()
