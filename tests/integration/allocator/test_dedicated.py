"""Agents that work only on some projects."""

from tests.support.work import add, codes, join, titles


async def test_each_is_given_only_its_own_projects_tasks(seat):
    for name in ("web", "api", "docs"):
        await seat.do("project add", name=name)
    for title in ("web 1", "default 1", "api 1", "web 2", "web 3"):
        await add(seat, title, project=title.split()[0])
    orphan = await add(seat, "docs 1", project="docs")
    await join(seat, "a", slots=2, only_projects="web")
    await join(seat, "b", slots=9, only_projects="api,default")
    assert await titles(seat, "a") == ["web 1", "web 2"]
    assert await titles(seat, "b") == ["api 1", "default 1"]
    assert await codes(seat, orphan) == ["no_capable_agent"]
    await join(seat, "anyone", slots=9)
    assert await titles(seat, "anyone") == ["docs 1", "web 3"]


async def test_one_round_gives_no_task_twice(seat):
    await seat.do("project add", name="web")
    await join(seat, "anyone", slots=9)
    await join(seat, "a", only_projects="web")
    await join(seat, "b", only_projects="web,default")
    await seat.do("task batch", tasks=[{"title": f"{n}", "project": "web"} for n in range(4)])
    given = [await titles(seat, name) for name in ("a", "b", "anyone")]
    assert given == [["0"], ["1"], ["2", "3"]]


async def test_a_new_run_that_does_not_ask_for_the_limit_has_none(seat):
    await join(seat, "a", generation="1", only_projects="web")
    await add(seat)
    assert await titles(seat, "a") == []
    await join(seat, "a", generation="2")
    assert await titles(seat, "a") == ["task"]


async def test_many_tasks_can_be_given_a_project_to_fall_back_on(seat):
    for name in ("web", "api"):
        await seat.do("project add", name=name)
    tasks = [{"title": "usual"}, {"title": "own", "project": "api"}]
    await seat.do("task batch", tasks=tasks, project="web")
    await seat.do("task import", records=tasks, project="web")
    await join(seat, "a", slots=9, only_projects="web")
    assert await titles(seat, "a") == ["usual", "usual"]


async def test_a_wait_for_an_exclusive_resource_is_one_collision(seat):
    await join(seat, "anyone", slots=9)
    await join(seat, "a", slots=9, only_projects="default")
    await seat.do("task batch", tasks=[{"title": it, "exclusive": "db"} for it in "12"])
    assert (await titles(seat, "a"), await titles(seat, "anyone")) == (["1"], [])
    assert len((await seat.do("allocate collisions")).collisions) == 1
