"""A search that takes several turns finds what one long scan would have."""

import asyncio
import random

import pytest

from onelane.bot.tasks import lookup
from onelane.handlers.commands.tasks import search

STATES = ("open", "done", "failed", "cancelled")


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr(lookup, "TASKS_PER_PAGE", 3)
    monkeypatch.setattr(lookup, "_IDS_PER_PAGE", 4)
    monkeypatch.setattr(search, "_PAGES_PER_TURN", 1)


async def every_page(seat, verb, field, **arguments):
    found, cursor = [], 0
    while cursor is not None:
        page = await seat.do(verb, cursor=cursor, limit=2, **arguments)
        found, cursor = found + getattr(page, field), page.cursor
    return found


@pytest.mark.parametrize("most_read", [5, 1000])
async def test_lists_and_exports_miss_nothing_and_repeat_nothing(seat, monkeypatch, most_read):
    monkeypatch.setattr(search, "_MOST_READ", most_read)
    dice, ours = random.Random(most_read), []
    for run in range(8):
        records = [
            {"title": f"{dice.choice('xyz')} {run}.{n}", "state": dice.choice(STATES)}
            for n in range(dice.randint(5, 15))
        ]
        await seat.do("task import", records=records, tenant="ab"[run % 2])
        ours += records * (run % 2 == 0)
    for states in (*STATES, "failed,cancelled", "open,failed", "done,open"):
        found = await every_page(seat, "task list", "tasks", tenant="a", state=states, matching="x")
        wanted = [it["title"] for it in ours if it["state"] in states and "x" in it["title"]]
        assert [it.title for it in found] == wanted != []
    exported = await every_page(seat, "task export", "records", tenant="a")
    assert [it["title"] for it in exported] == [it["title"] for it in ours]


async def test_others_are_served_between_turns_and_their_changes_show(seat):
    failed = [{"id": f"t{n}", "title": "rare" * (n in (0, 29)) or "x"} for n in range(30)]
    await seat.do("task import", records=[it | {"state": "failed"} for it in failed])
    listed, _ = await asyncio.gather(
        seat.do("task list", state="failed", matching="rare"), seat.do("task retry", ids="t0")
    )
    assert [it.id for it in listed.tasks] == [(await seat.do("task show", id="t29")).id]


async def test_imported_ids_are_found_again_whatever_they_contain(seat):
    records = [{"id": id, "title": "x"} for id in ('a"b', "a\\b", "zoë", "🚂", "7", "null")]
    await seat.do("task import", records=records)
    assert (await seat.do("task import", records=records)).unchanged == len(records)
