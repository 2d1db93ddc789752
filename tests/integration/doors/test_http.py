import asyncio
import io
import json
import socket

import jsonschema
import pytest

from onelane.bot.core.store import StoreError
from onelane.bot.tasks import portions
from onelane.common.api import LARGEST_BODY
from onelane.handlers.commands.remote import VERBS
from onelane.handlers.settings.startup import CannotStart
from tests.support.world import ITEM, SHA


async def test_a_worker_carries_dependent_tasks_through_the_rest_routes(api):
    [first] = (await api.post("/v1/tasks", tasks=[{"title": "a", "needs": ["py"]}])).body["tasks"]
    more = [{"title": "b", "after": [first["id"]]}]
    [second] = (await api.post("/v1/tasks", tasks=more)).body["tasks"]
    [reason, *_] = (await api.get(f"/v1/tasks/{second['id']}/why")).body["reasons"]
    assert reason["code"]
    assert "waits for 1 unfinished task" in reason["message"]

    await api.post("/v1/agents/w1/heartbeat", capabilities=["py"], slots=1)
    [lease] = (await api.post("/v1/agents/w1/fetch", wait=30)).body["assignments"]
    assert lease["task_id"] == first["id"]
    assert (await api.post("/v1/agents/w1/fetch", known=[lease["lease_id"]])).body["exit_code"] == 4
    renew = f"/v1/leases/{lease['lease_id']}/renew"
    assert (await api.post(renew, fence=lease["fence"])).status == 200
    assert (await api.post(renew, fence=lease["fence"] + 1)).refusal == (409, "stale")

    result = {"lease_id": lease["lease_id"], "fence": lease["fence"], "outcome": "completed"}
    fetched = (await api.post("/v1/agents/w1/fetch", wait=30, results=[result])).body
    assert [it["outcome"] for it in fetched["results"]] == ["completed"]
    [lease] = fetched["assignments"]
    await api.post(f"/v1/leases/{lease['lease_id']}/complete", fence=lease["fence"])
    assert (await api.get(f"/v1/tasks/{second['id'][:8]}")).body["state"] == "done"


async def test_a_list_pages_by_its_cursor(api):
    await api.post("/v1/tasks", tasks=[{"title": f"t{n}"} for n in range(5)])
    titles, cursor = [], 0
    while cursor is not None:
        page = (await api.get(f"/v1/tasks?limit=2&cursor={cursor}&state=open&state=done")).body
        titles.append([task["title"] for task in page["tasks"]])
        cursor = page["cursor"]
    assert titles == [["t0", "t1"], ["t2", "t3"], ["t4"]]


async def test_a_report_needs_a_lane_and_can_wait_for_its_election(api):
    assert (await api.get("/v1/redmain")).body["verdict"] == "green"
    assert (await api.post("/v1/redmain/report", sha=SHA)).refusal == (400, "invalid")

    first = (await api.post("/v1/redmain/report", sha=SHA, lane="one", wait=30)).body
    second = (await api.post("/v1/redmain/report", sha=SHA, lane="two", wait=30)).body

    assert (first["verdict"], first["exit_code"]) == ("yours", 0)
    assert f"you own {ITEM}" in first["message"]
    assert (second["verdict"], second["owner"], second["exit_code"]) == ("held", "one", 3)
    assert (await api.get("/v1/redmain")).body["verdict"] == "held"


async def test_simultaneous_retries_add_one_task_and_get_one_answer(api):
    tries = [api.post("/v1/commands/task/add", key="k", title="once") for _ in range(20)]
    answers = await asyncio.gather(*tries)
    answers.append(await api.post("/v1/commands/task/add", key="k", title="once"))

    assert all(answer == answers[0] for answer in answers)
    assert [task["id"] for task in (await api.do("task list"))["tasks"]] == [answers[0].body["id"]]


async def test_retries_of_an_import_all_get_its_one_answer(api):
    records = [{"id": "a", "title": "once"}]
    tries = [api.post("/v1/commands/task/import", key="k", records=records) for _ in range(3)]
    answers = await asyncio.gather(*tries)
    answers.append(await api.post("/v1/commands/task/import", key="k", records=records))

    assert [answer.body["added"] for answer in answers] == [1] * 4


async def test_a_dry_run_of_an_import_does_not_use_up_its_key(api):
    call = {"key": "k", "records": [{"id": "a", "title": "once"}]}
    await api.post("/v1/commands/task/import", dry_run=True, **call)

    assert (await api.post("/v1/commands/task/import", **call)).status == 200
    assert len((await api.do("task list"))["tasks"]) == 1


async def test_a_search_that_takes_turns_is_not_answered_from_memory(api, monkeypatch):
    monkeypatch.setattr("onelane.bot.tasks.lookup._IDS_PER_PAGE", 1)
    for size in (10, 11):
        await api.do("task import", records=[{"title": n, "state": "done"} for n in range(size)])
        listed = await api.post("/v1/commands/task/list", key="k", state="done")

        assert len(listed.body["tasks"]) == size


async def test_a_retry_gets_its_first_answer_after_a_restart(api, world):
    lease = await api.lease()
    path = f"/v1/leases/{lease['lease_id']}/complete"
    first = await api.post(path, key="k", fence=lease["fence"])
    await world.stop()
    await world.start(ONELANE_LISTEN=api.url)

    assert await api.post(path, key="k", fence=lease["fence"]) == first
    assert (await api.post(path, key="other", fence=lease["fence"])).refusal == (409, "stale")


async def test_a_key_is_refused_for_another_request_but_free_for_another_token(api):
    await api.post("/v1/commands/task/add", key="k", title="one")
    other = await api.with_new_token("other")

    assert (await api.post("/v1/commands/task/add", key="k", title="two")).refusal[0] == 422
    assert (await other.post("/v1/commands/task/add", key="k", title="two")).body["title"] == "two"


async def test_a_replayed_report_does_not_say_yours_once_the_red_is_another_lanes(api):
    report = {"key": "k", "sha": SHA, "lane": "one", "wait": 30}
    assert (await api.post("/v1/redmain/report", **report)).body["verdict"] == "yours"
    await api.do("redmain assign", owner="two", lane="one")

    assert (await api.post("/v1/redmain/report", **report)).body["verdict"] == "held"


def nested(depth):
    return b'{"title": "t", "metadata": ' + b'{"a":' * (depth - 1) + b"1" + b"}" * depth


BAD_BODIES = {
    b"{": (400, "invalid"),
    b"[]": (400, "invalid"),
    b'{"title": "\xff"}': (400, "invalid"),
    b'{"title": "\\ud800"}': (400, "invalid"),
    b'{"title": "a\\u0000"}': (400, "invalid"),
    b'{"title": "t", "colour": 1}': (400, "invalid"),
    b'{"title": "t", "priority": 1e999}': (400, "invalid"),
    b'{"title": "%s"}' % (b"x" * 501): (413, "too_large"),
    b" " * (LARGEST_BODY + 1): (413, "too_large"),
    nested(33): (413, "too_large"),
    nested(100_000): (413, "too_large"),
}


async def test_bad_bodies_are_refused_and_add_nothing(api):
    for body, refusal in BAD_BODIES.items():
        answer = await api.request("POST", "/v1/commands/task/add", data=io.BytesIO(body))
        assert answer.refusal == refusal, body[:50]
    assert (await api.do("task list"))["tasks"] == []


async def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(api):
    async def chunks():
        for _ in range(3):
            yield b" " * (LARGEST_BODY // 2)

    answer = await api.request("POST", "/v1/commands/task/list", data=chunks())
    assert answer.refusal == (413, "too_large")


async def test_brackets_in_text_and_a_byte_order_mark_are_fine(api):
    body = json.dumps({"title": "t", "body": '\\"' + "[{" * 99 + "\\", "metadata": {"a": [""]}})
    for data in (body.encode("utf-8-sig"), nested(32)):
        assert (await api.request("POST", "/v1/commands/task/add", data=data)).status == 200


async def test_routing_errors_have_the_shape_of_every_other(api):
    assert (await api.get("/v1/nothing")).refusal == (404, "not_found")
    assert (await api.get("/v1/redmain/report")).refusal == (405, "method_not_allowed")
    assert (await api.get("/v1/tasks/abc")).refusal == (404, "not_found")
    assert (await api.post("/v1/agents/a/fetch", agent="b")).refusal == (400, "invalid")
    assert (await api.post("/v1/agents/a/fetch", wait=-1)).refusal == (400, "invalid")


async def test_a_failing_database_is_503_and_never_green(api, monkeypatch):
    async def fail(store):
        raise StoreError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr("onelane.storage.store.SqlStore.lock", fail)
        assert (await api.get("/v1/redmain")).refusal == (503, "unavailable")


async def test_openapi_has_every_verb_and_describes_real_answers(api):
    document = (await api.get("/openapi.json")).body
    assert {f"/v1/commands/{it.name.replace(' ', '/')}" for it in VERBS} <= set(document["paths"])
    await api.lease()

    answer = (await api.post("/v1/agents/w1/fetch")).body
    responses = document["paths"]["/v1/agents/{agent}/fetch"]["post"]["responses"]
    schema = responses["200"]["content"]["application/json"]["schema"]
    schema["components"] = document["components"]
    jsonschema.validate(answer, schema)
    del answer["assignments"][0]["fence"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(answer, schema)


async def test_a_port_in_use_stops_the_hub_with_the_mend(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(CannotStart, match="ONELANE_LISTEN"):
            await world.start(ONELANE_LISTEN=address)


async def test_a_retried_report_gets_the_present_verdict(api):
    report = {"json": {"key": "npm-down", "lane": "first"}, "key": "once"}
    path = "/v1/commands/blocker/report"
    assert (await api.request("POST", path, **report)).body["verdict"] == "yours"
    assert (await api.request("POST", path, **report)).body["verdict"] == "yours"

    await api.request("POST", "/v1/commands/blocker/clear", json=report["json"])
    await api.request("POST", path, json={"key": "npm-down", "lane": "second"})

    again = (await api.request("POST", path, **report)).body
    assert (again["verdict"], again["owner"]) == ("held", "second")


async def test_a_retried_renewal_does_not_vouch_for_a_lease_that_has_ended(api):
    lease = await api.lease()
    path = f"/v1/leases/{lease['lease_id']}"
    fenced = {name: lease[name] for name in ("lease_id", "fence")}  # the id may be in both places
    assert (await api.post(f"{path}/renew", "once", **fenced)).status == 200
    await api.post(f"{path}/complete", **fenced)

    assert (await api.post(f"{path}/renew", "once", **fenced)).refusal == (409, "stale")


async def test_a_retry_that_comes_during_a_bulk_change_gets_its_answer(admin, monkeypatch):
    await admin.post("/v1/tasks", tasks=[{"title": "t"}] * 9)
    monkeypatch.setattr(portions, "TASKS_PER_TURN", 1)
    tries = (admin.post("/v1/commands/task/cancel", key="k", all=True) for _ in range(2))
    assert [it.body["count"] for it in await asyncio.gather(*tries)] == [9, 9]
