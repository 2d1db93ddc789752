"""Whatever field is declared, every verb and file format carries it."""

import pytest

from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.fields import _terms as shared_terms
from onelane.handlers.commands.base.declare import Kind
from onelane.handlers.commands.tasks.backlog_files import FORMATS, read_records, write_records
from onelane.handlers.commands.tasks.field_args import CLEARABLE, FIELD_ARGS
from tests.support.seat import agent
from tests.support.work import add, join, report

SAMPLES = {
    Kind.FLAG: True,
    Kind.INTEGER: 7,
    Kind.DOLLARS: 2.5,
    Kind.WORDS: ["a", "b"],
    Kind.PAIRS: {"a": 2},
}
VALUES = {
    name: arg.choices[-1] if arg.choices else SAMPLES.get(arg.kind, f"some-{name}")
    for name, arg in FIELD_ARGS.items()
}


async def fields(seat, id, **arguments):
    return (await seat.do("task show", id=id, **arguments)).fields


async def test_add_batch_and_edit_keep_every_field(seat):
    added = await add(seat, **VALUES)
    [batched] = (await seat.do("task batch", tasks=[VALUES])).tasks
    edited = await add(seat)
    for name, value in VALUES.items():
        await seat.do("task edit", id=edited, **{name: value})
    assert [await fields(seat, id) for id in (added, batched.id, edited)] == [VALUES] * 3

    await seat.do("task edit", id=edited, clear=CLEARABLE)
    assert (await fields(seat, edited)).keys() == VALUES.keys() - CLEARABLE


@pytest.mark.parametrize("format", FORMATS)
async def test_a_file_carries_every_field_out_and_in(seat, format):
    id = await add(seat, **VALUES)
    records = read_records(write_records((await seat.do("task export")).records, format), format)
    await seat.do("task import", records=[{"id": id, "title": "old"}], tenant="updated")
    for tenant in ("new", "updated"):
        await seat.do("task import", records=records, tenant=tenant, update=True)
        assert await fields(seat, id, tenant=tenant) == VALUES


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ({"title": "Fix it", "needs": "b,a", "priority": 2}, "row-b05ebc79ee36351c3ca6-1"),
        ({"title": "Paint", "budget": "5", "needs": "zz"}, "row-709e9b4dbd308dbc148b-1"),
        ({"title": "Mow", "project": "default"}, "row-f7a3d200d914401333c3-1"),
        ({"title": "Mow", "project": "lawn", "stage": "review"}, "row-27ecc7c97f1dca130f20-1"),
    ],
)
@pytest.mark.parametrize("earlier", [{}, {"project": "Default".lower()}])
async def test_a_record_with_no_id_keeps_the_name_that_earlier_releases_gave_it(
    seat, record, name, earlier
):
    shared_terms.cache_clear()
    await add(seat, **earlier)
    await seat.do("task import", records=[record])
    _, exported = (await seat.do("task export")).records
    assert exported["id"] == name


async def test_agents_that_come_and_go_leave_nothing_behind(seat):
    await join(seat, "stays", capabilities="other")
    for number in range(20):
        await add(seat, needs="python")
        await join(seat, name := f"a{number}", capabilities="python", projects="default")
        await report(seat, name)
        await seat.do("agent leave", agent(name))
    await join(seat, "last")
    fleet = await seat.look(lambda model: model[Allocator].pools["default"].fleet)
    assert (fleet.everyone, fleet.advertising, fleet.proven) == (0b11, {}, {})
    assert fleet.workloads.keys() <= fleet.agents.keys()
