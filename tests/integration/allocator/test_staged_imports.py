"""An import that takes many transactions, with other work between them."""

import asyncio
from types import SimpleNamespace

import pytest

from onelane.bot.core.errors import Invalid, NotFound, Refusal, Unavailable
from onelane.bot.core.slices import SLICE
from onelane.bot.messaging.buttons import Button
from onelane.bot.scheduling import retention
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import lifecycle, rollups
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.imports import importing, staged_imports
from onelane.handlers.hub import metrics
from onelane.handlers.slack import kit
from onelane.handlers.slack.controls import pickers
from onelane.handlers.slack.home.homes import Homes
from onelane.handlers.slack.markup import Voice
from tests.support.work import add, codes, join, report, state, titles

SIZE = SLICE + 10
RECORDS = [
    {"id": "first", "title": "first", "after": "urgent"},
    {"id": "old", "title": "old", "state": "done", "after": "first"},
    *({"id": n, "title": "filler"} for n in range(SIZE - 3)),
    {"id": "urgent", "title": "urgent", "priority": 9},
]


@pytest.fixture
def interrupted(monkeypatch):
    """Starts an import, and stops it when all is written. Its caller then lets it go on."""
    write, written, resumed = importing._write, asyncio.Event(), asyncio.Event()

    async def write_and_wait(*arguments):
        made = await write(*arguments)
        written.set()
        await resumed.wait()
        return made

    async def start(seat, records=RECORDS, **options):
        monkeypatch.setattr(importing, "_write", write_and_wait)
        running = asyncio.create_task(seat.do("task import", records=records, **options))
        await written.wait()

        async def finish():
            resumed.set()
            return await running

        return finish

    return start


async def stored(seat):
    async def count(txn):
        tables = ("tasks", "edges", "staged_imports")
        return [(await txn.store.driver.fetch(f"SELECT count(*) FROM {it}"))[0][0] for it in tables]

    return await seat.writer.run(count)


async def undone(seat):
    while await seat.look(lambda model: len(model[Backlog].staged_imports.rows)):
        pass


async def test_other_work_goes_on_and_sees_nothing_until_the_import_is_whole(seat, interrupted):
    finish = await interrupted(seat)
    assert await stored(seat) == [SIZE, 2, 1]

    await join(seat, "a")
    assert await titles(seat, "a") == []
    assert (await seat.do("task list", state="open,done")).tasks == []
    ready = await seat.do("task ready")
    assert (ready.total, ready.waiting) == (0, {})
    assert (await seat.do("task cancel", all=True)).count == 0
    key = await seat.look(lambda model: next(iter(model[Allocator].tasks)).key)
    for name in ("urgent", key, key[:8]):
        with pytest.raises(NotFound):
            await add(seat, after=name)

    assert (await finish()).added == SIZE
    assert await titles(seat, "a") == ["urgent"]


async def test_a_prerequisite_that_finishes_meanwhile_is_not_waited_for(seat, interrupted):
    await join(seat, "a")
    running = await add(seat, "running")
    finish = await interrupted(seat, [{"title": "next", "after": running}])
    await report(seat, "a")
    assert await titles(seat, "a") == []
    await finish()
    assert await titles(seat, "a") == ["next"]


async def test_another_replica_undoes_an_import_whose_hub_fell_silent(open_seat, interrupted):
    seat, other = await open_seat(), await open_seat()
    finish = await interrupted(seat)
    await add(other, "added meanwhile")
    await other.wait(staged_imports.PATIENCE_SECONDS)
    await undone(other)
    assert await stored(other) == [1, 0, 0]
    with pytest.raises(Unavailable, match="undone"):
        await finish()
    assert (await seat.do("task import", records=RECORDS)).added == SIZE
    assert (await other.do("task ready")).total == SIZE - 1


async def test_a_hub_that_stops_keeps_none_of_its_import(open_seat, interrupted):
    seat = await open_seat()
    finish = await interrupted(seat)
    await seat.writer.close()
    with pytest.raises(Unavailable, match="hub stopped"):
        await finish()
    restarted = await open_seat()
    await undone(restarted)
    assert await stored(restarted) == [0, 0, 0]


async def test_a_hub_that_starts_undoes_an_open_import_unless_it_may_be_a_replicas(world):
    writer = (await world.start()).writer
    await writer.decide(staged_imports._open, "default", SIZE)
    await world.stop()
    writer = (await world.start()).writer
    must_wait = await writer.decide(staged_imports._open, "default", SIZE) is None
    assert must_wait == bool(world.postgres)


async def test_the_same_file_imported_twice_at_once_is_added_once(seat):
    both = await asyncio.gather(*(seat.do("task import", records=RECORDS) for _ in range(2)))
    assert sorted((it.added, it.unchanged) for it in both) == [(0, SIZE), (SIZE, 0)]


async def test_an_update_to_a_task_that_was_leased_meanwhile_is_left_out(seat, interrupted):
    await seat.do("task import", records=[{"id": "a", "title": "a"}])
    changed = [{"id": "a", "title": "a", "needs": "gpu"}, {"id": "b", "title": "b"}]
    finish = await interrupted(seat, changed, update=True)
    await join(seat, "lane")
    imported = await finish()
    assert (imported.added, imported.updated, imported.first_running) == (1, 0, ["a"])
    assert (await seat.do("task show", id="a")).version == 0


async def test_an_update_that_an_edit_meanwhile_turned_into_a_cycle_is_refused(seat, interrupted):
    await seat.do("task import", records=[{"id": "a", "title": "a"}, {"id": "b", "title": "b"}])
    changed = [{"id": "a", "title": "a", "after": "new"}, {"id": "new", "title": "n", "after": "b"}]
    finish = await interrupted(seat, changed, update=True)
    await seat.do("task edit", id="b", after="a")
    with pytest.raises(Refusal, match="cycle"):
        await finish()
    assert await codes(seat, "a") == ["no_agents"]


@pytest.mark.parametrize("verb", ["task show", "task hold"])
async def test_a_task_is_still_hidden_in_the_transaction_that_undoes_it(seat, interrupted, verb):
    await interrupted(seat, [{"id": "a", "title": "a"}])
    seat.clock.now += staged_imports.PATIENCE_SECONDS
    with pytest.raises(NotFound):
        await seat.do(verb, **{"id" if verb == "task show" else "ids": "a"})
    await undone(seat)
    assert await stored(seat) == [0, 0, 0]


async def test_an_old_task_that_an_import_names_is_not_forgotten_under_it(seat, interrupted):
    old = await add(seat, "old")
    await seat.do("task done", id=old)
    await seat.do("task import", records=[{"id": "a", "title": "a"}])
    await seat.wait(seat.writer.policy.retention_seconds + 1)
    finish = await interrupted(seat, [{"id": "a", "title": "a", "after": old}], update=True)
    await seat.writer.run(retention.prune)
    assert (await finish()).updated == 1
    await seat.writer.run(retention.prune)
    assert await stored(seat) == [1, 0, 0]


def keys(monkeypatch, *some):
    rest = iter(some)
    monkeypatch.setattr(lifecycle.secrets, "token_hex", lambda n: next(rest).ljust(14, "0"))


async def test_hidden_tasks_do_not_make_an_ambiguous_prefix_unique(seat, interrupted, monkeypatch):
    keys(monkeypatch, "a0", "af", *(f"a{n}" for n in range(1, 7)))
    await add(seat), await add(seat)
    await interrupted(seat, [{"id": f"r{n}", "title": "t"} for n in range(6)])
    with pytest.raises(Invalid, match="ambiguous"):
        await seat.do("task cancel", ids="a")


async def test_hidden_tasks_do_not_crowd_out_a_unique_prefix(seat, interrupted, monkeypatch):
    keys(monkeypatch, "af", *(f"a{n}" for n in range(1, 7)))
    await add(seat, "mine")
    await interrupted(seat, [{"id": f"r{n}", "title": "t"} for n in range(6)])
    assert (await seat.do("task show", id="a")).title == "mine"


async def test_an_import_cannot_add_a_stage_to_a_chain(seat):
    chain = [{"id": "a", "title": "a", "last_stage": "z"}, {"id": "z", "title": "z", "after": "a"}]
    await seat.do("task import", records=chain)
    with pytest.raises(Invalid, match="stages cannot change"):
        await seat.do("task import", records=[*chain, {"id": "m", "title": "m", "last_stage": "z"}])
    assert (await seat.do("task cancel", ids="z")).count == 2


async def test_retry_leaves_a_leased_task_alone(seat):
    await join(seat, "a")
    id = await add(seat)
    await report(seat, "a", "fail")
    await seat.wait(10)
    assert await state(seat, id) == "leased"
    await seat.do("task edit", id=id, attempts=1)
    assert (await seat.do("task retry", ids=id)).count == 0


async def test_hidden_tasks_are_not_counted_as_completed(seat, interrupted):
    await interrupted(seat, [{"id": "a", "title": "a", "state": "done"}])
    assert (await seat.writer.run(lambda txn: rollups.totals(txn, "default", 0))).completed == 0


async def test_hidden_tasks_are_not_in_the_metrics(seat, interrupted):
    await interrupted(seat, [{"id": "a", "title": "a"}])
    [gauge] = [it for it in await seat.writer.run(metrics.of_seat) if it.name.endswith("tasks")]
    assert gauge.samples[0].value == 0


async def test_hidden_tasks_are_not_offered_by_the_picker(seat, interrupted):
    await interrupted(seat, [{"id": "a", "title": "secret"}])
    offered = []

    async def ack(options):
        offered.extend(options)

    async def as_they_are(policy, actor):
        return actor

    body = {
        "user": {"id": "UADMIN", "team_id": "T"},
        "team": {"id": "T"},
        "action_id": "after",
        "value": "secret",
        "view": {"private_metadata": kit.packed(Button("x", "allocate add"))},
    }
    door = SimpleNamespace(
        writer=seat.writer,
        workspace=SimpleNamespace(team_id="T", enterprise_id=None),
        colleagues=SimpleNamespace(vetted=as_they_are),
    )
    await pickers.Pickers(door).suggest(ack, body)
    assert offered == []


async def test_closing_an_import_wakes_home(seat, interrupted):
    homes = Homes(SimpleNamespace(writer=seat.writer, voice=Voice("b", "")))
    finish = await interrupted(seat, [{"id": "a", "title": "a"}])
    homes._changed.clear()
    await finish()
    assert homes._changed.is_set()
