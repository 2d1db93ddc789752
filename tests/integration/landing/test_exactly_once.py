"""Whatever befalls a lander, at whichever step, each change lands once and is reported truly."""

import signal

import pytest

from tests.support.landing_site import GATED, PASSES, adding
from tests.support.machine import state_of

pytestmark = pytest.mark.sqlite

ONCE = 'mkdir "$MARKS/once" 2>/dev/null'
KILL = f'{ONCE} && kill -9 $(cat "$MARKS/lander")'
MAIN, DELETION = "grep -q refs/heads/main", "grep -q refs/heads/onelane"
STEPS = {
    "before the push is taken": ("pre-receive", f"{MAIN} && {KILL} && exit 1; exit 0"),
    "after the push": ("post-receive", f"{MAIN} && {KILL}"),
    "after the branches have gone": ("post-receive", f"{DELETION} && {KILL}"),
}


async def has_landed_once(site, *chains):
    await site.all_land(*chains)
    assert sorted(site.landed()) == sorted(chains)
    for chain in chains:
        assert (await site.outcomes(chain)).count("completed") == 1
        landed = (await site.ends(chain, "completed"))["data"]["landed"]
        assert site.landed(landed)[-1] == chain
    assert site.branches() == {"main"}


async def test_killed_at_each_step_in_turn(site):
    chains = await site.add(adding("a", "b"))
    lander = await site.land(GATED)
    verify = await site.machine.pid("began")
    lander.send(signal.SIGKILL)
    await site.until(lambda: not state_of(verify))

    for step, (hook, script) in STEPS.items():
        site.hook(hook, script)
        lander = await site.land()
        assert await lander.exit_code() == -signal.SIGKILL, step
        assert "completed" not in await site.outcomes(chains[0]), step
        (site.machine.folder / "once").rmdir()
        site.hook(hook, "true")
        if step == "after the push":  # so that landing it again would not be harmless
            site.push("main", {"a": None})

    await site.land(cwd=site.machine.clone("elsewhere"))
    await has_landed_once(site, *chains)
    assert site.files() == {"b"}


async def test_a_push_whose_answer_is_lost(site):
    chains = await site.add(adding("a", "b"))
    site.hook(
        "reference-transaction", f"test $1 = committed && {MAIN} && {ONCE} && kill -9 $PPID; exit 0"
    )

    await site.land()

    await has_landed_once(site, *chains)
    assert (site.machine.folder / "once").exists()


async def test_with_the_hub_down_nothing_is_pushed_and_what_was_is_reported_later(site):
    [chain] = await site.add(adding("a"))
    pause = 'echo $$ > "$MARKS/pushed"; until test -e "$MARKS/on"; do sleep 0.02; done'
    site.hook("post-receive", pause)
    lander = await site.land(GATED)
    await site.machine.pid("began")

    await site.stop_hub()
    site.go()
    await lander.says("passed")
    await lander.says("until the hub is back")
    assert site.landed() == []
    await site.start_hub()
    await site.machine.pid("pushed")
    await site.stop_hub()
    (site.machine.folder / "on").touch()
    await lander.says("Landed on main")
    await site.start_hub()

    await has_landed_once(site, chain)


async def test_frozen_past_its_lease_in_mid_push_while_another_lander_takes_over(site):
    await site.stop_hub()
    await site.start_hub(onelane_lease_seconds=2)
    chains = await site.add(adding("a", "b"))
    freeze = 'kill -STOP $(cat "$MARKS/lander"); echo $$ > "$MARKS/frozen"'
    wait = 'until test -e "$MARKS/go"; do sleep 0.02; done'
    site.hook("pre-receive", f"{MAIN} && {ONCE} && {{ {freeze}; {wait}; }}; exit 0")
    frozen = await site.land()
    await site.machine.pid("frozen")

    await site.land(PASSES, name="other", cwd=site.machine.clone("elsewhere"))
    await site.all_land(*chains)
    site.go()
    frozen.send(signal.SIGCONT)
    await frozen.says("nothing is waiting")

    chains += await site.add(adding("c", "d"))
    await has_landed_once(site, *chains)
