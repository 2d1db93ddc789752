import asyncio

import pytest

from onelane.bot.access.rows import Access
from onelane.bot.core.actors import Role
from onelane.common.environment import data_folder
from onelane.handlers.commands.base.declare import ForRuns
from onelane.handlers.commands.remote import VERBS
from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import HubClient
from onelane.worker.runner import credential

SHA = "cc7f32224"
READS = {
    *("status", "task stuck", "task finished", "agent show"),
    *("task show", "task why", "task events", "task list", "task mine", "task ready", "task logs"),
    *("task wait", "agent list", "project list", "help", "stats"),
    *(f"allocate {it}" for it in ("preview", "capacity", "throughput", "rounds", "stats")),
    *(f"allocate {it}" for it in ("collisions", "signals", "observations")),
    *("schedule list", "schedule show"),
    *(f"redmain {it}" for it in ("status", "wait", "board", "history", "stats", "timeline")),
    *(f"blocker {it}" for it in ("status", "wait", "history", "stats", "timeline")),
}
WRITES = {
    *("task add", "task batch", "task import"),
    *(f"redmain {it}" for it in ("report", "accept", "pr", "renew", "fixed", "release", "green")),
    *(f"blocker {it}" for it in ("report", "accept", "renew", "release", "clear")),
    "redmain rerun",
    "redmain land",
}


async def ask(caller, function, *arguments):
    client = HubClient(Endpoint(caller.url, caller.token))
    return await asyncio.to_thread(function, client, *arguments)


async def run_of(api, lease):
    return api.using(await ask(api, credential.credential_for, lease))


async def refusal(caller, verb, /, **arguments):
    return (await caller.post(f"/v1/commands/{verb.replace(' ', '/')}", **arguments)).refusal


def fenced(lease):
    return {"lease_id": lease["lease_id"], "fence": lease["fence"]}


def test_what_a_run_may_do_and_what_another_organisation_may_see():
    assert {it.name for it in VERBS if it.for_runs is ForRuns.ALLOWED} == READS | WRITES
    assert {it.name.split()[0] for it in VERBS if it.role is Role.READER} == {
        *("redmain", "blocker", "help")
    }


async def test_even_an_admins_run_is_refused_every_other_verb(admin):
    run = await run_of(admin, await admin.lease())
    for verb in VERBS:
        if verb.for_runs is ForRuns.REFUSED:
            assert await refusal(run, verb.name) == (403, "forbidden"), verb.name
    assert (await run.get("/metrics")).status == 403
    assert await refusal(run, "task list", tenant="acme") == (403, "forbidden")
    assert await refusal(run, "redmain report", lane="other", sha=SHA) == (403, "forbidden")
    assert len((await run.do("task list"))["tasks"]) == 1


async def test_a_run_speaks_for_its_own_lease_and_its_wrapper_ends_it(api):
    await api.do("agent heartbeat", agent="w1", slots=2)
    for title in "ab":
        await api.do("task add", title=title)
    mine, beside = (await api.do("agent fetch", agent="w1"))["assignments"]
    run = await run_of(api, mine)
    for verb in ("lease renew", "lease complete", "lease changes"):
        assert await refusal(run, verb, **fenced(beside)) == (403, "forbidden")
    assert await refusal(run, "task fail", id=beside["task_id"]) == (403, "forbidden")
    assert await ask(api, credential.stated_by, mine) == {}

    renewed = await run.do("lease renew", **fenced(mine), commit="a" * 40)
    assert renewed["assignment"]["commit"] is None
    await run.do("task done", id=mine["task_id"], notes="All good", pr=7, commit="a" * 40)
    assert (await run.do("task show", id=mine["task_id"]))["state"] == "leased"
    stated = await ask(api, credential.stated_by, mine)
    assert stated == {"outcome": "done", "notes": "All good", "pr": 7}

    await api.do("lease complete", **fenced(mine))
    assert await refusal(run, "task list") == (401, "unauthorized")


async def test_a_credential_dies_with_its_workers_token(api, admin):
    worker = await api.with_new_token("fleet")
    run = await run_of(worker, lease := await worker.lease())
    assert await refusal(api, "lease credential", **fenced(lease), digest="a" * 64) == (
        *(403, "forbidden"),
    )
    await admin.do("token revoke", name="fleet")
    assert await refusal(run, "task list") == (401, "unauthorized")


async def test_credentials_do_not_pile_up_and_no_secret_is_stored(api):
    for _ in range(3):
        run = await run_of(api, lease := await api.lease())
        assert (await run.post("/v1/commands/task/fail", "k", id=lease["task_id"])).status == 200
        await api.do("lease complete", **fenced(lease))
    assert await api.hub.writer.decide(lambda txn: len(txn.model[Access].credentials.rows)) == 1
    stored = [it for it in data_folder().rglob("*") if it.is_file()]
    assert stored
    assert not any(run.token.encode() in it.read_bytes() for it in stored)


async def test_a_follow_up_has_no_more_trust_than_its_parent(api, admin):
    worker = await api.with_new_token("prod", trust=5, confinement="vm")
    await admin.do("task add", title="parent", trust=2)
    await worker.do("agent heartbeat", agent="w")
    run = await run_of(worker, (await worker.do("agent fetch", agent="w"))["assignments"][0])
    assert await refusal(run, "task add", title="up", trust=3) == (403, "forbidden")
    await run.do("task add", title="level", trust=2)
    assert (await admin.do("task export"))["records"][-1]["confinement"] == "vm"


async def test_what_a_run_tells_the_hub_is_cleaned_of_secrets(api):
    run = await run_of(api, await api.lease())
    await run.do("task batch", tasks=[{"title": "t", "body": f"Use {run.token}"}])
    assert (await api.do("task export"))["records"][-1]["body"] == "Use [secret]"


async def test_a_command_that_loses_its_credential_is_not_given_the_hubs_token(api, onelane):
    assert (await onelane("task", "list")).code == 0
    in_a_run = {"ONELANE_BLOCKED_FILE": "blocked"}
    ran = await onelane("task", "list", **in_a_run)
    assert ran.code == 6
    assert "ONELANE_TOKEN did not reach" in ran.err
    assert (await onelane("token", "create", "mine", "--admin", **in_a_run)).code == 1


@pytest.fixture
async def slots(api):
    """Makes leases in one worker's slots, each with its credential."""
    await api.do("agent heartbeat", agent="w", slots=3, capabilities="red-main")

    async def lease(**fields):
        await api.do("task add", title="t", **fields)
        newest = (await api.do("agent fetch", agent="w"))["assignments"][-1]
        return newest, await run_of(api, newest)

    return lease


async def verdict(caller, **arguments):
    return (await caller.do("redmain status", **arguments))["verdict"]


async def test_a_red_belongs_to_the_run_that_reported_it(api, slots, onelane, tmp_path):
    (lease, fixer), (beside, other) = await slots(), await slots()
    assert (await fixer.do("redmain report", sha=SHA, wait=10))["verdict"] == "yours"
    assert (await other.do("redmain report", sha=SHA))["verdict"] == "held"
    for verb, arguments in (("pr", {"number": 9}), ("release", {}), ("green", {})):
        assert await refusal(other, f"redmain {verb}", **arguments) == (403, "forbidden")

    async def push(run, lease):
        variables = {"URL": run.url, "TOKEN": run.token, "LANE": "w", "FENCE": lease["fence"]}
        variables |= {"LEASE_ID": lease["lease_id"], "BLOCKED_FILE": tmp_path / "blocked"}
        environment = {f"ONELANE_{name}": str(it) for name, it in variables.items()}
        ran = await onelane("guard", "--", "git push origin main", **environment)
        return ran.code, (tmp_path / "blocked").exists()

    assert await push(fixer, lease) == (0, False)
    await api.do("lease fail", **fenced(lease))
    assert await push(fixer, lease) == (5, False)
    assert await push(other, beside) == (3, True)
    assert await verdict(api, lane="w") == "unowned"
    assert (await other.do("redmain report", sha=SHA, wait=10))["verdict"] == "yours"
    assert await push(other, beside) == (0, False)


async def test_a_run_that_opened_the_fix_leaves_it_to_be_verified(api, slots):
    (lease, fixer), (_, other) = await slots(), await slots()
    await fixer.do("redmain report", sha=SHA, wait=10)
    await fixer.do("redmain pr", number=9)
    await api.do("lease complete", **fenced(lease))
    ruling = await other.do("redmain status")
    assert ruling["verdict"] == "held"
    assert "being verified" in ruling["message"]


async def test_a_lanes_red_goes_to_one_of_its_tasks_that_needs_red_main(api, slots):
    _, other = await slots()
    await api.do("redmain report", sha=SHA, lane="w", wait=10)
    assert (await other.do("redmain report", sha=SHA))["verdict"] == "held"
    (_, first), (_, second) = await slots(needs="red-main"), await slots(needs="red-main")
    assert [await verdict(it) for it in (other, first, second)] == ["held", "yours", "held"]


async def test_an_owners_command_has_a_credential_for_as_long_as_the_red_is_its_lanes(api, slots):
    _, slot = await slots()
    ruling = await api.do("redmain report", sha=SHA, lane="w", wait=10)
    run = api.using(await ask(api, credential.credential_for_red, "w", None, ruling["fence"]))
    assert [await verdict(it) for it in (run, slot)] == ["yours", "held"]
    assert await refusal(run, "task cancel", all=True) == (403, "forbidden")
    await api.do("redmain release", lane="w")
    assert await refusal(run, "redmain status") == (401, "unauthorized")
