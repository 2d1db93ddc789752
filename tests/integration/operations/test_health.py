import asyncio
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from onelane.bot.core.actors import Address
from onelane.bot.core.text import say
from onelane.bot.messaging import notices
from onelane.bot.ownership.claims.rows import Bridge
from onelane.handlers.hub import health, logs
from onelane.handlers.settings import Settings
from onelane.handlers.slack.postman import SlackPostman
from onelane.worker.client import endpoint
from tests.support.watching import get, soon


async def failing():
    status, body = await get(f"{endpoint.find().url}/readyz")
    failed = [name for name, passed in body["checks"].items() if not passed]
    assert (status, body["ready"]) == ((503, False) if failed else (200, True))
    return failed


async def is_ready():
    return not await failing()


async def test_readyz_notices_a_dead_socket_and_healthz_does_not(world):
    await world.start()
    assert await is_ready()
    with world.slack.faults.refuse_handshakes():
        await world.slack.disconnect(world.app())
        assert await soon(failing) == ["socket"]
        assert (await get(f"{endpoint.find().url}/healthz"))[0] == 200
    await soon(is_ready)


async def test_readyz_notices_a_board_whose_read_never_returns(world):
    await world.start(CLAIM_TTL_MS="9000", ONELANE_SETTLE_SECONDS="0.05")
    with world.slack.faults.slow("conversations.history"):
        assert await soon(failing) == ["board"]
    await soon(is_ready)


async def test_readyz_notices_a_stuck_writer(world, monkeypatch):
    hub, gate = await world.start(), asyncio.Event()
    monkeypatch.setattr(health, "_DATABASE_SECONDS", 0.05)
    hub.writer.run(lambda txn: gate.wait())
    failed = await failing()
    gate.set()
    assert "database" in failed


async def test_readyz_notices_a_loop_that_keeps_failing(world):
    async def broken():
        raise ZeroDivisionError

    (await world.start()).keep_running("broken", broken)
    assert await soon(failing) == ["loops"]


async def test_metrics_count_the_seats_work_for_holders_of_a_token(world):
    await world.start()
    for line in ("join", "add One", "add Two"):
        await world.command(world.ada, f"/allocate {line}")
    url, token = endpoint.find()
    assert (await get(f"{url}/metrics"))[0] == 401
    families = text_string_to_metric_families((await get(f"{url}/metrics", token))[1])
    values = {(it.name, *it.labels.values()): it.value for f in families for it in f.samples}
    assert (values["onelane_tasks",], values["onelane_leases",]) == (2, 1)
    assert values["onelane_leader",] == values["onelane_ready", "socket"] == 1
    assert values["onelane_slack_calls_total", "auth.test", "200"] == 1


@pytest.mark.parametrize("trouble", ["refused", "crashed"])
async def test_a_message_that_can_never_be_sent_holds_up_no_other(world, monkeypatch, trouble):
    deliver = SlackPostman.deliver

    async def crash_once(postman, notice):
        monkeypatch.setattr(SlackPostman, "deliver", deliver)
        raise ZeroDivisionError

    hub = await world.start()
    if trouble == "crashed":
        monkeypatch.setattr(SlackPostman, "deliver", crash_once)
    else:
        world.slack.faults.error("chat.postMessage", "msg_blocks_too_long", times=1)
    for words in ("first", "second"):
        hub.writer.decide(notices.tell, Address(world.ada.user_id), say("{}", words))
    await world.hears(world.ada, "second")
    assert world.told(world.ada) == ["second"]


async def test_a_rate_limited_heartbeat_goes_before_any_other_edit(world):
    hub = await world.start()
    await world.own(world.ada)
    show = (notices.show, "topic", Address(world.bob.user_id))
    await hub.writer.decide(*show, say("old"))
    await world.hears(world.bob, "old")
    [claim] = world.claims()
    with world.slack.faults.rate_limit("chat.update"):
        await world.eventually(hub, lambda model: any(it.retry_at for it in model[Bridge].postings))
        await hub.writer.decide(*show, say("new"))
        before = claim.text
    await world.hears(world.bob, "new")
    assert claim.text != before


def test_no_secret_reaches_the_log():
    settings = Settings(
        _env_file=None,
        slack_bot_token="xoxb-hunter1",
        slack_app_token="xapp-hunter2",
        slack_bridge_channel="C1",
        onelane_seat="smith",
        onelane_human="Gera",
        onelane_admins="U01",
        onelane_alarm_webhook="https://example.com/hunter3",
        database_url="postgres://me:hunter%404@db/onelane",
    )
    error = OSError("hunter@4 hunter%404 https://example.com/hunter3 xoxb-hunter1 xapp-hunter2")
    words = (
        f"wss://x/link?ticket=hunter5 https://hooks.slack.com/commands/hunter6 onelane_{'e' * 64}"
    )
    record = logging.LogRecord("sdk", logging.ERROR, "", 0, words, (), (OSError, error, None))
    line = logs.formatter(settings).format(record)
    assert line.count("[secret]") == 8
    assert "hunter" not in line
    assert "\n" not in line
