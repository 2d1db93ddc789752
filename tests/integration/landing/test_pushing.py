"""Real landers take ready changes to origin, or say why they could not."""

import pytest

from tests.support.landing_site import PASSES, adding

pytestmark = pytest.mark.sqlite


async def test_the_sound_land_and_the_rest_go_back_with_the_files_or_the_output(site):
    changes = adding("a", "left", "b") | {
        "Break the tests, and edit README": {"broken": "x", "README": "one"},
        "Clash only with that": {"README": "two"},
        "Clash with one that lands": {"README": "three"},
    }
    a, left, b, broken, two, three, right, c = await site.add(changes | adding("right", "c"))
    verify = f"""git rev-parse HEAD >> "$MARKS/tried"; echo "token=$ONELANE_TOKEN, $(cat .set-up)"
        if test -e left -a -e right; then echo left meets right; exit 1; fi
        {PASSES} && git rev-parse HEAD >> "$MARKS/passed" """
    await site.machine.onelane("hooks", "install", cwd=site.checkout)

    lander = await site.land(verify, "--slots", "3", "--setup", "echo ready > .set-up")

    await site.all_land(a, left, b, two, c)
    assert "broken" in (await site.ends(broken, "changes"))["notes"]
    assert "left meets right" in (await site.ends(right, "changes"))["notes"]
    assert "conflicts with main in README" in (await site.ends(three, "changes"))["notes"]
    assert sorted(site.landed()) == sorted([a, left, b, two, c])
    assert {*site.heads()[1:]} <= {*(site.machine.folder / "passed").read_text().split()}
    assert site.branches() == {"main", *(f"onelane/{it}" for it in (broken, three, right))}
    evidence = await site.ends(a, "completed")
    shown = site.git("log", "-1", "--format=%an: %s", evidence["data"]["landed"])
    assert (evidence["commit"], shown) == (site.commits[a], "Ann: Add a")
    for chain in (a, c, broken):
        assert "token=, ready" in (await site.machine.onelane("task", "logs", chain)).out
    assert f"{a}: Landed on main" in lander.log
