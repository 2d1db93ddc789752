import asyncio
import re

import pytest

from onelane.bot.core.errors import Forbidden, Invalid
from tests.support.seat import agent
from tests.support.work import add, codes, held, join, report, titles, words


@pytest.mark.parametrize(
    ("asked", "lacking", "offered", "code"),
    [
        ({"needs": "py,go"}, {"capabilities": "py"}, {"capabilities": "Go,py,c"}, "capability"),
        ({"platform": "linux"}, {"platform": "darwin"}, {"platform": "linux"}, "platform"),
        ({"arch": "arm64"}, {}, {"arch": "arm64"}, "arch"),
        ({"hardware": "gpu"}, {"capabilities": "gpu"}, {"hardware": "gpu"}, "hardware"),
        ({"resources": "cpus=4"}, {"resources": "cpus=3"}, {"resources": "cpus=4"}, "resources"),
        ({"to": "fit"}, {}, {}, "target"),
    ],
)
async def test_a_hard_constraint_excludes_and_is_named(seat, asked, lacking, offered, code):
    await join(seat, "unfit", **lacking)
    id = await add(seat, **asked)
    assert await codes(seat, id) == ["no_capable_agent"]
    assert re.search(rf"\(1 agent .*{code}", words(await seat.do("task why", id=id)))
    await join(seat, "fit", **offered)
    assert (await titles(seat, "unfit"), await titles(seat, "fit")) == ([], ["task"])


async def test_trust_and_confinement_come_from_the_hub_and_not_from_the_agent(seat):
    await add(seat, "secret", trust=2)
    await add(seat, "risky", confinement="vm")
    with pytest.raises(Invalid):
        await join(seat, "a", trust=2)
    await join(seat, "a", slots=2)
    with pytest.raises(Forbidden):
        await seat.do("agent trust", agent("a"), agent="a", trust=2)
    await join(seat, "b", agent("b", confinement="vm"), slots=2)
    assert (await titles(seat, "a"), await titles(seat, "b")) == ([], ["risky"])

    await seat.do("agent trust", agent="a", trust=2)
    await join(seat, "a")
    assert await titles(seat, "a") == ["secret"]
    await seat.do("agent trust", agent="a", trust=1)
    assert await titles(seat, "a") == []


async def test_resource_amounts_are_shared_by_an_agents_slots(seat):
    ids = [
        await add(seat, title, resources={"gb": gb})
        for title, gb in zip("abc", (6, 6, 4), strict=True)
    ]
    await join(seat, "w", slots=5, resources="gb=10")
    assert await titles(seat, "w") == ["a", "c"]
    assert await codes(seat, ids[1]) == ["all_busy"]
    await report(seat, "w")
    assert await titles(seat, "w") == ["b", "c"]


async def test_a_project_must_be_registered_and_active(seat):
    await join(seat, "a", slots=2)
    id = await add(seat, project="web")
    assert await codes(seat, id) == ["project_unregistered"]
    assert (await seat.do("allocate rounds")).rounds[0].waiting == {"project_unregistered": 1}
    await seat.do("allocate project add", name="web")
    assert await codes(seat, id) == ["leased"]
    await seat.do("project pause", name="default")
    other = await add(seat)
    assert await codes(seat, other) == ["project_paused"]
    await seat.do("project resume", name="default")
    assert await codes(seat, other) == ["leased"]


async def test_a_silent_or_unhealthy_agent_is_given_nothing(seat):
    await join(seat, "a")
    await seat.wait(91)
    id = await add(seat)
    assert await codes(seat, id) == ["agents_offline"]
    await join(seat, "a", healthy=False)
    assert await codes(seat, id) == ["agents_offline"]
    await join(seat, "a")
    assert await codes(seat, id) == ["leased"]


async def test_an_exclusive_resource_has_one_holder_and_the_wait_is_kept(seat):
    await join(seat, "a", slots=3)
    first, second = [await add(seat, title, exclusive="staging") for title in ("one", "two")]
    await add(seat, "unrelated")
    assert await titles(seat, "a") == ["one", "unrelated"]
    assert await codes(seat, second) == ["resource_busy"]
    await seat.wait(40)
    await report(seat, "a")
    assert await titles(seat, "a") == ["two", "unrelated"]
    [it] = (await seat.do("allocate collisions")).collisions
    assert (it.resource, it.holder, it.waiter) == ("staging", first, second)
    assert (await seat.do("allocate throughput")).collision_seconds == 40


async def test_tasks_go_by_priority_and_then_age(seat):
    for title, priority in [("low", -1), ("old", 0), ("high", 9), ("new", 0)]:
        await add(seat, title, priority=priority)
    await join(seat, "a", slots=3)
    assert [lease.title for lease in await held(seat, "a")] == ["high", "old", "new"]


@pytest.mark.parametrize(
    ("asked", "hint"),
    [
        ({}, {"projects": "web"}),
        ({}, {"repositories": "o/web"}),
        ({"strength": 5}, {"strength": 7}),
    ],
)
async def test_an_affinity_breaks_a_tie_in_load_and_excludes_nobody(seat, asked, hint):
    await seat.do("project add", name="web", repository="O/Web")
    await join(seat, "plain", slots=2, projects="other", strength=1)
    await join(seat, "keen", slots=2, **hint)
    await add(seat, "first", project="web", **asked)
    await add(seat, "second", project="web", **asked)
    assert (await titles(seat, "keen"), await titles(seat, "plain")) == (["first"], ["second"])


async def test_prior_success_on_the_project_breaks_a_tie(seat):
    await join(seat, "a")
    await join(seat, "b")
    await add(seat, to="b")
    await report(seat, "b")
    await add(seat, "next")
    assert await titles(seat, "b") == ["next"]


async def test_a_project_is_spread_over_equally_loaded_agents(seat):
    await seat.do("project add", name="web")
    for name, project in [("a", "web"), ("b", "default")]:
        await join(seat, name, slots=2)
        await add(seat, project, project=project, to=name)
    await add(seat, "more web", project="web")
    assert await titles(seat, "b") == ["default", "more web"]


async def test_a_review_goes_to_someone_other_than_the_author_if_there_is_anyone(seat):
    await join(seat, "author")
    await add(seat, stages="author,review")
    await report(seat, "author")
    assert [lease.stage for lease in await held(seat, "author")] == ["review"]
    await report(seat, "author")

    await join(seat, "newcomer")
    await add(seat, stages="author,review", to="author")
    await report(seat, "author")
    assert [lease.stage for lease in await held(seat, "newcomer")] == ["review"]


async def test_a_generalist_is_not_spent_on_work_that_a_specialist_could_take(seat):
    await join(seat, "generalist", capabilities="py,gpu")
    await join(seat, "specialist", capabilities="py")
    await asyncio.gather(add(seat, "py", needs="py", priority=1), add(seat, "gpu", needs="gpu"))
    assert (await titles(seat, "generalist"), await titles(seat, "specialist")) == (["gpu"], ["py"])


async def test_ten_thousand_misfits_do_not_starve_one_task_that_fits(seat):
    await seat.do("task batch", tasks=[{"title": "misfit", "needs": "gpu", "priority": 9}] * 10_000)
    await add(seat, "fit")
    await join(seat, "a")
    [latest] = (await seat.do("allocate rounds", limit=1)).rounds
    assert (latest.ready, latest.assigned, await titles(seat, "a")) == (10_001, 1, ["fit"])
    assert [(it.tasks, it.agents) for it in latest.unmatched] == [(10_000, {"capability": 1})]
