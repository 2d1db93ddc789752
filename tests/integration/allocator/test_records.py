import asyncio

import pytest
from structlog.testing import capture_logs

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import NotFound
from onelane.bot.core.text import plain
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.scheduling import leases, retention
from onelane.bot.scheduling.matching import Matching
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.backlog import Backlog
from onelane.handlers.commands.base.results import as_json
from onelane.handlers.commands.catalog import VERBS
from tests.support.seat import agent
from tests.support.work import add, codes, held, join, report, titles, words


async def bulletins(seat):
    notices = await seat.look(lambda model: list(model[Outbox].notices))
    return [(it.id, plain(it.text)) for it in notices if it.topic or it.version]


async def pass_time(seat, seconds, *names):
    for _ in range(seconds // 30):
        await seat.wait(30)
        for name in names:
            await join(seat, name)


@pytest.fixture
def disagreeing(monkeypatch):
    """Makes the claim refuse these agents, as it would if the matcher's caches were wrong."""
    refused, honest = {"a"}, leases.evaluate_pair

    def evaluate(state, task, agent):
        return [Code.CAPABILITY] if agent.name in refused else honest(state, task, agent)

    monkeypatch.setattr(leases, "evaluate_pair", evaluate)
    return refused


async def test_a_round_keeps_what_it_saw_and_did(seat):
    first, second = await add(seat, priority=1), await add(seat)
    await add(seat, after=first)
    await join(seat, "a")
    answer = await seat.do("allocate rounds", limit=1)
    [it], [given], [lease] = answer.rounds, answer.assignments, await held(seat, "a")
    assert (it.version, it.started_at, it.ready, it.free_slots) == (1, seat.clock.now, 2, 1)
    assert (given.task_id, given.agent, given.lease_id) == (first, "a", lease.lease_id)
    assert it.waiting == {"dependency_pending": 1}
    assert [(u.first, u.agents) for u in it.unmatched] == [(second, {"no_free_slot": 1})]


async def test_empty_polls_and_ticks_leave_nothing(seat):
    await join(seat, "a")
    await add(seat, held=True)
    revision = await seat.look(lambda model: model.revision)
    for _ in range(5):
        await seat.do("agent fetch", agent("a"))
        await seat.do("allocate")
        await seat.wait(4)
    assert await seat.look(lambda model: model.revision) == revision


async def test_hitting_the_round_limit_starts_the_next_round(open_seat):
    seat = await open_seat(round_limit=4)
    await seat.do("task batch", tasks=[{"title": "t"}] * 10)
    committed, commits = asyncio.Queue(), 3
    seat.writer.subscribe(committed.put_nowait)
    await join(seat, "a", slots=20)
    for _ in range(commits):
        await committed.get()
    rounds = (await seat.do("allocate rounds", limit=commits)).rounds
    assert [(it.assigned, it.hit_limit) for it in rounds] == [(2, False), (4, True), (4, True)]


async def test_the_tick_recovers_a_missed_trigger(seat):
    await join(seat, "a", healthy=False)
    await add(seat)

    def recover_unnoticed(txn):
        txn.update(txn.model[Allocator].agents[1], healthy=True)
        txn.model[Allocator].triggered.clear()

    await seat.writer.decide(recover_unnoticed)
    assert await titles(seat, "a") == []
    await seat.wait(30)
    assert await titles(seat, "a") == ["task"]


async def test_a_rejected_claim_is_an_error_is_kept_and_does_not_end_the_round(seat, disagreeing):
    await join(seat, "a")
    await join(seat, "b")
    with capture_logs() as logs:
        id = await add(seat)
    assert [(it["event"], it["log_level"]) for it in logs] == [("claim_rejected", "error")]
    [it] = (await seat.do("allocate rounds")).rounds
    assert [(r.task_id, r.agent, r.reasons) for r in it.rejections] == [(id, "a", ["capability"])]
    assert (it.assigned, await titles(seat, "b")) == (1, ["task"])
    assert "allocator-claim-rejected" in (await seat.told("UADMIN"))[0]
    assert (await seat.do("allocate throughput")).false_ready == 1


async def test_a_mismatch_warns_turns_critical_and_ends_in_one_message(seat, disagreeing):
    await join(seat, "a")
    await add(seat)
    await pass_time(seat, 270, "a")
    assert await bulletins(seat) == []
    assert (await seat.do("allocate capacity")).unused_slots == 1
    await pass_time(seat, 30, "a")
    [(message, warning)] = await bulletins(seat)
    assert warning.startswith("Warning: ready work has been waiting beside free agents")
    await pass_time(seat, 300, "a")
    assert [(id, text[:8]) for id, text in await bulletins(seat)] == [(message, "Critical")]
    disagreeing.clear()
    await pass_time(seat, 30, "a")
    assert [(id, text[:8]) for id, text in await bulletins(seat)] == [(message, "Resolved")]
    [signal] = (await seat.do("allocate signals")).signals
    assert signal.ended_at - signal.started_at == 630


async def test_the_tick_notices_work_that_the_matcher_passed_over(seat, monkeypatch):
    monkeypatch.setattr(Matching, "run", lambda self, *limits: self)
    await join(seat, "a")
    id = await add(seat)
    await seat.wait(30)
    [signal] = (await seat.do("allocate signals")).signals
    assert (signal.subject, signal.task_id, signal.ended_at) == ("mismatch", id, None)


async def test_a_stage_that_nobody_takes_is_stranded_and_a_busy_backlog_is_not(seat):
    await join(seat, "a")
    await add(seat, stages="author,review:senior")
    await report(seat, "a")
    for _ in range(2):
        await add(seat)
    await pass_time(seat, 300, "a")
    [(_, warning)] = await bulletins(seat)
    assert warning.startswith("Warning: review work has been stranded")
    await pass_time(seat, 300, "a")
    await join(seat, "b", capabilities="senior")
    await pass_time(seat, 30, "a")
    [signal] = (await seat.do("allocate signals")).signals
    assert (signal.subject, signal.level, signal.ended_at) == ("stranded:review", 2, seat.clock.now)


async def test_a_stranded_warning_names_a_task_that_still_waits(seat):
    first, second = [await add(seat, needs="gpu") for _ in range(2)]
    await pass_time(seat, 330)
    await seat.do("task cancel", ids=first)
    await pass_time(seat, 30)
    [(_, warning)] = await bulletins(seat)
    assert second in warning


async def test_why_tells_all_busy_from_nobody_can_and_capacity_says_by_how_much(seat):
    await join(seat, "a", capabilities="py")
    ids = [await add(seat, needs=needs) for needs in ("py", "py", "gpu", "gpu", "gpu")]
    assert [await codes(seat, id) for id in ids[:3]] == [
        ["leased"],
        ["all_busy"],
        ["no_capable_agent"],
    ]
    assert "join --can gpu" in words(await seat.do("task why-unclaimed", id=ids[2]))
    capacity = await seat.do("allocate capacity")
    assert capacity.capabilities == {"gpu": 3, "py": 1}
    assert [(it.short_by, it.slots) for it in capacity.shortages] == [(3, 0), (1, 1)]


async def test_why_prefers_a_stuck_root_to_live_work(seat):
    await join(seat, "a")
    live, stuck = await add(seat), await add(seat, project="nowhere")
    id = await add(seat, after=[live, await add(seat, after=stuck)])
    root = (await seat.do("task why", id=id)).reasons[-1]
    assert (root.task_id, root.code) == (stuck, "project_unregistered")
    assert "`onelane allocate project add nowhere`" in plain(root.mend)


async def test_a_preview_says_what_then_happens_and_changes_nothing(seat):
    await join(seat, "a")
    for title in ("running", "next", "last"):
        await add(seat, title)
    preview = await seat.do("allocate", dry_run=True)
    assert (preview.now, [(it.task.title, it.agent) for it in preview.upcoming]) == (
        [],
        [("next", "a")],
    )
    assert await titles(seat, "a") == ["running"]
    _, ran = await asyncio.gather(
        seat.do("task done", id=(await held(seat, "a"))[0].task_id), seat.do("allocate")
    )
    assert [(it.task.title, it.agent) for it in ran.assignments] == [("next", "a")]


async def test_ready_to_lease_time_starts_when_the_last_prerequisite_finishes(seat):
    first = await add(seat, held=True)
    await add(seat, after=first)
    await seat.wait(1000)
    await seat.do("task done", id=first)
    await seat.wait(12)
    await join(seat, "a")
    assert (await seat.do("allocate throughput")).ready_to_lease_median == 12


async def test_finished_work_leaves_memory_and_then_the_database(open_seat):
    seat = await open_seat(retention_seconds=3600)
    await join(seat, "a")
    done = await add(seat, exclusive="db")
    await add(seat, after=done)
    await report(seat, "a")
    await report(seat, "a")
    state = await seat.look(lambda model: model[Backlog])
    assert not any([state.tasks.rows, state.edges.rows, state.leases.rows, state.graph.dependents])

    failed = await add(seat, attempts=1)
    parked = await add(seat, after=failed)
    await report(seat, "a", "fail")
    await seat.writer.run(retention.prune)
    assert await codes(seat, done) == ["finished"]
    await seat.wait(3601)
    assert not await seat.writer.run(retention.prune)
    with pytest.raises(NotFound):
        await codes(seat, done)
    assert await codes(seat, parked) == ["dependency_failed", "finished"]
    assert (await seat.do("allocate rounds")).rounds == []
    assert (await seat.do("agent list")).total == 0


async def test_every_answer_is_json_and_keeps_a_hostile_title_as_text(seat):
    await join(seat, "a", slots=2)
    id = await add(seat, "<!channel> {}", exclusive="db", body="<!here>")
    await add(seat, "<!channel> {}", exclusive="db")
    await report(seat, "a", "unprepared", condition="checkout", notes="<!channel>")
    reads = [
        verb
        for verb in VERBS
        if verb.run.startswith(("tasks.", "agents.", "allocator.", "projects."))
        and verb.role is Role.REPORTER
        and verb.name not in ("task add", "task batch", "task cancel")
    ]
    assert len(reads) > 10
    for verb in reads:
        arguments = {"id": id, "agent": "a"}
        given = {arg.name: arguments[arg.name] for arg in verb.args if arg.name in arguments}
        answer = await seat.do(verb.name, **given)
        listing = answer.listing()
        shown = (
            [answer.describe(), *(cell for row in listing.rows for cell in row)]
            if listing
            else [answer.describe()]
        )
        assert not any("<!channel" in text or "<!here" in text for text in shown)
        assert as_json(answer, table=True)["message"]
