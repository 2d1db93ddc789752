"""Polls here never look again of their own accord, so only a commit or a shutdown can end one."""

import asyncio

import pytest

from onelane.bot.scheduling.diagnosis import explain
from onelane.handlers.http.polls import Polls
from tests.support.world import SHA


@pytest.fixture
def asleep(monkeypatch):
    """Starts a request, and returns its task once the hub has put it to sleep."""
    sleeping, sleep = asyncio.Event(), Polls._sleep

    async def until_woken(polls, poll, topic, seconds):
        sleeping.set()
        await sleep(polls, poll, topic, 86_400)

    async def start(request):
        monkeypatch.setattr(Polls, "_sleep", until_woken)
        sleeping.clear()
        task = asyncio.create_task(request)
        await sleeping.wait()
        return task

    return start


async def test_a_reader_of_events_wakes_when_something_happens(api, asleep):
    reading = await asleep(api.do("task events", wait=600))
    added = await api.do("task add", title="news")
    [event] = (await reading)["events"]
    assert (event["kind"], event["task_id"]) == ("added", added["id"])


async def test_a_fetch_wakes_when_a_task_is_added(api, asleep):
    await api.do("agent heartbeat", agent="w1")
    fetch = await asleep(api.do("agent fetch", agent="w1", wait=3600))
    added = await api.do("task add", title="new")

    assert [it["task_id"] for it in (await fetch)["assignments"]] == [added["id"]]


async def test_a_fetch_wakes_when_its_task_is_cancelled(api, admin, asleep):
    lease = await api.lease()
    fetch = await asleep(api.do("agent fetch", agent="w1", known=[lease["lease_id"]], wait=3600))
    await admin.do("task cancel", ids=[lease["task_id"]])

    assert (await fetch)["lost"] == [lease["lease_id"]]


async def test_a_fetch_with_nothing_to_give_ends_when_its_time_is_up(api):
    await api.do("agent heartbeat", agent="w1")

    assert (await api.do("agent fetch", agent="w1", wait=0.05))["assignments"] == []


async def test_a_fetch_gives_nothing_to_a_token_revoked_meanwhile(api, admin, asleep):
    worker = await api.with_new_token("ci")
    await worker.do("agent heartbeat", agent="w1")
    fetch = await asleep(worker.post("/v1/agents/w1/fetch", wait=3600))
    await admin.do("token revoke", name="ci")
    await api.do("task add", title="secret")

    assert (await fetch).refusal == (401, "unauthorized")


async def test_a_wait_ends_with_the_hold(api, asleep):
    await api.do("redmain report", sha=SHA, lane="one", wait=30)
    wait = await asleep(api.do("redmain wait", lane="two", wait=3600))
    await api.do("redmain green", lane="one")

    assert (await wait)["verdict"] == "green"


async def test_a_wait_ends_when_the_red_is_offered_to_the_lane(api, asleep):
    await api.do("redmain report", sha=SHA, lane="one", wait=30)
    await api.do("redmain report", sha=SHA, lane="two")
    wait = await asleep(api.do("redmain wait", lane="two", wait=3600))
    await api.do("redmain release", lane="one")

    assert "offered to you" in (await wait)["message"]
    assert (await api.do("redmain accept", lane="two", wait=30))["verdict"] == "yours"


async def test_a_wait_ends_when_another_blocker_clears(api, asleep):
    await api.request("POST", "/v1/commands/blocker/report", json={"key": "npm", "lane": "one"})
    wait = await asleep(api.request("POST", "/v1/commands/blocker/wait?key=npm&wait=3600"))
    await api.request("POST", "/v1/commands/blocker/clear?key=npm&lane=one")

    assert (await wait).body["verdict"] == "green"


async def test_shutdown_answers_a_wait_with_the_hold_that_still_stands(api, world, asleep):
    await api.do("redmain report", sha=SHA, lane="one", wait=30)
    wait = await asleep(api.do("redmain wait", lane="two", wait=3600))
    await world.stop()

    assert ((await wait)["verdict"], (await wait)["exit_code"]) == ("held", 3)


async def test_a_drain_wakes_a_fetch_once(api, admin, asleep):
    await api.do("agent heartbeat", agent="w1")
    fetch = await asleep(api.do("agent fetch", agent="w1", wait=3600))
    await admin.do("agent drain", agent="w1")
    assert (await fetch)["draining"]

    fetch = await asleep(api.do("agent fetch", agent="w1", wait=3600))
    await admin.do("agent resume", agent="w1")
    await api.do("task add", title="new")
    assert not (await fetch)["draining"]


async def test_a_wait_for_a_chain_wakes_when_an_earlier_stage_ends_it(api, asleep):
    added = await api.do("task add", title="t", stages=["author", "review"])
    waiting = await asleep(api.do("task wait", id=added["id"], wait=3600))
    await api.do("task cancel", ids=[added["stages"][0]["id"]])

    answer = await waiting
    assert (answer["verdict"], answer["exit_code"]) == ("cancelled", 1)


async def test_a_wait_that_is_slow_to_look_does_not_look_after_every_commit(api, monkeypatch):
    looked, why, looks = asyncio.Event(), explain.why, []

    async def slowly(txn, task):
        looks.append(task.key)
        await asyncio.sleep(0.1)
        looked.set()
        return await why(txn, task)

    added = await api.do("task add", title="deep")
    monkeypatch.setattr(explain, "why", slowly)
    waiting = asyncio.create_task(api.do("task wait", id=added["id"], wait=3600))
    await looked.wait()
    for _ in range(20):
        await api.do("task add", title="other")
    await api.do("task cancel", ids=[added["id"]])

    assert (await waiting)["verdict"] == "cancelled"
    assert len(looks) < 10
