import asyncio
from itertools import count

import pytest

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import Forbidden, Invalid, NotFound, Refusal, TooLarge
from tests.support.seat import ADMIN, agent, person
from tests.support.work import add, codes, held, join, report, state, titles, words


@pytest.fixture
def alike_ids(monkeypatch):
    numbers = count(1)
    monkeypatch.setattr("secrets.token_hex", lambda size: f"abc{next(numbers)}".ljust(14, "0"))


async def test_an_abbreviated_dependency_is_stored_whole_and_honoured(seat):
    first = await add(seat, "first")
    second = await add(seat, "second", after=f"`{first[:5].upper()}`")
    assert [task.id for task in (await seat.do("task show", id=second)).after] == [first]
    await join(seat, "a", slots=2)
    assert await titles(seat, "a") == ["first"]
    await report(seat, "a")
    assert await titles(seat, "a") == ["second"]


async def test_an_ambiguous_prefix_lists_finished_and_uncommitted_candidates(seat, alike_ids):
    await seat.do("task done", id=await add(seat, "finished"))
    _, refused = await asyncio.gather(
        add(seat, "same batch"), add(seat, after="abc"), return_exceptions=True
    )
    assert isinstance(refused, Invalid)
    assert "`abc10000000000` finished; `abc20000000000` same batch" in str(refused)


async def test_a_missing_dependency_is_refused_and_adds_nothing(seat):
    with pytest.raises(NotFound, match="ffff"):
        await add(seat, after="ffff")
    assert (await seat.do("task list")).tasks == []


async def test_a_cycle_is_refused_with_its_path(seat):
    a = await add(seat)
    b = await add(seat, after=a)
    c = await add(seat, after=b)
    with pytest.raises(Invalid, match=f"`{a}` waits for `{c}` waits for `{b}` waits for `{a}`"):
        await seat.do("task edit", id=a, after=c)
    with pytest.raises(Invalid, match="cannot wait for itself"):
        await seat.do("task edit", id=a, add_after=a)


async def test_a_cycle_through_a_cancelled_task_is_refused_since_retry_would_close_it(seat):
    a = await add(seat)
    b = await add(seat, after=a)
    await seat.do("task cancel", ids=b)
    with pytest.raises(Invalid, match="cycle"):
        await seat.do("task edit", id=a, after=b)


async def test_a_cycle_is_refused_when_both_of_its_edges_come_in_one_transaction(seat):
    a, b = await add(seat), await add(seat)
    edits = seat.do("task edit", id=a, after=b), seat.do("task edit", id=b, after=a)
    _, second = await asyncio.gather(*edits, return_exceptions=True)
    assert isinstance(second, Invalid)


async def test_a_failed_prerequisite_parks_its_dependents_until_it_is_retried(seat):
    await join(seat, "a", slots=3)
    root = await add(seat, "root", attempts=1)
    middle = await add(seat, "middle", after=root)
    leaf = await add(seat, "leaf", after=middle)
    await add(seat, "cleanup", after=root, join="all_settled")
    await report(seat, "a", "fail")
    assert await titles(seat, "a") == ["cleanup"]
    assert await codes(seat, middle) == ["dependency_failed", "finished"]
    assert f"`onelane allocate retry {root}`" in words(await seat.do("task why", id=leaf))

    await seat.do("task retry", ids=root)
    assert await codes(seat, leaf) == ["dependency_pending", "leased"]
    await report(seat, "a", lease=(await held(seat, "a"))[-1])
    assert await titles(seat, "a") == ["cleanup", "middle"]


@pytest.mark.parametrize(
    ("link", "roots"),
    [
        ({}, ["t9"]),
        ({"needs": "gpu"}, ["t5"]),
        ({"project": "unregistered"}, ["t5"]),
        ({"hold": "for legal"}, ["t5"]),
        ({"after": ["t6", "aside"]}, ["aside", "t9"]),
    ],
)
async def test_why_passes_over_no_cause_in_the_middle_of_a_chain(seat, link, roots):
    await join(seat, "a", slots=0)
    records = [
        {"id": f"t{n}", "title": f"t{n}", "after": [f"t{n + 1}"][: 9 - n]} for n in range(10)
    ]
    records[5] |= link
    await seat.do("task import", records=[*records, {"id": "aside", "title": "aside"}])
    _, *causes = (await seat.do("task why", id="t0")).reasons
    named = [(await seat.do("task show", id=it.task_id)).title for it in causes]
    assert [it for it in named if it != "t9" or "t9" in roots] == roots


async def test_a_retried_task_waits_again_for_what_it_waited_for(seat):
    first = await add(seat, held=True)
    second = await add(seat, after=first)
    await seat.do("task cancel", ids=second)
    await seat.do("task retry", ids=second)
    assert await codes(seat, second) == ["dependency_pending", "held"]


async def test_edits_change_text_needs_and_edges(seat):
    await join(seat, "a")
    blocker = await add(seat, held=True)
    id = await add(seat, "old", after=blocker, needs="gpu", to="b")
    changes = {"title": "new", "body": "line 1\nline 2", "metadata": "ticket=7"}
    await seat.do("task edit", id=id, drop_after=blocker, clear="needs,to", **changes)
    [lease] = await held(seat, "a")
    assert (lease.title, lease.body, lease.metadata) == ("new", "line 1\nline 2", {"ticket": "7"})
    with pytest.raises(Refusal, match="is running"):
        await seat.do("task edit", id=id, exclusive="db")


async def test_hold_cancel_and_retry_work_by_filter(seat):
    for title in ("fix a", "fix b", "docs"):
        await add(seat, title, needs="py")
    assert (await seat.do("task hold", matching="FIX", dry_run=True)).count == 2
    assert (await seat.do("task list", held=True)).tasks == []
    await seat.do("task hold", matching="FIX", reason="freeze")
    assert (await seat.do("task ready")).waiting == {"held": 2}
    assert (await seat.do("task cancel", needs="py")).count == 3
    assert (await seat.do("task retry", all=True)).count == 0
    assert (await seat.do("task retry", state="cancelled")).count == 3
    assert (await seat.do("task resume", all=True)).count == 2
    assert (await seat.do("task ready")).total == 3
    with pytest.raises(Invalid, match="Say which tasks"):
        await seat.do("task cancel")


async def test_a_non_members_task_is_held_until_a_member_approves_it(seat):
    guest = person("UGUEST", Role.REPORTER)
    await join(seat, "a")
    id = await add(seat, actor=guest, stages="author,review")
    for verb, arguments in [("task resume", {"ids": id}), ("task edit", {"id": id, "body": "x"})]:
        with pytest.raises(Forbidden):
            await seat.do(verb, guest, **arguments)
    with pytest.raises(Forbidden):
        await seat.do("allocate join", guest)
    await seat.do("task resume", all=True)
    assert await held(seat, "a") == []
    assert (await seat.do("task approve", person("UBOB"), ids=id)).count == 2
    assert len(await held(seat, "a")) == 1


async def test_a_chain_is_complete_only_when_its_last_stage_is(seat):
    await join(seat, "a")
    await join(seat, "b")
    id = await add(seat, stages="all")
    worked = []
    while await state(seat, id) != "done":
        assert (await seat.do("allocate throughput")).completed == 0
        name = "a" if await held(seat, "a") else "b"
        [lease] = await held(seat, name)
        worked.append(lease.stage)
        branches = [attempt.evidence.branch for attempt in lease.history if attempt.evidence]
        assert branches == ([] if lease.stage == "author" else ["feature"])
        await report(seat, name, branch="feature" if lease.stage == "author" else None)
    assert worked == ["author", "review", "integrate", "test", "publish", "finalize"]
    assert (await seat.do("allocate throughput")).completed == 1


async def test_authoring_runs_in_parallel_and_integration_does_not(seat):
    await join(seat, "a", slots=4)
    for _ in range(2):
        await add(seat, stages="author,integrate")
    authors = await held(seat, "a")
    assert len(authors) == 2
    for lease in authors:
        await report(seat, "a", lease=lease)
    assert [lease.stage for lease in await held(seat, "a")] == ["integrate"]


async def test_a_package_adds_only_priority_and_edges(seat):
    await add(seat, "older")
    ids = [await add(seat, title) for title in ("one", "two")]
    await seat.do("task package", ids=ids[::-1], priority=5, in_order=True)
    await join(seat, "a")
    order = []
    for _ in range(3):
        order += await titles(seat, "a")
        await report(seat, "a")
    assert order == ["two", "one", "older"]


async def test_a_batch_is_added_whole_or_not_at_all(seat):
    with pytest.raises(Invalid, match="Task 2: --priority must be"):
        await seat.do("task batch", tasks=[{"title": "a"}, {"title": "b", "priority": "high"}])
    with pytest.raises(TooLarge):
        await seat.do("task batch", tasks=[{"title": "a"}] * 10_001)
    added = await seat.do("task batch", tasks=[{"title": "a", "after": []}, {"title": "b"}])
    assert [it.id for it in (await seat.do("task list")).tasks] == [it.id for it in added.tasks]


@pytest.mark.parametrize(
    "metadata", [{"a": "\ud800"}, {"a": "x" * 70_000}, '{"a":' * 40 + "1" + "}" * 40]
)
async def test_metadata_that_cannot_be_stored_is_refused(seat, metadata):
    with pytest.raises(Invalid, match="metadata"):
        await add(seat, metadata=metadata)


async def test_another_tenants_work_can_be_neither_seen_nor_leased(seat):
    outsider = agent("x", tenant="acme")
    id = await add(seat)
    await join(seat, "x", outsider)
    assert await codes(seat, id) == ["no_agents"]
    assert (await seat.do("task ready", outsider)).total == 0
    with pytest.raises(NotFound):
        await seat.do("task show", outsider, id=id)
    with pytest.raises(Forbidden):
        await seat.do("task show", outsider, id=id, tenant="default")
    await seat.do("task add", ADMIN, title="theirs", tenant="acme")
    assert [it.title for it in (await seat.do("task mine", outsider)).assignments] == ["theirs"]


@pytest.mark.parametrize("verb", ["task list", "task ready"])
async def test_lists_page_without_gaps_or_repeats(seat, verb):
    tasks = [{"title": str(n), "needs": [f"c{n % 3}"]} for n in range(2_100)]
    await seat.do("task batch", tasks=tasks)
    seen, cursor = [], 0
    while cursor is not None:
        page = await seat.do(verb, limit=700, cursor=cursor)
        seen, cursor = seen + [task.title for task in page.tasks], page.cursor
    assert seen == [task["title"] for task in tasks]
