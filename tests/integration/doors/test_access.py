import asyncio
import os
import stat

from onelane.bot.core.actors import Role
from onelane.handlers.http import routes
from onelane.worker.client import endpoint
from tests.support.world import SHA


async def test_only_the_health_checks_answer_without_a_token(api):
    served = (*routes.REST, *routes.COMMANDS, *routes.OTHER_SPELLINGS)
    calls = [(it.method, it.path.format(id=1, agent=1, lease_id=1)) for it in served]
    for method, path in [*calls, ("GET", "/openapi.json"), ("GET", "/metrics")]:
        assert (await api.using(None).request(method, path)).refusal == (401, "unauthorized"), path
    assert (await api.using("onelane_guess").get("/v1/redmain")).status == 401
    assert (await api.using(None).get("/healthz")).status == 200
    assert (await api.using(None).get("/readyz")).status in (200, 503)


async def test_a_token_in_a_malformed_header_is_not_logged(api, caplog, capsys):
    reader, writer = await asyncio.open_connection(*api.hub.settings.listen)
    writer.write(f"GET / HTTP/1.1\r\nAuthorization: Bearer {api.token}\r\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()

    logged = caplog.text + capsys.readouterr().out
    assert "malformed_request" in logged
    assert api.token not in logged


async def test_the_local_token_is_private_and_not_an_admins(api):
    assert stat.S_IMODE(os.stat(endpoint.file_for("smith")).st_mode) == 0o600  # noqa: PTH116
    assert (await api.post("/v1/commands/token/list")).refusal == (403, "forbidden")
    assert (await api.get("/v1/tasks?tenant=other")).refusal == (403, "forbidden")


async def test_the_local_token_outlasts_a_restart_unless_it_was_revoked(api, admin, world):
    await world.stop()
    await world.start(ONELANE_LISTEN=api.url)
    assert endpoint.find().token == api.token

    await admin.do("token revoke", name="local")
    await world.stop()
    await world.start(ONELANE_LISTEN=api.url)
    assert (await api.get("/v1/redmain")).status == 401
    assert (await api.using(endpoint.find().token).get("/v1/redmain")).status == 200


async def test_an_admins_token_in_the_local_file_is_replaced(api, admin, world):
    await world.stop()
    endpoint.write(endpoint.file_for("smith"), endpoint.Endpoint(api.url, admin.token))
    await world.start(ONELANE_LISTEN=api.url)

    assert endpoint.find().token not in (admin.token, api.token)


async def test_a_revoked_token_stops_at_once(api, admin):
    worker = await api.with_new_token("ci")
    assert (await worker.get("/v1/redmain")).status == 200
    await admin.do("token revoke", name="ci")

    assert (await worker.get("/v1/redmain")).refusal == (401, "unauthorized")
    assert [it["name"] for it in (await admin.do("token list"))["tokens"]] == ["local", "boss"]


async def test_the_list_of_tokens_pages(admin):
    first = await admin.do("token list", limit=1)
    second = await admin.do("token list", limit=1, cursor=first["cursor"])

    assert [it["name"] for it in first["tokens"] + second["tokens"]] == ["local", "boss"]
    assert second["cursor"] is None


async def test_a_tokens_names_bind_its_agents_and_its_lanes(api):
    ci = await api.with_new_token("ci", names=("ci-*",))

    assert (await ci.post("/v1/agents/CI-1/heartbeat")).status == 200
    assert (await ci.post("/v1/agents/other/heartbeat")).refusal == (403, "forbidden")
    assert (await ci.post("/v1/redmain/report", sha=SHA, lane="other")).status == 403
    assert (await api.get("/v1/redmain")).body["verdict"] == "green"
    assert (await ci.post("/v1/redmain/report", sha=SHA, lane="ci-1")).status == 200


async def test_no_token_can_pose_as_a_person(api, admin, world):
    person = f"@{world.ada.user_id}"
    for caller in (api, admin):
        assert (await caller.post(f"/v1/agents/{person}/heartbeat")).status == 403
        for lane in (person, f"`{person}`", person.lower()):
            assert (await caller.post("/v1/redmain/report", sha=SHA, lane=lane)).status == 403


async def test_only_its_holder_or_an_admin_can_finish_a_lease(api, admin):
    lease = await api.lease()
    other = await api.with_new_token("other")
    complete = f"/v1/leases/{lease['lease_id']}/complete"

    assert (await other.post(complete, fence=lease["fence"])).status == 403
    assert (await other.post("/v1/agents/w1/fetch")).status == 403
    done = await other.post("/v1/commands/task/done", id=lease["task_id"], lane="w1")
    assert done.status == 403
    assert (await admin.post(complete, fence=lease["fence"])).status == 200


async def test_another_tenant_can_neither_read_nor_touch_the_work(api, admin):
    lease = await api.lease()
    for name, role in (("member", Role.MEMBER), ("admin", Role.ADMIN)):
        theirs = await api.with_new_token(name, tenant="blue", role=role)
        assert (await theirs.get("/v1/tasks")).body["tasks"] == []
        assert (await theirs.get("/v1/tasks?tenant=default")).status == 403
        assert (await theirs.get(f"/v1/tasks/{lease['task_id']}")).status == 404
        complete = f"/v1/leases/{lease['lease_id']}/complete"
        assert (await theirs.post(complete, fence=lease["fence"])).status == 404
        assert (await theirs.get("/v1/redmain")).status == 404
    assert (await theirs.post("/v1/commands/token/revoke", name="boss")).status == 404
    assert len((await admin.do("token list", tenant="blue"))["tokens"]) == 2


async def test_trust_comes_from_the_token_and_is_announced(api, world):
    vault = await api.with_new_token("vault", trust=5, confinement="sandbox")

    agent = await vault.do("agent heartbeat", agent="w1")
    assert (agent["trust"], agent["confinement"]) == (5, "sandbox")
    assert (await api.post("/v1/agents/w2/heartbeat", trust=5)).status == 400
    assert "trust 5" in await world.hears(world.admin, "`vault`")


async def test_a_tenants_token_cannot_read_the_whole_hubs_metrics(api):
    guest = await api.with_new_token("guest", tenant="acme", role=Role.ADMIN)

    assert (await guest.get("/metrics")).refusal == (403, "forbidden")
    assert (await guest.get("/openapi.json")).status == 200


async def test_a_revoked_tokens_agents_get_nothing_and_its_successor_inherits_no_trust(api, admin):
    trusted = await api.with_new_token("fleet", trust=5)
    await trusted.do("agent heartbeat", agent="w", slots=3)
    secret = await trusted.do("task add", title="secret", trust=5)

    await admin.do("token revoke", name="fleet")
    assert (await api.do("task add", title="plain"))["state"] == "open"

    successor = await api.with_new_token("fleet")
    fetched = await successor.do("agent fetch", agent="w")
    assert [it["title"] for it in fetched["assignments"]] == ["plain"]
    assert (await api.do("task show", id=secret["id"]))["attempts"] == 0
