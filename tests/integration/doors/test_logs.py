import asyncio
import json

import pytest

from onelane.bot.logs import keeping
from onelane.bot.logs.rows import Logs
from onelane.common.api import LOG_END_BYTES, LOG_START_BYTES
from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import HubClient
from onelane.worker.runner.log_shipper import LogShipper
from tests.support import work
from tests.support.seat import agent

TOKEN = "ghp_" + "a1B2" * 9


async def ship(api, lease, *pieces):
    shipper = LogShipper(HubClient(Endpoint(api.url, api.token)), lease)
    for piece in pieces:
        shipper.write(piece)
    await asyncio.to_thread(shipper.close)


async def test_following_a_chain_goes_on_across_its_runs(api, onelane):
    id = (await api.do("task add", title="t", stages="author,review"))["id"]
    await api.do("agent heartbeat", agent="w")
    following = asyncio.create_task(onelane("task", "logs", id, "--follow"))
    for words in ("wrote it\n", "read it\n"):
        [lease] = (await api.do("agent fetch", agent="w"))["assignments"]
        cursor = (await api.do("task logs", id=id))["cursor"]
        shipper = LogShipper(HubClient(Endpoint(api.url, api.token)), lease)
        shipper.write(words.encode())
        live = await api.do("task logs", id=id, cursor=cursor, wait=10)
        assert ([it["text"] for it in live["output"]], live["finished"]) == ([words], False)
        await asyncio.to_thread(shipper.close)
        await api.do("lease complete", lease_id=lease["lease_id"], fence=lease["fence"])
    followed, later = await following, await onelane("task", "logs", id, "--json")
    assert (followed.code, followed.out) == (0, "wrote it\nread it\n")
    assert followed.err.count("==>") == 2
    assert [it["stage"] for it in json.loads(later.out)["output"]] == ["author", "review"]


async def test_output_is_harmless_wherever_it_is_read(api, onelane, world):
    lease = await api.lease()
    odd = b"\x1b[31mred\x1b[0m\x1b]0;title\x07 \xff\x00\x08 <!channel> ```\r\n" + TOKEN.encode()
    await ship(api, lease, odd, "é".encode()[:1], "é".encode()[1:])
    assert (await onelane("task", "logs", lease["task_id"])).out == (
        "red \ufffd\ufffd\ufffd <!channel> ```\n[secret]é"
    )
    reply = await world.command(world.ada, f"/allocate logs {lease['task_id']}")
    assert "&lt;!channel&gt; '''" in reply.text


async def test_a_flood_keeps_its_start_and_its_end(api, onelane):
    lease = await api.lease()
    await ship(api, lease, b"first\n", *[b"flood\n" * 10_000] * 500, b"last\n")
    out = (await onelane("task", "logs", lease["task_id"])).out
    start, gap, end = out.partition(" bytes were not kept]\n")
    start, _, left_out = start.rpartition("\n[")
    assert gap
    assert start.startswith("first\n")
    assert end.endswith("last\n")
    assert len(start) + int(left_out.replace(",", "")) + len(end) == 30_000_011
    assert len(out) == pytest.approx(LOG_START_BYTES + LOG_END_BYTES, rel=0.1)


async def started(seat, name):
    await work.add(seat)
    await work.join(seat, name)
    [lease] = await work.held(seat, name)

    async def log(n, size=30_000):
        chunk = {"starts": n * size, "ends": (n + 1) * size, "text": str(n % 10) * size}
        await seat.do("lease log", agent(name), lease_id=lease.lease_id, **chunk)

    return lease.task_id, log


async def kept(seat, id):
    page = await seat.do("task logs", agent("reader"), id=id)
    rest = await seat.do("task logs", agent("reader"), id=id, cursor=page.cursor)
    return "".join(it.text for it in page.output + rest.output)


async def total(seat):
    return await seat.look(lambda model: sum(it.weight for it in model[Logs].totals))


async def test_the_hub_keeps_to_its_limits_whatever_it_is_sent(seat, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_BYTES", 1_500_000)
    (old, log_old), (new, log_new) = await started(seat, "a"), await started(seat, "b")
    for n in range(60):
        await asyncio.gather(log_old(n), log_old(n))
    assert len(await kept(seat, old)) == pytest.approx(LOG_START_BYTES + LOG_END_BYTES, rel=0.05)
    for n in range(30):
        await log_new(n)
    assert len(await kept(seat, new)) == 900_000
    assert 1_400_000 < len(await kept(seat, old)) + 900_000 < await total(seat) <= 1_500_000

    await seat.wait(seat.writer.policy.retention_seconds + 1)
    await seat.writer.run(keeping.prune)
    assert (await kept(seat, new), await total(seat)) == ("", 0)


async def test_only_a_leases_worker_adds_to_its_log(api):
    lease, stranger = await api.lease(), await api.with_new_token("stranger")
    chunk = {"lease_id": lease["lease_id"], "starts": 0, "ends": 1, "text": "x"}
    assert (await stranger.post("/v1/commands/lease/log", **chunk)).status == 403


async def test_an_older_workers_notes_are_cleaned_by_the_hub(api):
    lease = await api.lease()
    said = {"notes": f"+ GH_TOKEN={TOKEN}", "evidence": {"env": [TOKEN]}}
    await api.do("lease fail", lease_id=lease["lease_id"], fence=lease["fence"], **said)
    shown = json.dumps(await api.do("task show", id=lease["task_id"]))
    assert "GH_TOKEN=[secret]" in shown
    assert TOKEN not in shown
