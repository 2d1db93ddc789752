"""A hub that is upgraded in the middle of a red main."""

from tests.support import released
from tests.support.released import call


async def test_the_releases_owner_still_owns_and_sees_the_fix_through(rig, repo, postgres):
    facts = await released.install(postgres or f"sqlite:///{rig.folder}/smith.db")
    other = repo.open_pull()
    rig.clock.now = facts["now"] - 10
    assert rig.push("failure").sha == facts["broken"]
    rig.clock.now, rig.board = facts["now"], facts["board"]

    hub = await rig.start()
    status = await call(hub.seat, "redmain status", lane="fixer", fence=2)
    assert (status["verdict"], len(rig.board)) == ("yours", 1)
    assert (await call(hub.seat, "redmain report", lane="lane-2"))["verdict"] == "held"
    await call(hub.seat, "lease renew", **facts["leases"]["fix"])

    fix = repo.open_pull("Mend it")
    await call(hub.seat, "redmain pr", number=fix.number, lane="fixer", fence=2)
    await hub.tick()
    assert (repo.gate(fix), repo.gate(other)) == ("success", "pending")

    repo.run(repo.merge(fix), "success")
    await hub.tick()
    assert repo.gate(other) == "success"
    assert (await call(hub.seat, "task show", id=facts["tasks"]["fix"]))["state"] == "done"
    assert ["state: released" in it["text"] for it in rig.board.values()] == [True]
    assert await hub.told("UADA", "green")
