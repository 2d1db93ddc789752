"""A model that will not answer: at its limit, with a bad key, or in silence."""

import time

import pytest

from onelane.sandbox.model import BadKey, Shell, Silence, UsageLimit
from tests.real_agents.team import ends
from tests.support.machine import until


async def resting(team, worker):
    async def rest():
        agents = (await team.machine.call("agent list"))["agents"]
        return next((it for it in agents if it["rests_until"]), None)

    return await until(rest, lambda: worker.log)


async def test_at_a_limit_it_rests_and_keeps_its_work_and_its_attempts(team, model, agent):
    limit = UsageLimit(int(time.time()) + 7200)
    model.script(Shell("echo half > work.txt"), limit)
    await team.serve()
    id = await team.machine.add("Do the work")
    worker = await team.start("work", "--name", "ada")
    rest = await resting(team, worker)
    if agent in ("codex", "opencode"):  # with a key, the other two pass on no time
        assert rest["rests_until"] == pytest.approx(limit.resets_at, abs=120)
    shown = await team.show(id)
    assert (shown["state"], shown["attempts"]) == ("open", 0)
    if agent != "codex":  # which counts only a turn that finishes
        assert shown["usage"]["cost"]["input_tokens"] >= 1_000

    model.clear()
    model.script(Shell("echo whole >> work.txt"), ends("done", "It is whole."))
    await team.machine.call("agent resume", agent="ada")
    done = await team.machine.task(id, "done")
    assert team.on_origin("show", f"{done['work']['commit']}:work.txt") == "half\nwhole"


async def test_with_a_bad_key_it_rests(team, model):
    model.script(BadKey())
    await team.serve()
    id = await team.machine.add("Do the work")
    rest = await resting(team, await team.start("work", "--name", "ada"))
    assert rest["rest_cause"] == "credentials"
    assert (await team.show(id))["attempts"] == 0


@pytest.mark.parametrize("agent", ["claude"])
async def test_a_silent_agent_is_stopped(team, model):
    model.script(Silence())
    await team.serve()
    id = await team.machine.add("Do the work")
    await team.work_once("--idle-timeout", "5s")
    [run] = (await team.show(id))["leases"]
    assert run["outcome"] == "failed"
    assert "silent" in run["evidence"]["notes"]


@pytest.mark.parametrize("agent", ["claude", "opencode"])
async def test_one_that_reports_dollars_is_stopped_at_its_budget(team, model):
    model.script(*[Shell("sleep 1")] * 30, ends("done", "At last."))
    await team.serve()
    id = await team.machine.add("Do the work", budget=0.01)
    await team.work_once()
    shown = await team.show(id)
    assert (shown["hold_kind"], shown["attempts"]) == ("budget", 0)
    assert len(model.requests) < 10
