"""A revert beside what GitHub says next."""

import pytest
from msgspec.structs import replace

from onelane.bot.core.errors import Stale
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.fixing import reverts
from onelane.handlers.commands.presses import Press
from tests.support.landers import Lander, ready
from tests.support.seat import ADMIN


async def wait(hub, lander, seconds):
    for _ in range(seconds // 20):
        await lander.fetch()
        await hub.tick(20)


async def land_the_revert(rig, hub, lander):
    await hub.elect()
    [chain] = await lander.fetch()
    assert (await lander.begin(chain)).granted
    commit = rig.repo.push("Revert")
    await lander.end("completed", chain, evidence={"landed": commit.sha})
    await hub.tick(1)
    return commit


async def buttons(hub):
    return await hub.seat.writer.decide(
        lambda txn: reverts.controls(txn, txn.model[Blockers].episode_on[hub.branch_id])
    )


async def test_nothing_is_reverted_unasked_while_a_flake_may_yet_pass(rig, repo):
    hub = await rig.start(rerun_failed=True)
    writer, lander = hub.seat.writer, Lander(hub.seat)
    writer.policy = replace(writer.policy, revert_seconds=30, reverts_unasked=True)
    await lander.start()
    run = repo.run(repo.push(), "failure")
    await wait(hub, lander, 80)
    assert "running again" in await hub.words()
    assert not await lander.fetch()

    [button] = await buttons(hub)
    assert "may yet pass" in button.confirm
    await writer.run(Press(button, ADMIN))
    await land_the_revert(rig, hub, lander)
    repo.finish(run, "success")
    await hub.tick(1)
    assert await hub.told("UADMIN", "was reverted for no fault of its own")

    rig.push("failure")
    await hub.tick(1)
    with pytest.raises(Stale, match="out of date"):
        await writer.run(Press(button, ADMIN))


@pytest.mark.parametrize("owner", [None, "UADA"])
async def test_whoever_asked_hears_that_main_is_still_red(rig, repo, hub, broken, owner):
    await (lander := Lander(hub.seat)).start()
    if owner:
        await hub.own(owner)
    await hub.do(ADMIN, "redmain revert")
    repo.run(await land_the_revert(rig, hub, lander), "failure")
    await wait(hub, lander, 40)
    assert len(await hub.told("UADMIN", f"still red without {broken.sha[:9]}")) == 1
    assert "Likely culprit" not in await hub.words()
    assert (await hub.status()).owner == (owner and f"@{owner}")


async def test_a_task_that_was_merged_by_pull_request_is_named(rig, repo, hub):
    await (lander := Lander(hub.seat)).start()
    [chain] = await ready(hub.seat, 1)
    await lander.fetch()
    pull = repo.open_pull(branch=f"onelane/{chain}")
    merged = repo.merge(pull, bypass=True)
    await lander.begin(chain)
    await lander.end("completed", chain, evidence={"landed": merged.sha})
    repo.run(merged, "failure")
    await hub.tick(1)
    assert f"task `{chain}`" in await hub.words()
