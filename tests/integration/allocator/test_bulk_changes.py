"""Changes that take many turns: watched, and killed, at each of them."""

import asyncio
from itertools import count

import pytest

from onelane.bot.core import bulk
from onelane.bot.core.errors import Forbidden, Invalid, StepIsAside, Unavailable
from onelane.bot.core.operations import overtaking
from onelane.bot.core.store import StoreError
from onelane.bot.scheduling import orders
from onelane.bot.tasks import portions
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.storage import transfer
from onelane.storage.store import SqlStore
from tests.support.databases import query
from tests.support.seat import ADMIN, Role, Seat, agent, person
from tests.support.work import add, held, join

RECORDS = [
    *({"id": f"t{n}", "title": "old", "after": f"t{n - 2}" * (n > 3)} for n in range(7)),
    {"id": "ahead", "title": "old", "after": "chain"},
    {"id": "chain", "title": "old", "stages": "author,review"},
]
CHANGED = [
    *(it | {"title": "new", "after": "extra" * (it["id"] == "t5")} for it in RECORDS[:7]),
    *({"id": name, "title": "new"} for name in ("extra", *"abcdefghijk")),
]
ALL = {"all": True}
# The commands that set the scene, and then the one that is tested.
CASES = {
    "hold": [("task hold", ALL)],
    "resume": [("task hold", ALL), ("task resume", ALL)],
    "cancel": [("task cancel", ALL)],
    "retry": [("task cancel", ALL), ("task retry", {"state": "cancelled"})],
    "update": [("task import", {"records": CHANGED, "update": True})],
}


class Watched(SqlStore):
    """It calls `on_commit` after each, and fails for good once it has made `lives` of them."""

    def __init__(self, driver, lives=None, on_commit=lambda: None):
        super().__init__(driver)
        self.lives, self.on_commit = lives, on_commit

    async def lock(self):
        if self.lives == 0:
            raise StoreError("killed")
        return await super().lock()

    async def commit(self, commit, changes):
        await super().commit(commit, changes)
        self.lives = self.lives and self.lives - 1
        self.on_commit()


async def restarted(seat, **how):
    await seat.writer.close()
    return Seat(Watched(seat.store.driver, **how), seat.clock, seat.writer.policy)


async def scene(seat, commands=(), tenant="default"):
    await seat.do("task import", records=RECORDS, tenant=tenant)
    await seat.do("agent heartbeat", agent="w", slots=2, tenant=tenant)
    for verb, arguments in commands:
        await seat.do(verb, **arguments, tenant=tenant)


async def picture(seat, tenant="default"):
    """All that a change could alter, in terms that do not depend on the tenant."""
    queries = (
        "SELECT source, title, state, hold, version FROM tasks t",
        "SELECT t.source, p.source, wait FROM edges JOIN tasks t ON t.id = task "
        "JOIN tasks p ON p.id = prerequisite",
        "SELECT source, outcome FROM leases JOIN tasks t ON t.id = task AND ended_at > 0",
    )
    shown = (
        "NOT EXISTS (SELECT 1 FROM staged_imports "
        "WHERE t.id - first_task BETWEEN 0 AND written - 1)"
    )

    async def read(txn):
        fetch = txn.store.driver.fetch
        found = [await fetch(f"{it} WHERE t.tenant = $1 AND {shown}", [tenant]) for it in queries]
        return [sorted(map(tuple, rows), key=str) for rows in found]

    history = Command(
        BY_SPELLING["task events"], ADMIN, {"tenant": tenant, "cursor": 0, "limit": 999}
    )
    rows, told = await asyncio.gather(seat.writer.run(read), seat.writer.run(history))
    return rows, sorted(it.kind for it in told.events if it.kind != "leased")


async def prepared(seat, case, monkeypatch):
    """The command, and the picture before and after it when it is one transaction."""
    *earlier, (verb, arguments) = CASES[case]
    await scene(seat, CASES[case], "model")
    await scene(seat, earlier)
    before, after = await picture(seat), await picture(seat, "model")
    assert before != after
    monkeypatch.setattr(portions, "TASKS_PER_TURN", 2)
    return (lambda on: on.do(verb, **arguments)), before, after


async def deadlines(url):
    return [it for (it,) in await query(url, "SELECT expires_at FROM bulk_changes")]


@pytest.mark.parametrize("case", CASES)
async def test_every_observer_sees_all_or_nothing(open_seat, case, monkeypatch):
    seat = await open_seat()
    command, before, after = await prepared(seat, case, monkeypatch)
    looks, beats = [], []

    def observe():
        looks.append(asyncio.ensure_future(picture(seat)))

    async def beat():
        while not change.done():
            status = await join(seat, "w", ADMIN)
            with overtaking():
                is_barred = await seat.writer.decide(lambda txn: txn.is_barred)
            beats.append((is_barred, status.load))

    seat = await restarted(seat, on_commit=observe)
    change = asyncio.ensure_future(command(seat))
    await beat()
    await change
    assert await picture(seat) == after
    assert len(looks) > 6
    assert all(it in (before, after) for it in await asyncio.gather(*looks))
    assert sum(is_barred for is_barred, _ in beats) > 2
    assert {load for _, load in beats} <= {0, 2}
    await seat.writer.close()


@pytest.mark.parametrize("case", CASES)
async def test_a_kill_after_any_commit_leaves_all_or_nothing(seat, database_url, case, monkeypatch):
    command, before, after = await prepared(seat, case, monkeypatch)
    for lives in count(1):
        seat = await restarted(seat, lives=lives)
        with pytest.raises(Unavailable):
            await command(seat)
        if await deadlines(database_url) == [None]:
            break
        seat = await restarted(seat)
        seat.clock.now += 31
        for _ in range(5):  # in which an import is undone
            await seat.wait(0)
        await seat.do("agent heartbeat", agent="w")
        assert await picture(seat) == before
        assert await query(database_url, "SELECT * FROM bulk_orders") == []
    assert lives > 2
    turns = 0
    while await deadlines(database_url):
        seat, turns = await restarted(seat, lives=1), turns + 1
        await join(seat, "w", ADMIN)
    seat = await restarted(seat)
    assert turns > 3
    assert await picture(seat) == after
    await seat.writer.close()


@pytest.fixture
def paused(monkeypatch):
    """Starts `cancel --all`, and stops it when it is planned. Its caller then lets it go on."""
    store, stored, resumed = bulk._store, asyncio.Event(), asyncio.Event()

    async def store_and_wait(*arguments):
        await store(*arguments)
        stored.set()
        await resumed.wait()

    async def start(seat, verb="task cancel"):
        await scene(seat)
        leases = await held(seat, "w")
        monkeypatch.setattr(portions, "TASKS_PER_TURN", 2)
        monkeypatch.setattr(bulk, "_store", store_and_wait)
        running = asyncio.create_task(seat.do(verb, all=True))
        await stored.wait()

        async def finish():
            resumed.set()
            return await running

        return finish, leases

    return start


def fenced(lease):
    return {"lease_id": lease.lease_id, "fence": lease.fence}


async def test_renewals_logs_and_reds_overtake_and_the_rest_wait(open_seat, paused):
    seat, other = await open_seat(), await open_seat()
    finish, leases = await paused(seat)
    waiting = [
        asyncio.ensure_future(other.do("task list")),
        asyncio.ensure_future(other.do("task add", title="later", needs="gpu")),
        asyncio.ensure_future(other.do("agent heartbeat", agent="w", slots=0)),
    ]
    await other.do("lease renew", **fenced(leases[0]))
    await other.do("lease log", lease_id=leases[0].lease_id, text="hello", ends=5)
    await other.do("blocker report", agent("lane"), key="npm-down")
    assert (await other.do("blocker status", agent("lane"), key="npm-down")).verdict == "yours"
    assert not any(it.done() for it in waiting)

    assert (await finish()).count == len(RECORDS) + 1
    other.writer.tick()  # on SQLite, nothing tells it
    listed, added, _ = await asyncio.gather(*waiting)
    assert listed.tasks == []
    assert [it.id for it in (await seat.do("task list")).tasks] == [added.id]


async def test_a_result_that_had_to_wait_is_not_too_late(open_seat, paused):
    seat = await open_seat(lease_seconds=8)
    finish, leases = await paused(seat, "task hold")
    completing = asyncio.ensure_future(seat.do("lease complete", **fenced(leases[0])))
    seat.clock.now += 10
    await finish()
    await completing
    assert (await seat.do("task show", id=leases[0].task_id)).state == "done"


async def test_a_hub_that_thaws_too_late_makes_none_of_its_change(open_seat, paused):
    seat, other = await open_seat(), await open_seat()
    finish, _ = await paused(seat)
    await other.wait(bulk.PATIENCE_SECONDS)
    with pytest.raises(Unavailable, match="none of it was made"):
        await finish()
    assert len(await held(seat, "w")) == 2


async def test_a_hub_that_stops_refuses_those_who_wait(open_seat, paused):
    seat = await open_seat()
    finish, _ = await paused(seat)
    waiting = asyncio.ensure_future(seat.do("task list"))
    await join(seat, "w", ADMIN)
    await seat.writer.close()
    for answer in (waiting, finish()):
        with pytest.raises(Unavailable, match="hub stopped"):
            await answer
    assert len(await held(await open_seat(), "w")) == 2


async def test_a_backup_made_halfway_holds_the_whole_change(
    seat, database_url, tmp_path, monkeypatch
):
    command, _, after = await prepared(seat, "cancel", monkeypatch)
    seat = await restarted(seat, lives=11)
    with pytest.raises(Unavailable, match="will finish it"):
        await command(seat)
    states = await query(database_url, "SELECT state FROM tasks WHERE tenant = 'default'")
    assert set(states) == {("open",), ("cancelled",)}
    await transfer.back_up(database_url, tmp_path / "copy.db")
    copy = await Seat.open(tmp_path / "copy.db", seat.clock)
    try:
        assert await picture(copy) == after
    finally:
        await copy.close()
        await seat.writer.close()


async def test_a_refusal_or_a_dry_run_changes_nothing(seat, monkeypatch):
    await scene(seat)
    before = await picture(seat)
    monkeypatch.setattr(portions, "TASKS_PER_TURN", 2)
    with pytest.raises(Forbidden):
        await seat.do("task cancel", person("UBOB", Role.MEMBER), all=True)
    looped = [it | {"after": "t6"} if it["id"] == "t2" else it | {"title": "x"} for it in RECORDS]
    with pytest.raises(Invalid, match="cycle"):
        await seat.do("task import", records=looped, update=True)
    assert (await seat.do("task import", records=CHANGED, update=True, dry_run=True)).updated == 5
    assert (await seat.do("task cancel", all=True, dry_run=True)).count == len(RECORDS) + 1
    assert await picture(seat) == before


async def test_an_order_that_breaks_holds_the_tasks_until_it_works(seat, monkeypatch):
    command, _, after = await prepared(seat, "cancel", monkeypatch)
    with monkeypatch.context() as broken:
        broken.setattr(orders.leases, "cancel", None)
        with pytest.raises(Unavailable, match="will finish it"):
            await command(seat)
        with pytest.raises(StepIsAside):
            await seat.do("task list")
        await join(seat, "w", ADMIN)
    seat.clock.now += 6
    assert await picture(seat) == after


async def test_a_chain_that_is_split_between_turns_is_approved_once(seat, monkeypatch):
    for _ in range(2):
        await add(seat, actor=person("UGUEST", Role.REPORTER), stages="author,review")
    monkeypatch.setattr(portions, "TASKS_PER_TURN", 1)
    assert (await seat.do("task approve", all=True)).count == 4
    kinds = (await picture(seat))[1]
    assert (kinds.count("approved"), kinds.count("resumed")) == (4, 0)


async def test_a_small_change_is_one_commit(seat):
    await scene(seat)
    revision = await seat.look(lambda model: model.revision)
    await seat.do("task cancel", all=True)
    assert await seat.look(lambda model: model.revision) == revision + 1
