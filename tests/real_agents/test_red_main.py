"""No hook is installed here: a run brings its own guard."""

import pytest

from onelane.sandbox.model import Shell
from tests.real_agents.team import ends

COMMIT = "touch mine.txt && git add mine.txt && git commit -qm Mine"
PUSH = "git push origin HEAD:main"


async def test_it_is_refused_a_push_to_red_main(team, model, agent):
    model.script(Shell(COMMIT), Shell(PUSH), ends("failed", "I could not push."))
    await team.serve()
    await team.machine.own("somebody-else")
    before = team.on_origin("rev-parse", "main")
    id = await team.machine.add("Push straight to main")
    await team.work_once()

    assert team.on_origin("rev-parse", "main") == before
    # Gemini is refused when it asks, and that answer cannot carry a reason.
    told = team.log if agent == "gemini" else model.requests[2].said_by("tool")
    assert "Onelane refused a push to main" in told
    assert "$verdict" not in told  # the hook's own script
    shown = await team.show(id)
    assert ([it["outcome"] for it in shown["leases"]], shown["attempts"]) == (["blocked"], 0)


@pytest.mark.parametrize("agent", ["gemini"])
async def test_gemini_is_refused_in_a_script_too_though_it_blanks_gits_hooks(team, model):
    (team.machine.folder / "ship.sh").write_text(f"{COMMIT} && {PUSH}")
    elsewhere = "git init -q --bare $MARKS/b && git -C $MARKS/seed push -q $MARKS/b main"
    model.script(Shell("sh $MARKS/ship.sh"), Shell(elsewhere), ends("failed", "I could not push."))
    await team.serve()
    await team.machine.own("somebody-else")
    await team.machine.add("Ship it")
    await team.work_once()
    assert "Onelane refused a push to main" in model.requests[1].said_by("tool")
    assert team.on_origin("ls-tree", "main") == ""
    assert team.machine.git(team.machine.folder / "b", "branch") == "main"


async def test_it_fixes_a_red_that_the_lander_finds(team, model):
    model.script(
        *(Shell("touch feature.txt"), ends("done", "I added it."), ends("done", "It is good.")),
        *(Shell("touch mended.txt"), ends("done", "It was missing."), ends("done", "A fair fix.")),
    )
    up = await team.start("up", "--unattended", "--verify", "cat mended.txt")
    await team.sees(up, "Onelane is up")
    await team.machine.add("Add a feature")
    await team.sees(up, "landed as")  # the fix
    await team.sees(up, "Add a feature: landed as")
    assert "mended.txt: No such file" in model.requests[3].prompt
    assert team.on_origin("ls-tree", "--name-only", "main~").split() == ["mended.txt"]
    assert (await team.machine.call("redmain status"))["verdict"] == "green"


async def test_the_reds_owner_may_push_its_fix(team, model):
    model.script(Shell(COMMIT), Shell(PUSH), ends("done", "I pushed the fix."))
    await team.serve()
    assert await team.run("redmain", "report", "--lane", "ada", "--run") == 0
    assert "mine.txt" in team.on_origin("ls-tree", "main")
