"""Tasks that start later, and schedules."""

import asyncio

import pytest
from msgspec.structs import replace

from onelane.bot.access import tokens
from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden, Invalid, NotFound, Refusal
from onelane.bot.core.store import Conflict
from onelane.bot.schedules.rows import Occurrence
from onelane.bot.scheduling.state import Allocator
from onelane.handlers.commands.tasks.backlog_files import FORMATS, read_records, write_records
from tests.support.seat import START, agent, person
from tests.support.work import add, codes, held, join, report, state, titles, words

HOUR, DAY = 3600, 86400
STRANGER = person("USTRANGER", Role.REPORTER)


async def made(seat, **filters):
    every = ["open", "leased", "done", "failed", "cancelled"]
    return (await seat.do("task list", state=every, limit=1000, **filters)).tasks


async def cancel_all(seat):
    await seat.do("task cancel", all=True)


async def test_a_later_task_waits_quietly_and_says_when_it_will_start(open_seat):
    seat = await open_seat()
    added = await seat.do("task add", title="later", at="30d", zone="tokyo", stages="author,review")
    assert "will start Sun 2027-02-14 17:00 Asia/Tokyo" in words(added)
    seat = await open_seat()
    await seat.wait(30 * DAY - 60)
    for verb in ("task why", "task show"):
        assert "will start 2027-02-14 17:00:00 Asia/Tokyo" in words(
            await seat.do(verb, id=added.id)
        )
    assert (await seat.do("task stuck")).total == (await seat.do("alarms")).total == 0
    assert await seat.look(lambda model: list(model[Allocator].signals)) == []
    await join(seat, "w")
    assert await held(seat, "w") == []

    await seat.wait(60)
    assert await titles(seat, "w") == ["later"]
    [lease] = await seat.look(lambda model: list(model[Allocator].leases))
    assert lease.ready_at == lease.started_at


async def test_retry_starts_it_now_but_undoing_a_cancel_does_not(seat):
    id = await add(seat, at="2h")
    await seat.do("task cancel", ids=id)
    await seat.do("task retry", ids=id)
    assert await codes(seat, id) == ["scheduled"]
    await seat.do("task retry", ids=id)
    assert await codes(seat, id) == ["no_agents"]


async def test_one_occurrence_across_replicas_restarts_and_a_week_away(open_seat):
    seat, twin = await open_seat(), await open_seat()
    id = await add(seat, every="1d")
    seat.clock.now += DAY
    await asyncio.gather(seat.wait(0), twin.wait(0))
    await (await open_seat()).wait(0)
    assert len(await made(twin)) == 1

    await cancel_all(seat)
    seat.clock.now += 7 * DAY + HOUR
    await (await open_seat()).wait(0)
    await cancel_all(seat)
    await twin.wait(HOUR)
    assert len(await made(twin)) == 2
    assert (await twin.do("schedule show", id=id)).next_at == START + 9 * DAY


async def test_the_database_refuses_a_second_occurrence(seat):
    await add(seat, every="1h")
    await seat.wait(HOUR)

    def occur(txn, due_at):
        txn.insert(Occurrence(txn.next_id(Occurrence), 1, due_at, 1))

    await seat.writer.decide(occur, START + 5)
    with pytest.raises(Conflict):
        await seat.writer.decide(occur, START + HOUR)


async def test_a_clock_that_is_put_back_repeats_nothing_and_loses_no_year(seat):
    id = await add(seat, every="0 * * * *")
    for seconds in (HOUR, -HOUR / 2, HOUR / 2):
        await seat.wait(seconds)
        await cancel_all(seat)
    assert len(await made(seat)) == 1
    await seat.wait(365 * DAY)
    await seat.wait(-365 * DAY)
    assert (await seat.do("schedule show", id=id)).next_at == START + 3 * HOUR


async def test_none_is_added_until_the_whole_chain_has_ended(seat):
    id = await add(seat, every="60", project="shop")
    assert "not registered" in words(await seat.do("task show", id=id))
    await seat.do("project add", name="shop", stages="author,review")
    await seat.wait(60)
    await join(seat, "w", stages="author")
    await report(seat, "w")
    await seat.wait(60)
    assert len(await made(seat)) == 2
    assert "skipped 1 time." in words(await seat.do("task why", id=id))

    await join(seat, "r", stages="review")
    await report(seat, "r")
    await join(seat, "w", stages="author")
    await seat.wait(60)
    assert len(await made(seat)) == 4
    await report(seat, "w", "fail", final=True)  # its review stays open, and will never run
    await seat.wait(60)
    assert len(await made(seat)) == 6


async def test_pausing_resuming_and_removing(seat):
    id = await add(seat, every="1h")
    with pytest.raises(Forbidden):
        await seat.do("schedule pause", STRANGER, id=id)
    with pytest.raises(NotFound):
        await seat.do("schedule pause", id=id, tenant="other")
    assert "Paused. @UADMIN paused it" in words(await seat.do("schedule pause", id=id[:8]))
    await seat.wait(5.5 * HOUR)
    assert (await seat.do("schedule resume", id=id)).next_at == START + 6 * HOUR
    assert await made(seat) == []
    await seat.wait(HOUR)
    removed = await seat.do("schedule remove", id=id)
    assert await state(seat, removed.unfinished) == "open"
    await cancel_all(seat)
    await seat.wait(DAY)
    assert (len(await made(seat)), (await seat.do("schedule list")).total) == (1, 0)


async def test_a_non_members_tasks_each_need_approval_and_a_refusal_ends_them(seat):
    ids = [await add(seat, str(n), STRANGER, every=f"{1 + 99 * n}h") for n in range(5)]
    with pytest.raises(Forbidden, match="more than 5"):
        await add(seat, "more", STRANGER, every="1h")
    for verb in ("task approve", "task hold"):
        await seat.wait(HOUR)
        id = (await made(seat))[-1].id
        assert await codes(seat, id) == ["held"]
        await seat.do(verb, ids=id)
        await cancel_all(seat)
    await seat.wait(HOUR)
    assert len(await made(seat)) == 2
    assert "cancelled instead of approved" in (await seat.told("USTRANGER"))[-1]
    with pytest.raises(Forbidden):
        await seat.do("schedule resume", STRANGER, id=ids[0])
    await seat.do("schedule resume", id=ids[0])
    await seat.wait(HOUR)
    assert await codes(seat, (await made(seat))[2].id) == ["held"]


async def test_a_schedule_has_only_the_rights_that_its_owner_still_has(open_seat):
    seat = await open_seat(members=frozenset({"UADA"}))
    token = await seat.writer.decide(tokens.issue, "ci", "digest", tokens.Grant(trust=2))
    by_token = await add(seat, "trusted", token.actor, every="1h", trust=2)
    await add(seat, "Ada's", person("UADA"), every="1h")
    with pytest.raises(Forbidden):
        await add(seat, "above her", person("UADA"), every="1h", trust=2)
    await seat.writer.decide(tokens.revoke, "default", "ci")
    await seat.writer.close()

    seat = await open_seat()  # of which Ada is no member
    await seat.wait(HOUR)
    assert [(it.title, it.reason) for it in await made(seat)] == [("Ada's", "held")]
    assert "has been revoked" in words(await seat.do("schedule show", id=by_token))
    with pytest.raises(Forbidden):
        await seat.do("schedule resume", person("UBOB"), id=by_token)
    assert (await seat.do("schedule resume", id=by_token)).owner == "@UADMIN"


async def test_a_run_cannot_outlast_its_bounds(seat):
    await add(seat)
    await join(seat, "w")
    run = replace(agent("w"), is_run=True, lease=(await held(seat, "w"))[0].lease_id)
    with pytest.raises(Forbidden, match="may not add a schedule"):
        await add(seat, "again", run, every="1h")
    record = {"title": "again", "state": "scheduled", "every": "1h"}
    with pytest.raises(Forbidden, match="may not add a schedule"):
        await seat.do("task import", run, records=[record])
    ids = [await add(seat, "later", run, at="1h") for _ in range(11)]
    assert [await codes(seat, id) for id in ids[-2:]] == [["scheduled"], ["held", "scheduled"]]


@pytest.mark.parametrize("format", FORMATS)
async def test_an_export_carries_schedules_and_start_times(seat, format):
    await add(seat, "later", at="2h", stages="author,review")
    await add(seat, "cron", every="*/5 9 * * *", zone="berlin", stages="author,review", priority=3)
    await seat.do("schedule pause", id=await add(seat, "paused", every="90m", at="1h"))
    out = (await seat.do("task export")).records
    records = read_records(write_records(out, format), format)
    wrong = {**records[-1], "id": "x", "every": "0 9 *"}
    with pytest.raises(Invalid, match="five fields"):
        await seat.do("task import", records=[*records, wrong], tenant="new")
    for expected in ((2, 2, 0), (0, 0, 2)):
        it = await seat.do("task import", records=records, tenant="new")
        assert (it.added, it.schedules, it.schedules_kept) == expected
    assert (await seat.do("task export", tenant="new")).records == out
    assert (await seat.do("task ready", tenant="new")).waiting["scheduled"] == 1


async def test_an_import_refuses_a_start_that_it_would_have_to_guess(seat):
    with pytest.raises(Invalid, match="STARTS_AT must be a time with its offset"):
        await seat.do("task import", records=[{"title": "a", "starts_at": "2030-01-31"}])
    renamed = await seat.do("task import", records=[{"title": "a", "begins": "2030-01-31"}])
    assert renamed.kept_as_metadata == ["begins"]


async def test_many_schedules_are_idle_until_due_and_then_take_turns(seat):
    records = [{"title": str(n), "state": "scheduled", "every": "1h"} for n in range(210)]
    await seat.do("task import", records=records)
    txn = await seat.writer.decide(lambda txn: txn)
    assert (txn.writes, txn.wake_at) == (0, START + HOUR)
    seat.clock.now += HOUR
    txn = await seat.writer.decide(lambda txn: txn)
    assert START + HOUR < txn.wake_at < START + HOUR + 1
    for _ in range(2):
        await seat.wait(0)
    assert len(await made(seat)) == 210


async def test_a_start_can_be_moved_until_the_task_runs(seat):
    id = await add(seat, at="1h", stages="author,review")
    await seat.do("task edit", id=id, at="3h", zone="tokyo")
    await join(seat, "w")
    await seat.wait(2 * HOUR)
    assert "20:00:00 Asia/Tokyo" in words(await seat.do("task why", id=id))
    await seat.do("task edit", id=id, at="now")
    await join(seat, "w")
    assert len(await held(seat, "w")) == 1
    with pytest.raises(Refusal, match="is running"):
        await seat.do("task edit", id=id, at="1h")


async def test_only_a_schedules_latest_run_can_be_retried(seat):
    await add(seat, every="1h", stages="author,review")
    for _ in range(3):
        await seat.wait(HOUR)
        await cancel_all(seat)
    with pytest.raises(Refusal, match="only the latest"):
        await seat.do("task retry", ids=(await made(seat))[0].id)
    assert (await seat.do("task retry", state="cancelled")).count == 2


async def test_a_schedules_row_may_have_been_retyped_but_not_repeated(seat):
    row = {"ID": "sch-1", "Title": "Tidy", "State": " Paused", "Every": "2h", "Zone": "Tokyo"}
    with pytest.raises(Invalid, match="used twice"):
        await seat.do("task import", records=[row, row | {"Title": "Other"}])
    assert (await seat.do("task import", records=[row])).schedules == 1
    [it] = (await seat.do("task export")).records
    assert (it["state"], it["every"], it["zone"]) == ("paused", "2h", "Asia/Tokyo")
