"""Handing over by commit, rework, questions, and the ways round a review."""

import pytest

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden, Invalid, Refusal
from onelane.bot.scheduling import retention
from tests.support.seat import ADMIN, agent, person
from tests.support.work import add, codes, held, join, report, state, titles, words

STAGES = ["author", "review", "integrate"]
ANN, BOB = person("UANN"), person("UBOB")
A, B, C = (letter * 40 for letter in "abc")


async def result(seat, name, outcome, lease=None, **said):
    lease = lease or (await held(seat, name))[0]
    item = {"lease_id": lease.lease_id, "fence": lease.fence, "outcome": outcome, **said}
    return (await seat.do("agent fetch", agent(name), results=[item])).results[0]


async def stage_ids(seat, id):
    return [it.id for it in (await seat.do("task show", id=id)).stages]


async def events(seat, id, kind):
    return [it for it in (await seat.do("task events", id=id)).events if it.kind == kind]


@pytest.fixture
async def chain(seat):
    """Its author has left commit A, and `reviewer` holds its review."""
    for name, stage in zip(("author", "reviewer", "lander"), STAGES, strict=True):
        await join(seat, name, stages=[stage])
    id = await add(seat, actor=ANN, stages=STAGES)
    await report(seat, "author", commit=A, branch="work")
    return id


async def test_each_stage_starts_from_the_commit_that_the_last_one_left(seat, chain):
    [review] = await held(seat, "reviewer")
    assert (review.chain_id, list(review.stages)) == (chain, STAGES)
    assert (review.commit, review.approved) == (A, None)

    await report(seat, "reviewer", commit=B)

    [landing] = await held(seat, "lander")
    assert (landing.commit, landing.approved) == (B, B)
    with pytest.raises(Refusal, match=f"approved {B}, not {A}"):
        await report(seat, "lander", commit=A)
    for _ in "once", "again":
        assert (await result(seat, "lander", "completed", landing, commit=C)).outcome == "failed"
    assert (await seat.do("task show", id=chain)).attempts == 1


async def test_a_commit_that_a_renewal_left_outlives_its_worker(seat):
    await join(seat, "w")
    await add(seat)
    with pytest.raises(Invalid, match="full sha"):
        await report(seat, "w", "renew", commit="abc1234")
    await report(seat, "w", "renew", commit=A)
    await seat.do("agent leave", agent("w"))
    await join(seat, "next")
    assert (await held(seat, "next"))[0].commit == A


async def test_what_a_cancelled_run_saved_is_shown_and_starts_its_retry(seat):
    await join(seat, "w")
    id = await add(seat)
    [lease] = await held(seat, "w")
    await seat.do("task cancel", ids=id)

    receipt = await result(seat, "w", "returned", lease, commit=A, notes="half done")

    assert not receipt.accepted
    assert "half done" in words(await seat.do("task show", id=id))
    await seat.do("task retry", ids=id)
    assert (await held(seat, "w"))[0].commit == A


async def test_a_task_is_given_all_of_its_prerequisites_work(seat):
    await join(seat, "w")
    before = [await add(seat) for _ in range(12)]
    empty = await add(seat, after=before[:1])
    id = await add(seat, after=[*before[1:], empty], stages=STAGES)
    for number in range(12):
        await report(seat, "w", commit=f"{number:040}")
    await report(seat, "w")
    await seat.do("task edit", id=id, drop_after=before[-1:])
    await report(seat, "w", commit=A)

    [review] = await held(seat, "w")
    found = {it.task_id: it.commit for it in review.prerequisites}
    assert found == {id: f"{number:040}" for number, id in enumerate(before[:-1])}


async def test_a_chains_id_gives_the_cause_of_a_stages_failure(seat, chain):
    await report(seat, "reviewer", "fail", notes="no such file: lint.sh", final=True)

    for verb in ("task wait", "task show"):
        assert "by reviewer, left: no such file: lint.sh" in words(await seat.do(verb, id=chain))


async def test_work_in_another_repository_is_waited_for_and_not_merged(seat):
    for project, repository in (("api", "acme/api"), ("docs", "Acme/API"), ("web", "acme/web")):
        await seat.do("project add", name=project, repository=repository)
    await join(seat, "w")
    same, other = await add(seat, project="docs"), await add(seat, project="web")
    await add(seat, project="api", after=[same, other])
    for _ in (same, other):
        await report(seat, "w", commit=A)

    assert [it.task_id for it in (await held(seat, "w"))[0].prerequisites] == [same]


async def test_changes_go_back_to_the_same_author_however_busy(seat, chain):
    await join(seat, "author", slots=2)
    await add(seat, "other", to="author")
    await join(seat, "idle")
    await join(seat, "reviewer")

    await report(seat, "reviewer", "changes", notes="remove eval")

    [_, rework] = await held(seat, "author")
    assert (rework.commit, rework.round, rework.attempt) == (A, 1, 1)
    assert rework.history[-1].evidence.notes == "remove eval"
    assert await held(seat, "idle") == await held(seat, "reviewer") == []


async def test_a_review_goes_to_a_busy_agent_sooner_than_to_its_idle_author(seat):
    await join(seat, "author")
    await add(seat, "change", stages=STAGES)
    await join(seat, "busy", slots=2)
    await add(seat, "other")
    await report(seat, "author")
    assert await titles(seat, "busy") == ["change", "other"]


@pytest.mark.parametrize("outcome", ["completed", "no_change"])
async def test_rejected_work_is_not_reviewed_again_as_it_stands(seat, chain, outcome):
    await report(seat, "reviewer", "changes", notes="remove eval")

    assert (await result(seat, "author", outcome, commit=A)).outcome == "question"

    assert await held(seat, "reviewer") == []
    assert "nothing has changed" in (await seat.told("UANN"))[0]


async def test_after_three_rounds_one_person_decides(seat, chain):
    for number in range(3):
        await report(seat, "reviewer", "changes", notes=f"no {number}")
        await report(seat, "author", commit=f"{number:040}")
    ended = await report(seat, "reviewer", "changes", notes="still no")

    [told] = await seat.told("UANN")
    assert ended.waits_for == "@UANN"
    assert await seat.told("UADMIN") == await held(seat, "author") == []
    waited = await seat.do("task wait", id=chain)
    assert (waited.verdict, waited.outcome()) == ("needs_person", 3)
    for said in told, words(waited), words(await seat.do("task why", id=chain)):
        assert "still no" in said
        assert f"answer {chain}" in said
        assert not any(way in said for way in ("all_settled", "accept", "allocate done"))

    await seat.do("task answer", ANN, id=chain, text="use ast")
    [rework] = await held(seat, "author")
    said = [it.evidence.notes for it in rework.history if it.outcome != "completed"]
    assert said == ["no 0", "no 1", "no 2", "still no", "use ast"]


async def test_a_failed_review_from_a_worker_that_has_no_verdicts_is_a_rejection(seat):
    ids = [await add(seat, stages=STAGES) for _ in range(6)]
    await join(seat, "author", slots=6, stages="author")
    for _ in ids:
        await report(seat, "author", branch="work")
    for name in "old", "older":
        await join(seat, name, slots=3)
    reviews = [(name, it) for name in ("old", "older") for it in await held(seat, name)]

    for name, lease in reviews * 2:
        assert (await result(seat, name, "failed", lease, notes="no")).outcome == "changes"

    assert [it.stage for it in await held(seat, "author")] == ["author"] * 6
    assert await seat.told("UADMIN") == []


async def test_a_crashed_review_is_only_a_failed_attempt(seat, chain):
    assert (await report(seat, "reviewer", "fail")).attempts_left == 2
    assert await held(seat, "author") == []


@pytest.mark.parametrize("verb", ["changes", "fail"])
async def test_a_rejection_with_no_author_to_go_to_waits_for_a_person(seat, verb):
    await join(seat, "w")
    id = await add(seat, actor=ANN, stages="review,integrate")

    assert (await report(seat, "w", verb, notes="no")).state == "failed"

    assert (await seat.do("task wait", id=id)).verdict == "failed"
    assert len(await seat.told("UANN")) == 1


async def test_a_task_that_waits_on_a_long_question_can_be_exported_and_imported(seat, chain):
    await report(seat, "reviewer", "ask", notes="why?\n" * 1_000)
    records = (await seat.do("task export")).records
    assert (await seat.do("task import", records=records, prefix="copy-")).added == 3


async def test_a_person_sends_approved_work_back(seat, chain):
    await report(seat, "reviewer")
    with pytest.raises(Forbidden):
        await seat.do("task changes", BOB, id=chain, notes="wrong file")

    await seat.do("task changes", ANN, id=chain, notes="wrong file")

    [rework] = await held(seat, "author")
    assert (rework.approved, rework.history[-1].agent) == (None, "@UANN")
    assert await held(seat, "lander") == []
    await report(seat, "author", commit=B)
    assert (await held(seat, "reviewer"))[0].commit == B


async def test_a_commit_after_approval_is_reviewed_again_but_not_for_ever(seat, chain):
    for number in range(5):
        await report(seat, "reviewer")
        await report(seat, "lander", "superseded", commit=f"{number:040}")
    assert await codes(seat, chain) == ["dependency_pending", "held"]
    assert len(await seat.told("UANN")) == 1

    await seat.do("task resume", ids=chain)

    [review] = await held(seat, "reviewer")
    assert (review.commit, review.approved, review.round) == (f"{4:040}", None, 0)


async def test_a_question_frees_the_slot_and_its_answer_is_never_forgotten(seat):
    await join(seat, "w")
    id, _ = await add(seat, actor=agent("script"), stages=STAGES), await add(seat, "next")

    await seat.do("task ask", agent("w"), id=id, notes="Which <port>?")

    assert await titles(seat, "w") == ["next"]
    [told] = await seat.told("UADMIN")
    assert "Which <port>?" in told
    assert (await seat.do("task resume", all=True)).count == 0
    await report(seat, "w")
    await seat.do("task answer", BOB, id=id, text="8080 " * 2_000)
    with pytest.raises(Refusal, match="not waiting for an answer"):
        await seat.do("task answer", id=id, text="again")
    for number in range(12):
        await report(seat, "w", "resting", commit=f"{number:040}")
        await seat.do("agent resume", agent="w")
    await report(seat, "w")
    [review] = await held(seat, "w")
    [answer] = [it for it in review.history if it.outcome == "answered"]
    assert (answer.agent, len(answer.evidence.notes)) == ("@UBOB", 9_999)


async def test_no_change_ends_the_whole_chain_and_says_so(seat):
    await join(seat, "w")
    id = await add(seat, stages=STAGES)
    await add(seat, "later", after=id)

    await report(seat, "w", "no-change", notes="already fixed")

    waited = await seat.do("task wait", id=id)
    assert (waited.verdict, waited.no_change, waited.outcome()) == ("done", True, 0)
    assert "already fixed" in words(waited)
    assert "already fixed" in words(await seat.do("task show", id=id))
    assert len(await events(seat, id, "no_change")) == 3
    assert await titles(seat, "w") == ["later"]


async def test_no_change_never_drops_work(seat):
    await join(seat, "w", stages=[])
    await add(seat, stages=STAGES)
    await report(seat, "w", "resting", commit=A)
    await seat.do("agent resume", agent="w")
    assert (await result(seat, "w", "no_change")).outcome == "completed"
    assert (await result(seat, "w", "no_change")).outcome == "failed"


async def test_waiting_covers_the_whole_chain(seat, chain):
    later = await add(seat, after=chain)
    assert (await seat.do("task wait", id=chain)).verdict == "running"
    assert [it.code for it in (await seat.do("task why", id=chain)).chain_reasons] == ["leased"]

    await report(seat, "reviewer", "fail", final=True)

    waited = await seat.do("task wait", id=chain)
    assert (waited.verdict, waited.stage.stage, waited.outcome()) == ("failed", "review", 1)
    assert (await seat.do("task wait", id=later)).verdict == "needs_person"
    for id in await stage_ids(seat, chain):
        assert "all_settled" not in words(await seat.do("task why", id=id))


async def test_no_edit_goes_round_a_review(seat, chain):
    await report(seat, "reviewer", "fail", final=True)
    _, review, _ = await stage_ids(seat, chain)
    for edit in {"join": "all_settled"}, {"drop_after": review}, {"stage": "test"}:
        with pytest.raises(Refusal, match="in a chain"):
            await seat.do("task edit", id=chain, **edit)
    with pytest.raises(Refusal, match="in a chain"):
        await seat.do("task edit", id=review, clear="stage")
    records = (await seat.do("task export")).records
    for change in {"join": "all_settled"}, {"after": []}, {"stage": "test"}:
        with pytest.raises(Refusal, match="in a chain"):
            await seat.do("task import", records=[*records[:2], records[2] | change], update=True)
    with pytest.raises(Refusal, match="in a chain"):
        await seat.do("task import", records=[*records[:2], records[2] | {"after": []}], prefix="x")
    await seat.do("task edit", id=chain, clear="after")
    await seat.do("task cancel", ids=chain)
    await seat.do("task retry", ids=chain, stage="integrate")

    assert await held(seat, "lander") == []


async def test_a_stage_that_was_cancelled_during_the_review_learns_what_was_approved(seat, chain):
    await seat.do("task cancel", stage="integrate")
    await report(seat, "reviewer", commit=B)
    await seat.do("task retry", ids=chain)
    assert (await held(seat, "lander"))[0].approved == B


@pytest.mark.parametrize("verb", ["accept", "done"])
async def test_skipping_a_review_is_in_the_history(seat, chain, verb):
    _, review, _ = await stage_ids(seat, chain)
    with pytest.raises(Forbidden):
        await seat.do(f"task {verb}", BOB, id=review)

    assert "skipp" in words(await seat.do(f"task {verb}", ADMIN, id=review))

    assert [it.by for it in await events(seat, chain, "review_skipped")] == ["@UADMIN"]
    assert (await held(seat, "lander"))[0].approved == A
    await report(seat, "lander", commit=A)
    assert "@UADMIN skipped its review" in words(await seat.do("task wait", id=chain))


async def test_whoever_added_a_chain_may_stop_it(seat, chain):
    with pytest.raises(Forbidden):
        await seat.do("task cancel", BOB, ids=chain, lane="@UANN")
    assert (await seat.do("task cancel", BOB, ids=chain, state="open")).count == 0

    assert (await seat.do("task cancel", ANN, ids=chain)).count == 2

    assert await held(seat, "reviewer") == []
    outsider = person("UOUT", Role.REPORTER)
    own, other = await add(seat, actor=outsider), await add(seat, held=True)
    with pytest.raises(Forbidden):
        await seat.do("task cancel", outsider, ids=other)
    await seat.do("task cancel", outsider, ids=own)
    assert await state(seat, own) == "cancelled"


async def test_an_author_stage_is_remembered_while_work_may_come_back_to_it(seat, chain):
    await seat.do("task hold", ids=chain)
    await report(seat, "reviewer")
    await seat.wait(31 * 86400)
    await seat.writer.run(retention.prune)
    await join(seat, "author")
    await seat.do("task changes", id=chain, notes="stale")
    assert (await held(seat, "author"))[0].commit == A
