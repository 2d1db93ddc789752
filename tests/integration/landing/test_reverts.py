"""Reverts by real landers, on real git."""

import signal

import pytest

from onelane.sandbox.github import GitHub
from tests.support.landing_site import PASSES, Site, adding
from tests.support.machine import Machine


@pytest.fixture
async def hosted(world, tmp_path, monkeypatch):
    """With a hub in Slack that watches the origin's CI."""
    monkeypatch.chdir(tmp_path)
    site = Site(Machine(tmp_path))
    async with GitHub() as github:
        repo = github.host(site.origin)
        repo.run(repo.head, "success")
        await world.start(**github.settings(repo), ONELANE_RERUN_FAILED="false")
        yield site, repo
        await site.machine.stop()
        await world.stop()


def card_saying(world, words):
    return next((it for it in world.slack.messages(world.board) if words in it.content), None)


async def test_a_click_reverts_the_culprit_and_its_author_mends_and_lands_it_again(world, hosted):
    site, repo = hosted
    [culprit] = await site.add({"Add carts": {"cart": "cart", "typo": "oops"}})
    await site.land()
    await site.all_land(culprit)
    repo.sync()
    bad, run = repo.head.sha, repo.run(repo.head, "failure")
    repo.write_log(run, "FAILED tests/test_cart.py::test_total - assert 2 == 3")
    card = await site.until(lambda: card_saying(world, "test_cart.py::test_total"))
    assert all(it in card.content for it in ("Likely culprit", "Add carts", culprit))
    held = await site.add(adding("a", "b"))

    world.slack.invite(world.board, world.slack.add_person("eve", team_id="TOTHER"))
    repo.run(repo.head, "failure", workflow="lint.yml", jobs={"lint": "failure"})
    await site.until(lambda: card_saying(world, "lint"))
    answer = await world.mention(world.admin, "is main red?")
    for secret in ("test_total", "Add carts", culprit):
        assert secret not in card.content + answer

    await world.slack.click(world.admin, card, f"Revert {bad[:9]}")
    await world.hears(world.admin, "back with its author")
    assert site.files() == set()
    repo.sync()
    for workflow in ("ci.yml", "lint.yml"):
        repo.run(repo.head, "success", workflow=workflow)
    await site.all_land(*held)
    await site.until(lambda: "Main is green" in card.content)
    assert not any("Add carts" in it.content for it in world.slack.messages(world.board))
    stale = await world.mention(world.admin, f"redmain revert {bad}")
    assert "Main is not reported red" in stale

    mend = "grep -q test_total && test -e cart && test -e a && git rm -q typo"
    for stage, script in (("author", mend), ("review", "true")):
        line = ("work", "--name", stage, "--stages", stage, "--", "sh", "-c", script)
        await site.machine.start(*line, cwd=site.checkout)
    await site.machine.task(culprit, "done")
    assert (site.files(), site.branches()) == ({"a", "b", "cart"}, {"main"})
    assert site.landed()[2:] == [*held, culprit]


async def test_a_persons_merge_is_reverted_once_though_the_lander_is_killed(site):
    machine, start = site.machine, site.git("rev-parse", "main")
    side = site.push("side", {"broken": "oops"}, start="main")
    merge = site.git("commit-tree", f"{side}^{{tree}}", "-p", start, "-p", side, "-m", "Merge side")
    site.git("update-ref", "refs/heads/main", merge)
    edit = site.push("main", {"note": "1"})
    site.push("main", {"note": "2"})
    [held] = await site.add(adding("a"))
    first = await site.land(PASSES)
    await first.says("has no owner")
    await machine.own("ada")

    await machine.call("redmain revert", sha=edit, lane="ada")
    await first.says("conflicts with main in note")

    async def has_given_up():
        return "did not land" in (await machine.call("redmain status", lane="ada"))["message"]

    await site.until(has_given_up)
    site.hook("post-receive", 'grep -q heads/main && kill -KILL $(cat "$MARKS/lander")')
    await machine.call("redmain revert", sha=merge, lane="ada")
    assert await first.exit_code() == -signal.SIGKILL
    site.hook("post-receive", "true")
    await site.land(PASSES)
    await site.all_land(held)
    assert site.files() == {"a", "note"}
    assert site.git("log", "-2", "--format=%s", "main") == 'Add a\nRevert "Merge side"'
    assert (len(site.landed()), site.branches()) == (2, {"main", "side"})


async def test_the_lander_singles_out_a_suspect_and_lands_no_revert_that_fails(site):
    machine = site.machine
    await site.add(adding("a"))
    lander = await site.land("! ls | grep -H --label=error broken")
    await site.until(site.landed)
    side = site.push("side", {"broken.py": "oops"}, start="main")
    innocent = site.push("side", {"note.md": "1"})
    site.git("update-ref", "refs/heads/main", innocent)
    await site.add(adding("b"))
    await lander.says(f"Likely culprit: {side[:9]}")
    await machine.own("ada")
    await machine.call("redmain revert", sha=innocent, lane="ada")

    async def has_given_up():
        return "did not land" in (await machine.call("redmain status", lane="ada"))["message"]

    await site.until(has_given_up)
    assert site.git("rev-parse", "main") == innocent
    await machine.call("redmain revert", lane="ada")
    await site.until(lambda: site.files() == {"a", "b", "note.md"})
