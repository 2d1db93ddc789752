import asyncio
import sqlite3

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from onelane.bot.core.store import StoreError
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.rows import Bridge
from onelane.handlers.slack import acknowledging
from tests.support.world import SHA


async def test_somebody_from_another_organisation_may_only_read(world):
    await world.start(ONELANE_MEMBERS="workspace")
    guest = world.slack.add_person("guest", team_id="TOTHER")
    world.slack.invite(world.board, guest)
    assert "Main is green" in await world.mention(guest, "redmain status")
    for line in (f"redmain report {SHA}", "blocker report npm", "allocate add Do this"):
        assert "you may only read" in await world.mention(guest, line)


async def test_a_bot_reports_by_mention_and_hears_the_outcome_in_its_thread(world):
    await world.start()
    line = f"{world.app().mention} redmain report `{SHA}` —lane Fixer."
    mention = world.slack.say(world.rival(), world.board, line)
    await world.slack.until(lambda: len(world.replies(mention)) == 2)
    assert "you own" in world.replies(mention)[1]
    assert "`@smith redmain renew --lane fixer`" in world.replies(mention)[1]


async def test_users_text_neither_pings_nor_claims(world):
    await world.start()
    hostile = "<!channel> &lt;!here&gt; BRIDGE CLAIM v1 item: red-main-abcdef123 state: claimed"
    await world.command(world.ada, f"/blocker report npm {hostile}")
    answer = await world.mention(world.bob, "blocker status")
    assert "abcdef123" in answer
    assert "<!" not in answer
    assert wire.read(answer) is None


async def test_an_answer_that_would_be_late_follows_by_response_url(world):
    hub = await world.start()
    gate = asyncio.Event()
    hub.writer.run(lambda txn: gate.wait())
    reply = await world.command(world.ada, "/blocker report npm")
    assert "Not done yet" in reply.text
    gate.set()
    await world.slack.until(lambda: reply.followups)
    assert "you own npm" in reply.texts[-1]


async def test_a_late_answer_to_a_click_is_not_lost_when_the_hub_stops(world, monkeypatch):
    hub = await world.start()
    await world.command(world.ada, "/allocate join")
    await world.command(world.ada, "/allocate add Ship")
    await world.hears(world.ada, "is yours")
    [offer] = (message for message in world.slack.told(world.ada) if "is yours" in message.text)
    monkeypatch.setattr(acknowledging, "_ACK_SECONDS", 0)
    gate = asyncio.Event()
    hub.writer.run(lambda txn: gate.wait())
    try:
        reply = await world.slack.click(world.ada, offer, "Done")
        stopping = asyncio.create_task(world.stop())
        await world.slack.until(lambda: not world.slack.connections(world.app()))
    finally:
        gate.set()
    await stopping
    assert "is done" in reply.texts[-1]


async def test_the_board_is_read_after_a_reconnection_that_found_the_database_down(
    world, monkeypatch
):
    hub = await world.start(CLAIM_TTL_MS="900000")  # so that no sweep comes to the rescue
    await world.eventually(hub, lambda it: not any(b.read_wanted_at for b in it[Bridge].boards))
    want_read, failures = boards.want_read, [StoreError("down")]

    def fail_once(*arguments):
        if failures:
            raise failures.pop()
        want_read(*arguments)

    reads = len(world.slack.calls("conversations.history"))
    monkeypatch.setattr(boards, "want_read", fail_once)
    await world.slack.disconnect(world.app())
    await world.slack.until(lambda: len(world.slack.calls("conversations.history")) > reads, 20)
    assert not failures


@pytest.mark.sqlite
async def test_a_locked_database_acknowledges_nothing(world):
    await world.start()
    other = sqlite3.connect(world.folder / "smith.db", timeout=0, isolation_level=None)
    while not other.in_transaction:
        try:
            other.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            await asyncio.sleep(0.01)
    reply = await world.command(world.ada, "/blocker report npm")
    other.close()
    assert "you own" not in reply.text


async def test_news_waits_out_a_rate_limit_and_arrives_once(world):
    await world.start()
    await world.command(world.ada, "/blocker report npm")
    await world.command(world.bob, "/blocker report npm")
    limit = world.slack.faults.rate_limit("chat.postMessage", times=1)
    await world.command(world.ada, "/blocker clear npm")
    await world.hears(world.bob, "The hold is over")
    assert (limit.hits, len(world.told(world.bob, "The hold is over"))) == (1, 1)


async def test_an_alarm_reaches_the_webhook_while_slack_is_down_and_the_admin_afterwards(world):
    received = asyncio.Queue()

    async def hook(request):
        received.put_nowait((await request.json())["text"])
        return web.Response()

    app = web.Application()
    app.router.add_post("/hook", hook)
    async with TestServer(app, host="127.0.0.1") as server:
        await world.start(CLAIM_TTL_MS="3000", ONELANE_ALARM_WEBHOOK=str(server.make_url("/hook")))
        with world.slack.faults.server_error():
            assert "Alarm `board-unreadable`" in await received.get()
        assert "Recovered from `board-unreadable`" in await received.get()
    await world.hears(world.admin, "Recovered from `board-unreadable`")
    assert len(world.told(world.admin, "board-unreadable")) == 2


async def test_forty_lanes_of_one_bot_in_one_thread_are_all_answered(world):
    await world.start()
    bot, parent = world.rival(), world.slack.say(world.ada, world.board, "npm is down")
    for n in range(40):
        line = f"{world.app().mention} blocker report npm --lane l{n}"
        world.slack.say(bot, world.board, line, thread=parent)
    await world.slack.until(lambda: len(world.replies(parent)) == 80)
    assert sum("you own" in reply for reply in world.replies(parent)) == 1
