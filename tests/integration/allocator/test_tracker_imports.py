import json

import pytest

from onelane.bot.core.errors import Invalid
from onelane.bot.tasks import portions
from onelane.handlers.cli.backlog import read_backlog
from tests.support.backlogs import bead, beads, issue, saved
from tests.support.work import codes, join, report, state, titles, words


@pytest.fixture
def load(seat, tmp_path):
    async def load(name, content, **options):
        text = content if isinstance(content, str) else json.dumps(content)
        arguments = json.loads(json.dumps(read_backlog(saved(tmp_path / name, text))))
        return await seat.do("task import", **arguments, **options)

    return load


def counts(imported):
    return imported.added, imported.updated, imported.unchanged


def task_master(*titles):
    return {"master": {"tasks": [{"id": n, "title": it} for n, it in enumerate(titles, start=1)]}}


async def test_work_goes_through_its_pipeline_in_order_and_is_counted_by_the_piece(seat, load):
    await seat.do("project add", name="web", stages="author,review")
    backlog = beads(
        bead("low", priority=4),
        bead("top", priority=0),
        bead("taken", status="in_progress"),
        bead("then", ("blocks", "taken")),
        bead("old", status="closed"),
        bead("epic", issue_type="epic"),
    )
    assert words(await load("a.jsonl", backlog, project="web")).splitlines() == [
        "Recognised beads: 6 items, with ids here such as `low`.",
        "Imported: 5 added, 0 updated, 0 unchanged.",
        "Of those added: 3 will run (1 only after held or cancelled work), 1 held, "
        "1 done already, 0 cancelled.",
        "  1 held: it is “in_progress” in beads",
        "`onelane allocate list --held` shows them; `onelane allocate resume ID` lets one run.",
        "Left out, as not work to run: 1 epic.",
    ]
    assert await state(seat, "author/low") == "open"
    await join(seat, "a")
    assert await titles(seat, "a") == ["top"]
    assert counts(await load("b.jsonl", backlog)) == (0, 0, 5)


@pytest.mark.parametrize("stages", ["none", "author,review"])
@pytest.mark.parametrize("turn", [1, portions.TASKS_PER_TURN])
async def test_a_new_export_closes_holds_and_releases_as_its_tracker_has(
    seat, load, stages, turn, monkeypatch
):
    monkeypatch.setattr(portions, "TASKS_PER_TURN", turn)
    await seat.do("project add", name="web", stages=stages)
    waits = bead("waits", ("blocks", "shut"), ("blocks", "gone"))
    monday = [bead("shut"), bead("gone"), bead("taken"), bead("freed", status="blocked"), waits]
    await load("a.jsonl", beads(*monday), project="web")
    tuesday = (
        *(waits, bead("freed"), bead("taken", assignee="ada")),
        *(bead("gone", status="tombstone"), bead("shut", status="closed")),
    )
    assert counts(await load("b.jsonl", beads(*tuesday))) == (0, 5, 0)
    assert [await state(seat, it) for it in ("shut", "gone")] == ["done", "cancelled"]
    await join(seat, "a", slots=5)
    assert await titles(seat, "a") == ["freed", "waits"]


async def test_what_people_did_here_outlasts_an_export_that_says_nothing_new(seat, load):
    await load("a.jsonl", beads(bead("a", status="blocked"), bead("b", status="blocked")))
    await seat.do("task resume", ids="a")
    await seat.do("task edit", id="a", title="Mine", needs="gpu")
    await seat.do("task hold", ids="b", reason="not yet")
    await load("a.jsonl", beads(bead("a", status="blocked"), bead("b")))
    assert (await seat.do("task show", id="a")).title == "Mine"
    await load("a.jsonl", beads(bead("a", status="blocked", title="Theirs"), bead("b")))
    [a, b] = (await seat.do("task export")).records
    assert (a["title"], a["needs"], a.get("hold"), b["hold"]) == (
        "Theirs",
        ["gpu"],
        None,
        "not yet",
    )


async def test_running_work_is_left_alone_and_finished_work_stays_finished(seat, load):
    await seat.do("project add", name="web", stages="author,review")
    await load("a.json", [issue(7)], project="web")
    await join(seat, "a")
    edited = await load("a.json", [issue(7, title="Other", state="closed")])
    assert (counts(edited), edited.first_running) == ((0, 0, 0), ["acme/shop#7"])
    assert (await seat.do("task show", id="acme/shop#7")).title == "Issue 7"
    await seat.do("task done", id="acme/shop#7")
    stale = await load("a.json", [issue(7, title="Other")])
    assert (counts(stale), stale.recognised.finished_here) == ((0, 0, 1), 1)
    assert await state(seat, "acme/shop#7") == "done"


async def test_work_that_is_closed_elsewhere_when_half_done_here_waits_for_a_person(seat, load):
    await seat.do("project add", name="web", stages="author,review:senior")
    await load("a.json", [issue(7)], project="web")
    await join(seat, "a")
    await report(seat, "a")
    await load("a.json", [issue(7, state="closed")])
    assert "held" in await codes(seat, "acme/shop#7")


async def test_an_older_export_does_not_take_work_out_of_somebodys_hands(seat, load):
    await load("a.json", [issue(7, assignee="ada", updated_at="2030-01-02T00:00:00Z")])
    older = await load("a.json", [issue(7, updated_at="2030-01-01T00:00:00Z")])
    assert (older.recognised.stale, "held" in await codes(seat, "acme/shop#7")) == (1, True)


async def test_backlogs_that_share_ids_are_told_apart_by_their_items(load):
    def jira(*titles):
        rows = (f"{it},SCRUM-{n},To Do,{it}day\n" for n, it in enumerate(titles, start=1))
        return "Summary,Issue key,Status,Created\n" + "".join(rows)

    def unnamed(*numbers, **fields):
        return [issue(it, None, **fields) for it in numbers]

    for name, content, expected in [
        ("a/tasks.json", task_master("Set up", "Store", "Sell"), (3, 0, 0)),
        ("b/tasks.json", task_master("Set up", "Plant", "Water"), (3, 0, 0)),
        ("renamed.json", task_master("Set up", "Store", "Sell more", "Ship"), (1, 1, 2)),
        ("a/tasks.json", task_master("A", "new", "plan"), (3, 0, 0)),
        ("one.csv", jira("Mon"), (1, 0, 0)),
        ("two.csv", jira("Tues"), (1, 0, 0)),
        ("both.csv", jira("Tues", "Wednes"), (1, 0, 1)),
        ("mon.json", unnamed(1, 2), (2, 0, 0)),
        ("tue.json", unnamed(3), (1, 0, 0)),
        ("all.json", unnamed(3, 2, 1), (0, 0, 3)),
        ("other.json", unnamed(1, 2, title="Another's"), (2, 0, 0)),
        ("named.json", [issue(1), issue(2), issue(4)], (1, 2, 0)),
        ("fork.json", [issue(4, "else/shop")], (1, 0, 0)),
        ("a.md", "- [ ] Write tests\n- [ ] Store\n- [ ] Sell", (3, 0, 0)),
        ("b.md", "- [ ] Write tests\n- [ ] Plant\n- [ ] Water", (3, 0, 0)),
        ("c.md", "- [ ] Sell\n- [ ] Ship\n- [x] Store\n- [ ] Write tests", (1, 1, 2)),
    ]:
        assert (name, counts(await load(name, content))) == (name, expected)


async def test_issues_with_no_address_are_taken_for_their_projects(seat, load):
    await seat.do("project add", name="web", repository="Acme/Shop")
    assert (
        await load("a.json", [issue(7, None)], project="web")
    ).recognised.example == "acme/shop#7"


async def test_a_missing_dependency_holds_its_task_until_a_later_export_brings_it(seat, load):
    waits = bead("waits", ("blocks", "shop-ab"))
    assert (await load("a.jsonl", beads(waits, bead("shop-abc")))).recognised.held == 1
    await load("a.jsonl", beads(waits, bead("shop-ab", status="closed")))
    assert await codes(seat, "waits") == ["no_agents"]


async def test_a_bad_export_adds_nothing(seat, load):
    with pytest.raises(Invalid, match=r"`a \(line 1\)` waits for `b \(line 2\)`"):
        await load("a.jsonl", beads(bead("a", ("blocks", "b")), bead("b", ("blocks", "a"))))
    with pytest.raises(Invalid, match="Line 2: It has no title"):
        await load("a.jsonl", beads(bead("a"), bead("b", title="")))
    assert (await seat.do("task export")).records == []
