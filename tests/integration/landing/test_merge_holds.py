"""A blocker that stops merges, against the real guard, gate and lander."""

from onelane.sandbox.github import GitHub
from tests.support.landing_site import Site, adding
from tests.support.machine import Machine


async def test_a_hold_reaches_a_seat_on_another_board_and_stops_all_three(
    world, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONELANE_SEAT", "smith")
    site = Site(machine := Machine(tmp_path))
    machine.environment["ONELANE_SEAT"] = "smith"
    async with GitHub() as github:
        repo, other = github.host(site.origin), github.add_repository("acme/other")
        for each in (repo, other):
            each.run(each.head, "success")
        elsewhere = world.slack.add_channel("other", world.admin, world.ada, world.app("clara"))
        (config := tmp_path / "clara.toml").write_text(
            f'[[repository]]\nname = "{other.name}"\nchannel = "{elsewhere.id}"\n'
            f'[[repository]]\nname = "{repo.name}"\n'
        )
        both = {name: it for name, it in github.settings(repo).items() if name != "ONELANE_REPO"}
        await world.start("clara", **both, ONELANE_CONFIG=str(config))
        await world.start("smith", **github.settings(repo))
        try:
            await hold_and_clear(world, site, repo, elsewhere)
        finally:
            await machine.stop()
            await world.stop()


async def hold_and_clear(world, site, repo, elsewhere):
    machine = site.machine
    site.push("topic", {"topic": "1"}, start="main")
    repo.sync()
    pull = repo.propose("topic", "main", "Add a topic")
    await site.until(lambda: repo.gate(pull) == "success")
    await world.slack.command(world.ada, elsewhere, "/blocker-clara report freeze --stops merges")

    async def is_held():
        return (await machine.call("redmain status"))["blocker"] == "freeze"

    await site.until(is_held)
    await site.until(lambda: repo.gate(pull) == "pending")
    assert "freeze is already assigned to" in repo.status(pull).description
    answer = await world.mention(world.admin, "blocker report freeze --stops merges")
    assert "already assigned to" in answer

    [chain] = await site.add(adding("a"))
    await site.land()
    assert (await machine.onelane("hooks", "install", cwd=site.checkout)).code == 0
    machine.git(site.checkout, "commit", "--allow-empty", "-m", "By hand")
    refused = await machine.run("git", "push", "origin", "main", cwd=site.checkout)
    assert (refused.code, "Merges are on hold" in refused.err) == (1, True)
    assert (await machine.run("git", "push", "origin", "main:side", cwd=site.checkout)).code == 0
    assert site.landed() == []

    await world.slack.command(world.ada, elsewhere, "/blocker-clara clear freeze")
    await site.all_land(chain)
    await site.until(lambda: repo.gate(pull) == "success")
