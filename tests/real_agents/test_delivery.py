"""Each agent's work, from a task to main, and each way in which it stops short."""

import pytest

from onelane.sandbox.model import Say, Shell, ToolUse
from tests.real_agents.team import ends
from tests.support.machine import until


async def test_it_authors_is_rejected_reworks_and_lands(team, model):
    model.script(
        Shell("echo helo > greeting.txt"),
        ends("done", "I wrote the greeting."),
        ends("changes", "Hello has two Ls."),
        Shell("echo hello > greeting.txt && git commit -qam 'Spell it right' && echo committed"),
        ends("done", "I mended the spelling."),
        ends("done", "It reads well."),
    )
    up = await team.start("up", "--unattended", "--verify", "true")
    await team.sees(up, "Onelane is up")
    id = await team.machine.add("Greet the world")
    await team.sees(up, "landed as")

    assert team.on_origin("show", "main:greeting.txt") == "hello"
    writing, _, review, rework, reworked, second_review = model.requests
    assert "Greet the world" in writing.prompt
    assert "+helo" in review.prompt
    assert review.said_by("model") == ""  # the reviewer is not in the author's conversation
    assert "Hello has two Ls." in rework.prompt
    assert "I wrote the greeting." in rework.said_by("model")
    assert "committed" in reworked.said_by("tool")
    assert "+hello" in second_review.prompt
    history = (await team.show(id))["history"]
    said = [(it["outcome"], it["evidence"].get("notes")) for it in history]
    assert said[:4] == [
        ("completed", "I wrote the greeting."),
        ("changes", "Hello has two Ls."),
        ("completed", "I mended the spelling."),
        ("completed", "It reads well."),
    ]


@pytest.mark.parametrize("agent", ["claude"])
async def test_the_approver_is_told_of_the_commit_and_not_of_a_reviewers_files(team, model):
    model.script(Shell("touch a"), ends("done", "Added."))
    model.script(Shell("git checkout -q --detach HEAD~ && touch b"), ends("done", "Good."))
    up = await team.start("up", "--verify", "ls a && cat b")
    await team.sees(up, "Onelane is up")
    await team.machine.add("Add a and b")
    await team.sees(up, "To land it")
    assert all(words in up.log for words in ("Verify: FAILED", "cat: b: No such file"))


async def test_it_asks_and_resumes_with_the_answer(team, model):
    model.script(
        Shell("echo port > settings.txt"),
        ends("question", "Which port should it use?"),
        Shell("echo 8080 >> settings.txt"),
        ends("done", "It listens on 8080."),
    )
    await team.serve()
    id = await team.machine.add("Choose a port")
    await team.work_once()
    asked = await team.show(id)
    assert (asked["hold_kind"], asked["attempts"]) == ("question", 0)
    assert "Which port should it use?" in asked["message"]

    await team.machine.call("task answer", id=id, text="Use 8080")
    assert await team.work_once() == 0
    resumed = model.requests[2]
    assert "Use 8080" in resumed.prompt
    assert "Which port should it use?" in resumed.said_by("model")
    done = await team.show(id)
    assert team.on_origin("show", f"{done['work']['commit']}:settings.txt") == "port\n8080"
    cost = done["usage"]["cost"]
    assert (cost["input_tokens"], cost["output_tokens"]) == (4_000, 200)  # each request, once
    if team.choice[1] in ("claude", "opencode"):
        assert 0 < cost["dollars"] < 0.03


async def test_giving_up_is_a_failed_attempt_even_if_it_does_not_say_so_at_first(team, model):
    model.script(Say("I cannot find the parser."), ends("failed", "There is no parser here."))
    await team.serve()
    id = await team.machine.add("Mend the parser")
    assert await team.work_once() != 0
    shown = await team.show(id)
    assert (shown["state"], shown["attempts"]) == ("open", 1)
    [run] = shown["leases"]
    assert run["outcome"] == "failed"
    assert "I cannot find the parser." in run["evidence"]["notes"]
    assert "I cannot find the parser." in model.requests[1].said_by("model")


async def test_it_has_onelanes_tools_and_shows_what_it_is_doing(team, model):
    wait = "until [ -e $MARKS/go ]; do sleep 0.1; done; touch done.txt"
    model.script(
        ToolUse("add_task", {"title": "Tidy the docs"}),
        Shell(wait),
        ends("done", "Finished."),
    )
    await team.serve()
    id = await team.machine.add("Take your time")
    worker = await team.start("work", "--name", "ada", "--once")

    async def is_listed():
        return "$ until [ -e" in (await team.machine.onelane("agent", "list")).out

    await until(is_listed, lambda: worker.log)
    (team.machine.folder / "go").touch()
    assert await worker.exit_code() == 0, worker.log
    log = (await team.machine.onelane("task", "logs", id)).out
    assert f"$ {wait}" in log
    assert '{"' not in log
    assert "Tidy the docs" in (await team.machine.onelane("task", "list")).out
