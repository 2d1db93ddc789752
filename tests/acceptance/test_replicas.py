"""Several hub processes on one PostgreSQL database."""

import asyncio
import signal

import aiohttp
import pytest

from onelane.worker.client import endpoint
from tests.support.watching import leaders, soon
from tests.support.world import SHA

pytestmark = pytest.mark.postgres


async def post(hub, path, **body):
    headers = {"Authorization": f"Bearer {endpoint.find().token}"}
    async with aiohttp.request("POST", hub.url + path, json=body, headers=headers) as response:
        assert response.ok, await response.text()
        return await response.json()


async def test_replicas_answer_as_one_seat(world):
    one, two = await world.spawn(), await world.spawn()
    people = [world.slack.add_person(f"p{n}") for n in range(30)]
    replies = await asyncio.gather(*(world.command(p, f"/redmain report {SHA}") for p in people))
    await world.slack.until(lambda: any(reply.followups for reply in replies))
    assert sum("you own" in text for reply in replies for text in reply.texts) == 1
    assert len(world.claims()) == len(await leaders(one, two)) == 1

    await post(one, "/v1/agents/lane/heartbeat", slots=1)
    waiting = asyncio.create_task(post(two, "/v1/agents/lane/fetch", wait=60))
    [task] = (await post(one, "/v1/tasks", tasks=[{"title": "Ship it"}]))["tasks"]
    assert [it["task_id"] for it in (await waiting)["assignments"]] == [task["id"]]
    assert world.told(world.admin, "slack-app-shared") == []

    following = asyncio.create_task(post(two, "/v1/commands/task/logs", id=task["id"], wait=60))
    lease = waiting.result()["assignments"][0]["lease_id"]
    await post(one, "/v1/commands/lease/log", lease_id=lease, starts=0, ends=3, text="ok\n")
    assert [it["text"] for it in (await following)["output"]] == ["ok\n"]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=lambda blow: blow.name)
async def test_another_replica_carries_on_with_the_same_claim(world, blow):
    hubs = [await world.spawn(), await world.spawn()]
    await world.own(world.ada)
    [claim], [leader] = world.claims(), await soon(lambda: leaders(*hubs))
    [heir] = [hub for hub in hubs if hub is not leader]
    leader.send(blow)
    await soon(lambda: leaders(heir))
    beat = claim.text
    await world.slack.until(lambda: claim.text != beat, 20)

    # A thawed leader serves on as a follower, and leads again when it is the last one left.
    leader.send(signal.SIGCONT)
    stopped, survivor = (heir, leader) if blow is signal.SIGSTOP else (leader, heir)
    await stopped.stop()
    await world.slack.until(lambda: world.slack.connections(heir.app) == 1, 20)
    await soon(lambda: leaders(survivor))
    assert "you own" in (await world.command(world.ada, "/redmain")).text
    assert world.claims() == world.live_claims() == [claim]


def is_held_beat(call):
    return call.fault == "late_write" and "state: claimed" in call.args["text"]


async def test_a_dead_leaders_late_heartbeat_does_not_undo_a_release(world):
    leader = await world.spawn()
    await world.spawn()
    await world.own(world.ada)
    [claim] = world.claims()
    with world.slack.faults.late_write("chat.update") as late:
        await world.slack.until(lambda: any(map(is_held_beat, world.slack.calls())), 20)
        await leader.stop(signal.SIGKILL)
        late.times = late.hits
        await world.slack.until(lambda: world.slack.connections(leader.app) == 1)
        await world.command(world.ada, "/redmain release")
        await world.slack.until(lambda: "state: released" in claim.text, 20)
    await world.slack.until(lambda: "state: claimed" in claim.text)
    await world.slack.until(lambda: "state: released" in claim.text, 20)
