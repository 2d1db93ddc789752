"""A team with no Slack and no hosted CI, and real workers and a real lander."""

from tests.support.landing_site import adding

FIXER = "grep -q broken-by-hand && git rm -q broken-by-hand"


async def test_a_broken_main_gets_one_owner_whose_fix_lands_before_what_waited(site):
    machine = site.machine
    site.push("main", {"broken-by-hand": "oops"})
    waiting = await site.add(adding("a", "b"))
    for name in ("ann", "bea"):
        line = ("work", "--name", name, "--can", "red-main", "--stages", "author")
        await machine.start(*line, "--", "sh", "-c", FIXER, cwd=site.checkout)
    await site.land()

    await site.all_land(*waiting)
    fix, *rest = site.landed()
    assert (rest, site.files()) == (waiting, {"a", "b"})
    shown = await machine.call("task show", id=fix)
    assert shown["state"] == "done"
    assert "Verify fails on" in shown["body"]
    assert "Commits:\n• " in shown["body"] or "Likely culprit" in shown["body"]
    for chain in waiting:
        assert (await machine.call("task show", id=chain))["attempts"] == 0
    history = (await machine.call("redmain history"))["entries"]
    assert [it["kind"] for it in history].count("assigned") == 1
    assert history[-1]["detail"].startswith("cleared: verify passes")
