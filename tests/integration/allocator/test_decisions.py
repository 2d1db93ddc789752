"""What needs a person, who is asked, and what their buttons are bound to."""

import pytest

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.messaging.outbox import Outbox
from onelane.handlers.commands.presses import OutOfDate, Press
from onelane.handlers.slack.tasks.meaning import ReplyKind, kind_of_reply
from tests.support.seat import ADMIN, Clock, Seat, agent, person
from tests.support.work import add, codes, held, join, report, words

ADA, BOB = person("UADA"), person("UBOB", Role.REPORTER)
HOUR = 3600


async def waiting(seat, actor=ADMIN, **choice):
    return (await seat.do("task decisions", actor, **choice)).decisions


async def test_each_decision_is_listed_for_its_person_with_what_the_reader_may_do(seat):
    await join(seat, "w")
    await add(seat, "asks", ADA)
    await report(seat, "w", "ask", notes="Which?")
    failed = await add(seat, "fails", agent("script"))
    await report(seat, "w", "fail", final=True)
    await add(seat, "idea", BOB, stages="author,review")
    await add(seat, "paused", ADA, held=True)
    await add(seat, "theirs", person("UEVE", Role.REPORTER, tenant="acme"))

    found = await waiting(seat, all=True)
    assert [(it.kind, it.asked, [b.label for b in it.actions]) for it in found] == [
        ("question", ["@UADA"], ["Answer", "Cancel it"]),
        ("approval", ["@UADMIN"], ["Approve", "Decline"]),
        ("failed", ["@UADMIN"], ["Retry", "Dismiss"]),
    ]
    assert [it.task.title for it in await waiting(seat, ADA)] == ["asks"]
    assert [[b.label for b in it.actions] for it in await waiting(seat, BOB, all=True)] == [
        *([], ["Decline"], [])
    ]
    assert [it.kind for it in await waiting(seat, all=True, limit=1, cursor=2)] == ["failed"]
    assert "2 decisions are waiting for @UADMIN" in words(await seat.do("task decisions"))

    await seat.do("task dismiss", id=failed)
    await seat.do("task approve", ids=(await seat.do("task list", matching="idea")).tasks[0].id)
    assert await waiting(seat) == [], "approving one stage approves its chain"
    [theirs] = await waiting(seat, tenant="acme")
    await seat.writer.run(Press(theirs.actions[0], ADMIN))
    assert await waiting(seat, tenant="acme") == []


async def test_a_button_settles_only_the_decision_that_it_was_drawn_for(seat):
    await join(seat, "w")
    key = await add(seat, "asks", ADA)
    await report(seat, "w", "ask", notes="Which?")
    [first] = await waiting(seat, ADA)
    with pytest.raises(Forbidden):
        await seat.writer.run(Press(first.actions[0], BOB, {"text": "Mine"}))
    await seat.do("task answer", id=key, text="That")
    await report(seat, "w", "ask", notes="And when?")

    with pytest.raises(OutOfDate, match=r"@UADMIN answered: “That” Now: Waiting for @UADA"):
        await seat.writer.run(Press(first.actions[0], ADA, {"text": "This"}))


async def test_a_spent_budget_is_one_click_for_a_task_and_for_a_project(seat):
    await seat.do("project edit", ADA, name="default", daily_budget=2)
    await join(seat, "w")
    await add(seat, "dear", ADA, budget=1)
    [lease] = await held(seat, "w")
    spent = {"lease_id": lease.lease_id, "fence": lease.fence, "usage": {"dollars": 2}}
    await seat.do("agent fetch", agent("w"), results=[spent | {"outcome": "over_budget"}])

    found = await seat.do("task decisions", ADA)
    assert (found.total, found.decisions[0].kind) == (2, "budget")
    for it in (*found.projects, *found.decisions):
        await seat.writer.run(Press(it.actions[0], ADA))
    assert len(await held(seat, "w")) == 1


async def test_unanswered_decisions_go_once_to_the_other_admins(tmp_path):
    seat = await Seat.open(tmp_path / "seat.db", Clock(), admins=("UADMIN", "UDEPUTY"))
    try:
        await seat.do("task batch", BOB, tasks=[{"title": f"idea {n}"} for n in range(500)])
        notices = await seat.look(lambda model: list(model[Outbox].notices))
        assert {it.burst.title for it in notices} == {"requests need your approval"}
        await seat.wait(4 * HOUR - 1)
        assert await seat.told("UDEPUTY") == []
        await seat.wait(1)
        await seat.wait(24 * HOUR)
        [reminder] = await seat.told("UDEPUTY")
        assert reminder.startswith("500 decisions have waited over 4 h")
        assert (await seat.do("task decisions", person="@UDEPUTY")).total == 500
    finally:
        await seat.close()


async def test_a_note_reaches_every_later_run_and_one_that_no_author_saw_is_shown(seat):
    await seat.do("project edit", name="default", approve_landings=True)
    await join(seat, "w")
    key = await add(seat, "Tea", ADA, stages="author,review,integrate")
    await seat.do("task note", ADA, id=key, text="Green")
    await report(seat, "w", commit="a" * 40, evidence={"onelane_verified": "a" * 40})
    assert (await held(seat, "w"))[0].history[0].evidence.notes == "Green"
    await report(seat, "w", commit="a" * 40)
    [landing] = await waiting(seat, ADA)
    assert "passed on this commit" in landing.question
    assert "never saw* <@UADA>'s note: Green" in landing.question

    await seat.do("task changes", ADA, id=key, notes="Read the note")
    for _ in ("author", "review"):
        await report(seat, "w", commit="b" * 40)
    with pytest.raises(OutOfDate, match="sent it back"):
        await seat.writer.run(Press(landing.actions[0], ADA))
    [landing] = await waiting(seat, ADA)
    assert "not run on this commit" in landing.question
    assert "never saw" not in landing.question

    for commit, passes_later, said in [("c" * 40, False, "FAILED"), ("d" * 40, True, "passed")]:
        failure = {"onelane_verify_failure": {"commit": commit, "output": "1 failed <!channel>"}}
        second = {"onelane_verified": commit if passes_later else None}
        await seat.do("task changes", ADA, id=key, notes="Again")
        await report(seat, "w", commit=commit, evidence=failure)
        await report(seat, "w", commit=commit, evidence=second)
        [landing] = await waiting(seat, ADA)
        assert said in landing.question
        assert f"verify {said}" in (await seat.do("task show", id=key)).describe()
        assert ("1 failed &lt;!channel&gt;" in landing.question) != passes_later


async def test_a_person_is_not_handed_what_they_gave_back(seat):
    await seat.do("allocate join", ADA)
    key = await add(seat)
    await seat.do("task giveback", ADA, id=key)
    await seat.wait(HOUR)
    assert "@UADA gave it back, and nobody else" in words(await seat.do("task why", id=key))
    await seat.do("allocate join", other := person("UCY"))
    assert len(await held(seat, "@UCY")) == 1

    await seat.do("task giveback", other, id=key)
    await seat.do("task edit", id=key, to="@UADA")
    await seat.do("task giveback", ADA, id=key)
    assert await codes(seat, key) == ["held"]
    assert [it.kind for it in await waiting(seat)] == ["stalled"]


@pytest.mark.parametrize(
    ("kind", "replies"),
    [
        (ReplyKind.STOP, ["stop", "STOP!", "please stop", "stop working on this"]),
        (
            ReplyKind.HALT,
            [
                "cancel that",
                "stop, wrong repo",
                "~stop~",
                "stop it :joy:",
                "hold on",
                "don't land it",
            ],
        ),
        (
            ReplyKind.SOCIAL,
            ["thanks!", ":tada:", "hmm, not sure", "I\u2019ll check", "good question"],
        ),
        (ReplyKind.ASSENT, ["yes", "LGTM, ship it", "ok thanks"]),
        (ReplyKind.QUERY, ["stop?", "why is it slow?"]),
        (
            ReplyKind.STATEMENT,
            ["don't stop", "stop using eval", "no", "8080", "can you add a test?"],
        ),
    ],
)
def test_what_a_reply_is(kind, replies):
    assert {it: kind_of_reply(it) for it in replies} == dict.fromkeys(replies, kind)


def test_what_may_not_answer_a_question():
    question = "Should it retry, or stop?"
    for reply in ("ok", "hmm, let me ask legal", "I'll get back to you", "Bob should decide"):
        assert kind_of_reply(reply, question) is ReplyKind.UNSURE, reply
    assert kind_of_reply("Stop.", question) is ReplyKind.HALT
    assert kind_of_reply("Stop.", "Green or black?") is ReplyKind.STOP
    assert kind_of_reply("yes", question) is ReplyKind.ASSENT
