"""Real landers take ready changes to origin, or say why they could not."""

import signal

import pytest

from tests.support.landing_site import GATED, PASSES, adding
from tests.support.machine import state_of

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


async def test_an_author_that_only_edits_files_resolves_what_was_sent_back(site):
    site.push("main", {"README": "theirs", "new": "from main"})
    clashing = {"Edit README": {"README": "ours"}}
    [conflict] = await site.add(clashing, start="main~")
    [breakage] = await site.add(adding("broken"), start="main~")
    # Each first leaves markers, or needs a file that only the new main has.
    author = """grep -q 'editing these files.*README' && echo half >> README && exit
        if test -e broken; then mv broken mended; cat new; else echo both > README; fi"""
    script = f"test $ONELANE_TASK_STAGE = review || {{ {author}; }}"
    stages = ("--stages", "author,review")
    await site.machine.start("work", *stages, "--", "sh", "-c", script, cwd=site.checkout)
    await site.land()

    author_stage = site.stages[conflict]["author"]

    async def failure():
        leases = (await site.machine.call("task show", id=author_stage))["leases"]
        return [it["evidence"]["notes"] for it in leases if it["outcome"] == "failed"]

    assert "Conflict markers are left in README" in (await site.until(failure))[0]
    await site.machine.call("task retry", ids=[author_stage])
    await site.all_land(conflict, breakage)
    assert (site.files(), site.git("show", "main:README")) == ({"new", "mended"}, "both")
    assert site.branches() == {"main"}


async def test_nobody_is_blamed_for_a_flake(site):
    chains = await site.add(adding("a", "b", "c"))
    verify = '! mkdir "$MARKS/$(git rev-parse HEAD^{tree})"'  # each tree fails the first time

    await site.land(verify, "--slots", "3")

    await site.all_land(*chains)
    assert [await site.outcomes(it) for it in chains] == [["completed"]] * 3
    assert (await site.machine.call("redmain status"))["verdict"] == "green"


async def test_a_failing_base_is_reported_and_what_waited_lands_once_a_person_mends_it(site):
    red = site.push("main", {"broken": "x"})
    [chain] = await site.add(adding("a"))

    await site.land()

    await site.ends(chain, "blocked")
    assert (await site.machine.call("redmain status"))["sha"] == red
    site.push("main", {"broken": None})
    await site.all_land(chain)
    shown = await site.machine.call("task show", id=chain)
    assert (shown["attempts"], shown["work"].get("round", 0)) == (0, 0)


async def test_while_main_is_red_only_its_fix_lands(site):
    site.push("main", {"broken": "x"})
    [chain] = await site.add(adding("a"))
    await site.land()
    await site.ends(chain, "blocked")

    fixer = ("work", "--can", "red-main", "--stages", "author,review", "--worktree")
    await site.machine.start(*fixer, "--", "rm", "-f", "broken", cwd=site.checkout)

    await site.all_land(chain)
    assert site.landed()[1:] == [chain]
    assert [site.files(it) for it in site.heads()[2:]] == [set(), {"a"}]


async def test_a_red_main_does_not_stop_a_change_for_another_branch(site):
    site.push("release", {"old": "x"}, start="main")
    [chain] = await site.add(adding("a"))
    [port] = await site.add(adding("port"), start="release", branch="release")
    await site.land(GATED, "--slots", "2")
    await site.machine.pid("began")

    await site.machine.own("somebody")
    await site.ends(chain, "blocked")
    site.go()

    await site.all_land(port)
    assert await site.outcomes(port) == ["completed"]


async def test_a_verify_that_hangs_is_stopped_and_ctrl_c_leaves_nothing_running(site):
    hangs, sound = await site.add(adding("hangs", "a"))
    verify = 'test ! -e hangs || { setsid sleep 60 & echo $! > "$MARKS/$(cat hangs)"; wait; }'
    first = await site.land(verify, "--slots", "2", "--timeout", "0.4")
    assert "stopped after 0.4 s" in (await site.ends(hangs, "changes"))["notes"]
    await site.all_land(sound)
    first.send(signal.SIGTERM)
    await first.exit_code()

    [again] = await site.add({"Hang again": {"hangs": "again"}})
    second = await site.land(verify)
    pid = await site.machine.pid("again")
    second.send(signal.SIGINT)

    assert (await second.exit_code(), state_of(pid)) == (0, "")
    assert await site.outcomes(again) == ["revoked"]


async def test_what_happens_during_verify_is_heeded(site):
    cancelled, edited, moved, sound = await site.add(adding("cancelled", "edited", "moved", "a"))
    await site.land(GATED)
    await site.machine.pid("began")

    await site.machine.call("task cancel", ids=[cancelled])
    await site.machine.call("task edit", id=edited, title="A better title")
    newer = site.push(f"onelane/{moved}", {"unreviewed": "x"})
    theirs = site.push("main", {"theirs": "x"})
    site.go()

    await site.all_land(edited, sound)
    assert (await site.ends(moved, "superseded"))["commit"] == newer
    assert site.files() == {"theirs", "edited", "a"}
    assert site.heads()[1] == theirs
    assert "A better title" in site.git("log", "--format=%s", "main")


async def test_a_change_waits_for_the_work_that_it_holds_and_never_lands_it(site):
    [first] = await site.add({"First": {"README": "first"}}, stages=["author", "integrate"])
    [broken] = await site.add(adding("broken"))
    on_first = {"start": site.commits[first], "after": [site.stages[first]["author"]]}
    [second] = await site.add({"Second": {"README": "second"}}, priority=9, **on_first)
    on_broken = {"start": site.commits[broken], "after": [site.stages[broken]["author"]]}
    [stranded] = await site.add({"Hide it": {"broken": None, "b": "b"}}, priority=9, **on_broken)

    await site.land()

    await site.all_land(first, second)
    await site.ends(broken, "changes")
    await site.machine.call("task cancel", ids=[broken])
    assert broken in (await site.ends(stranded, "question"))["notes"]
    assert (site.landed(), site.git("show", "main:README")) == ([first, second], "second")


async def test_each_change_goes_to_its_own_branch_or_is_told_why_not(site):
    site.push("release", {"old": "x"}, start="main")
    [new] = await site.add(adding("new"))
    [port] = await site.add(adding("port"), start="release", branch="release")
    [lost] = await site.add(adding("lost"), branch="nowhere")
    [unusable] = await site.add({"Name a file at length": {"x" * 300: "x"}})
    [merged] = await site.add(adding("merged"), start="release", branch="release")
    site.git("update-ref", "refs/heads/release", site.commits[merged])

    await site.land(PASSES, "--slots", "2")

    await site.all_land(new, port, merged)
    assert "nowhere is not on origin" in (await site.ends(lost, "failed"))["notes"]
    assert "could not be checked out" in (await site.ends(unusable, "changes"))["notes"]
    assert (site.landed(), site.landed("release")) == ([new], [port])


async def test_the_change_that_origin_refuses_is_found_and_the_rest_land(site):
    big, small = await site.add(adding("big", "small"))
    site.hook(
        "update",
        'test $1 != refs/heads/main || ! git cat-file -e $3:big || { echo "too big"; exit 1; }',
    )

    await site.land()

    assert "too big" in (await site.ends(big, "unprepared"))["notes"]
    await site.all_land(small)
    assert site.landed() == [small]


async def test_with_no_origin_it_lands_on_the_branch_that_is_checked_out(site):
    [chain] = await site.add(adding("a"))
    site.machine.git(site.checkout, "fetch", "-q", "origin", f"onelane/{chain}:onelane/{chain}")
    site.machine.git(site.checkout, "remote", "remove", "origin")

    await site.land()

    await site.all_land(chain)
    assert (site.checkout / "a").exists()
    assert site.machine.git(site.checkout, "status", "--porcelain") == ""


async def test_a_misspelt_verify_stops_the_lander_and_does_not_turn_main_red(site):
    [chain] = await site.add(adding("a"))

    lander = await site.land("no-such-program")

    assert await lander.exit_code() != 0
    assert "a command was not found" in lander.log
    assert await site.outcomes(chain) == ["revoked"]
    assert (await site.machine.call("redmain status"))["verdict"] == "green"
