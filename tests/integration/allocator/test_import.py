import pytest

from onelane.bot.core.errors import Invalid
from onelane.bot.scheduling import retention
from onelane.handlers.commands.tasks.backlog_files import FORMATS, read_records, write_records
from tests.support.work import add, codes, join, report, titles, words

BACKLOG = b"""ID,Title,Depends on,Priority,Owner
T-2,Ship,"T-1, T-3",,
T-1,Build,,5,sam
T-3,Document,T-1,,
"""


async def load(seat, content, format="csv", **options):
    return await seat.do("task import", records=read_records(content, format), **options)


async def test_a_files_own_ids_and_forward_references_work(seat):
    assert (await load(seat, BACKLOG)).kept_as_metadata == ["Owner"]
    assert (await seat.do("task show", id="T-1")).metadata == {"Owner": "sam"}
    await join(seat, "a", slots=3)
    for expected in ("Build", "Document", "Ship"):
        assert await titles(seat, "a") == [expected]
        await report(seat, "a")


@pytest.mark.parametrize("content", [BACKLOG, b"title\nsame\nsame\nother\n"])
async def test_importing_twice_adds_nothing_even_after_the_work_is_long_done(seat, content):
    assert (await load(seat, content)).added == 3
    await join(seat, "a")
    await report(seat, "a")
    await seat.wait(100 * 86400)
    await seat.writer.run(retention.prune)
    again = await load(seat, content)
    assert (again.added, again.unchanged) == (0, 3)


@pytest.mark.parametrize("typed", ["cafe\u0301", "\uff43\uff41\uff46\u00e9"])
async def test_a_word_is_the_same_however_its_letters_are_encoded(seat, typed):
    await load(seat, f"title,needs\nBrew,{typed}\n".encode())
    await join(seat, "a", capabilities="caf\u00e9")
    assert await titles(seat, "a") == ["Brew"]


async def test_whole_numbers_are_read_as_spreadsheets_write_them(seat):
    await load(seat, b'title,priority\nA,5.0\nB,"-1,200"\n')
    assert [task.priority for task in (await seat.do("task list")).tasks] == [5, -1200]


async def test_a_dry_run_changes_nothing_and_held_holds_everything(seat):
    assert (await load(seat, BACKLOG, dry_run=True)).added == 3
    assert (await seat.do("task list")).tasks == []
    await load(seat, BACKLOG, held=True)
    assert (await seat.do("task ready")).waiting == {"held": 3}


async def test_a_changed_record_is_reported_and_then_updated_or_added_apart(seat):
    await load(seat, BACKLOG)
    changed = BACKLOG.replace(b"Document,T-1", b"Explain,")
    assert "Skipped 1 record" in words(await load(seat, changed))
    assert (await seat.do("task show", id="t-3")).title == "Document"
    assert (await load(seat, changed, update=True)).updated == 1
    shown = await seat.do("task show", id="t-3")
    assert (shown.title, shown.after) == ("Explain", [])
    assert (await load(seat, BACKLOG, prefix="v2-")).added == 3
    assert [it.title for it in (await seat.do("task show", id="v2-t-2")).after] == [
        "Build",
        "Document",
    ]


async def test_an_abbreviation_is_resolved_or_becomes_a_finding_on_that_task_alone(seat):
    outside = await add(seat, "outside")
    records = [
        {"id": "3fa9c0de", "title": "one"},
        {"id": "3fa9beef", "title": "two"},
        {"id": "task-120", "title": "counted"},
        {"id": "unique", "title": "unique", "after": ["3fa9c", outside[:8]]},
        {"id": "ambiguous", "title": "ambiguous", "after": ["3fa9"]},
        {"id": "missing", "title": "missing", "after": ["task-12", "gone"]},
    ]
    imported = await seat.do("task import", records=records)
    assert imported.expanded == {"3fa9c": "3fa9c0de", outside[:8]: outside}
    assert [(it.id, it.unresolved) for it in imported.first_findings] == [
        ("ambiguous", ("3fa9",)),
        ("missing", ("task-12", "gone")),
    ]
    assert (await seat.do("task ready")).waiting == {"repair_finding": 2, "dependency_pending": 1}
    assert "`onelane allocate repair ambiguous --after ID`" in words(imported)
    await seat.do("task repair", id="ambiguous", after="3fa9beef")
    await seat.do("task repair", id="missing", drop=True)
    assert (await codes(seat, "ambiguous"))[0] == "dependency_pending"
    assert await codes(seat, "missing") == ["no_agents"]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b"id,title,priority\na,A,1\nb,B,high\n", "Line 3: PRIORITY must be a whole number"),
        (b"title,priority\nA,(1)\n", "Line 2: PRIORITY must be a whole number"),
        (b"title,priority\nA,1.000\n", "Line 2: PRIORITY must be a whole number"),
        (b"id,title\na,A\nb,\n", "Line 3: It has no title"),
        (b"id,title\na,A\nA,B\n", "Line 3: the id `a` is already used on line 2"),
        (b"id,title,after\na,A,b\nb,B,a\n", r"`a \(line 2\)` waits for `b \(line 3\)` waits for"),
        (b"id,title,after\na,A,a\n", r"`a \(line 2\)` cannot wait for itself"),
        (b"title,status\nA,maybe\n", "Line 2: STATE must be"),
        (b"title,after,deps\nA,b,c\n", "Two columns give its after"),
    ],
)
async def test_a_malformed_backlog_changes_nothing_and_names_the_line(seat, content, error):
    with pytest.raises(Invalid, match=error):
        await load(seat, content)
    assert (await seat.do("task export")).records == []


@pytest.mark.parametrize("format", FORMATS)
async def test_an_export_reads_back_here_and_elsewhere(seat, format):
    done = await add(seat, "=SUM(A1)", body=' -x\r\n\'@y, "é"\n', priority=-3)
    await seat.do("task done", id=done)
    await add(seat, "'=quoted", after=done, stages="author,integrate", to="@UBOB", held=True)
    await add(
        seat, needs="a,b", resources="gb=2", metadata={"k": [1]}, join="all_settled", attempts=7
    )
    await seat.do("task import", records=[{"id": 1, "title": "odd", "after": "gone"}])
    records = (await seat.do("task export")).records
    content = write_records(records, format)
    assert (await load(seat, content, format)).unchanged == 5
    await load(seat, content, format, tenant="elsewhere")
    assert (await seat.do("task export", tenant="elsewhere")).records == records


async def test_a_chain_far_deeper_than_the_stack_imports_and_explains(seat):
    depth = 5_000
    records = [{"id": f"t{n}", "title": "t", "after": f"t{n - 1}"} for n in range(depth, 0, -1)]
    await seat.do("task import", records=[*records, {"id": "t0", "title": "root", "held": "yes"}])
    assert await codes(seat, f"t{depth}") == ["dependency_pending", "held"]
    with pytest.raises(Invalid, match="cycle"):
        await seat.do("task edit", id="t0", after=f"t{depth}")


async def test_a_missing_issue_number_is_not_taken_for_the_start_of_a_hub_id(seat, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("secrets.token_hex", lambda size: "1234abcdef0123")
        await seat.do("task add", title="unrelated")

    imported = await seat.do("task import", records=[{"title": "t", "after": ["1234"]}])

    assert (imported.findings, imported.expanded) == (1, {})


async def test_a_prefix_is_ambiguous_even_if_one_of_its_meanings_ends_in_a_number(seat):
    records = [{"id": id, "title": id} for id in ("abcdef12", "abcd3e4f")]

    imported = await seat.do("task import", records=[*records, {"title": "t", "after": ["abcd"]}])

    assert (imported.findings, imported.expanded) == (1, {})
