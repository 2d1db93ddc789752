"""The MCP server, through the official client."""

import os
import signal

import pytest
from mcp import Client, MCPError, StdioServerParameters

from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.rows import Lease
from onelane.handlers.cli.schemas import VERB_SCHEMAS
from onelane.sandbox.hubs import ONELANE
from onelane.worker.client.sessions import lane_of
from onelane.worker.mcp import server as mcp_server
from tests.support.world import SHA


def build(lane):
    return mcp_server.build(lane, VERB_SCHEMAS)


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == ("error" in result.structured_content)
    return result.structured_content


def fenced(lease):
    return {"lease_id": lease["lease_id"], "fence": lease["fence"]}


async def test_over_stdio_a_nameless_session_takes_a_task_and_hands_it_back_as_it_ends(api):
    server = StdioServerParameters(command=ONELANE[0], args=[*ONELANE[1:], "mcp"], env=os.environ)
    async with Client(server) as client:
        assert len((await client.list_tools()).tools) == 8
        added = await use(client, "add_task", title="Write it", body="All of it")
        [lease] = (await use(client, "next_task"))["assignments"]
        assert (lease["task_id"], lease["body"]) == (added["id"], "All of it")

    task = await api.do("task show", id=added["id"])
    assert (task["state"], task["attempts"]) == ("open", 0)


async def test_a_signal_hands_the_task_back_too(api, world, tmp_path):
    added = await api.do("task add", title="long")
    noting_its_id = ["-c", 'echo $$ > pid; exec "$@"', "sh", *ONELANE, "mcp"]
    server = StdioServerParameters(command="sh", args=noting_its_id, env=os.environ, cwd=tmp_path)
    async with Client(server) as client:
        assert (await use(client, "next_task"))["assignments"]
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGTERM)
        await world.eventually(api.hub, lambda model: not model[Allocator].leases.rows)

    assert (await api.do("task show", id=added["id"]))["attempts"] == 0


async def test_a_lane_is_given_no_task_that_it_has_not_asked_for(api):
    first, second = [(await api.do("task add", title=title))["id"] for title in "ab"]
    async with Client(build("model")) as client:
        [lease] = (await use(client, "next_task"))["assignments"]
        await use(client, "finish_task", **fenced(lease), outcome="completed", pr=7)

        assert (await use(client, "show_tasks", id=first))["state"] == "done"
        [waiting] = (await use(client, "show_tasks"))["tasks"]
        assert (waiting["id"], waiting["state"]) == (second, "open")


async def test_a_lease_is_renewed_for_the_model_and_a_stale_one_is_refused(api, admin, monkeypatch):
    monkeypatch.setattr("onelane.worker.mcp.lane._LONGEST_PAUSE", 0.05)
    await api.do("task add", title="long")
    async with Client(build("model")) as client:
        [lease] = (await use(client, "next_task"))["assignments"]
        await api.hub.writer.signal(Lease).wait()
        [renewed] = (await api.do("task mine", agent="model"))["assignments"]
        assert renewed["expires_at"] > lease["expires_at"]

        await admin.do("task cancel", ids=[lease["task_id"]])
        refused = await use(client, "finish_task", **fenced(lease), outcome="completed")
        assert refused["error"]["code"] == "stale"


async def test_one_session_owns_the_red_and_the_other_holds(api):
    async with Client(build("one")) as one, Client(build("two")) as two:
        assert (await use(one, "report_blocker", sha=SHA))["verdict"] == "yours"
        assert (await use(two, "report_blocker", sha=SHA))["owner"] == "one"
        assert "error" in await use(two, "update_blocker", action="release", lane="one")
        assert (await use(one, "update_blocker", action="pr", number=12))["pr"] == 12

        await use(one, "update_blocker", action="release")
        assert "offered to you" in (await use(two, "check_blocker", wait=30))["message"]
        assert (await use(two, "update_blocker", action="accept"))["verdict"] == "yours"


async def test_a_nameless_session_takes_the_lane_that_its_hooks_gave_it(api):
    async with Client(build(None)) as client:
        await use(client, "report_blocker", sha=SHA, lane="claude-1")
        assert (await use(client, "check_blocker"))["verdict"] == "yours"
    assert (await api.do("redmain status", lane="claude-1"))["verdict"] == "yours"


async def test_sessions_that_share_a_server_and_most_of_an_id_are_different_lanes(api):
    first, second = (lane_of("claude", f"019b7a3c-0000-7000-8000-00000000000{it}") for it in "12")
    async with Client(build(None)) as client:
        await use(client, "report_blocker", sha=SHA, lane=first)
        verdicts = [
            (await use(client, "check_blocker", lane=it))["verdict"] for it in (second, first)
        ]

    assert verdicts == ["held", "yours"]


async def test_another_blocker_is_reported_and_cleared_by_its_key(api):
    async with Client(build("one")) as client:
        assert (await use(client, "report_blocker", key="npm-down"))["verdict"] == "yours"
        await use(client, "update_blocker", action="clear", key="npm-down")
        assert (await use(client, "check_blocker", key="npm-down"))["verdict"] == "green"


async def test_with_no_hub_a_check_is_an_error_and_not_a_verdict(world):
    async with Client(build("one")) as client:
        assert (await use(client, "check_blocker"))["error"]["code"] == "unreachable"
        with pytest.raises(MCPError):
            await client.call_tool("nothing", {})


async def test_under_the_wrapper_it_does_not_take_tasks(monkeypatch):
    monkeypatch.setenv("ONELANE_TASK_FILE", "task.json")
    async with Client(build("one")) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
    assert "add_task" in names
    assert names.isdisjoint({"next_task", "finish_task"})


async def test_schedules(api):
    async with Client(build("one")) as client:
        added = await use(client, "add_task", title="Tidy", every="@daily", zone="Asia/Tokyo")
        assert "00:00 Asia/Tokyo" in (await use(client, "show_tasks", id=added["id"]))["message"]
        paused = await use(client, "manage_schedules", action="pause", id=added["id"])
        assert paused["next_at"] is None
        await use(client, "manage_schedules", action="remove", id=added["id"])
        assert (await use(client, "manage_schedules", action="list"))["total"] == 0
