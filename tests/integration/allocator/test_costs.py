from datetime import date
from zoneinfo import ZoneInfo

import pytest

from onelane.bot.core.errors import Invalid
from onelane.bot.scheduling import retention
from onelane.bot.stats import costs
from onelane.handlers.commands.base.results import as_json
from onelane.handlers.hub import metrics
from tests.support.seat import START, Seat, agent, person
from tests.support.work import add, codes, held, join, report, words

ANN = person("UANN")
DAY = 86_400


def used(dollars=None, output=10):
    return {"input_tokens": 1_000, "output_tokens": output, "dollars": dollars}


async def log(seat, name, lease, **said):
    return await seat.do("lease log", agent(name), lease_id=lease.lease_id, **said)


async def finish(seat, name, lease, outcome, **said):
    result = {"lease_id": lease.lease_id, "fence": lease.fence, "outcome": outcome, **said}
    return await seat.do("agent fetch", agent(name), results=[result])


async def test_every_run_is_counted_once_however_it_ends(seat):
    await join(seat, "w")
    id = await add(seat, stages="author,review")
    [lost] = await held(seat, "w")
    for dollars in (1, 1, 0.5):
        await report(seat, "w", "renew", usage=used(dollars))
    await seat.wait(1_000)
    await seat.wait(5)
    await join(seat, "w")
    await finish(seat, "w", lost, "completed", usage=used(1.25, output=30))
    await report(seat, "w", usage=used(2), pr=7)
    await report(seat, "w", usage=used())

    shown = await seat.do("task show", id=id)
    assert [it.cost.price for it in shown.usage.runs] == ["$1.25", "$2.00", "unknown"]
    assert "Pull request: #7" in words(shown)
    whole = "$3.25 and 1 run of unknown cost (tokens: 3,000 in, 50 out)"
    for result in (shown, await seat.do("stats"), await seat.do("agent show", agent="w")):
        assert whole in as_json(result)["message"]
    records = (await seat.do("task export")).records
    assert [it["spent_dollars"] for it in records] == [3.25, "unknown"]
    await seat.do("task import", records=records, tenant="copy")
    assert (await seat.do("task show", id=id, tenant="copy")).metadata is None
    samples = {s.name: s.value for it in await seat.writer.run(metrics.of_seat) for s in it.samples}
    assert (samples["onelane_cost_dollars_total"], samples["onelane_unpriced_runs"]) == (3.25, 1)


async def test_days_go_by_the_readers_zone_and_outlive_their_tasks(seat):
    await join(seat, "w")
    await seat.wait(10 * 3_600 + 29 * 60)  # 23:59 in India
    await join(seat, "w")
    await add(seat)
    await report(seat, "w", "renew", usage=used())
    assert "$0" not in words(await seat.do("stats")) + words(await seat.do("agent list"))
    await seat.wait(60)
    await report(seat, "w", usage=used(3))
    await seat.wait(400 * DAY)
    while await seat.writer.run(retention.prune):
        pass
    assert (await seat.do("task export")).records == []

    restarted, india = Seat(seat.store, seat.clock, seat.writer.policy), ZoneInfo("Asia/Kolkata")
    days = await restarted.writer.run(lambda t: costs.by_day(t, "default", START, t.now, india))
    assert {day: (it.input_tokens, it.dollars, it.unpriced_runs) for day, it in days.items()} == {
        date(2027, 1, 15): (1_000, None, 0),
        date(2027, 1, 16): (0, 3, 0),
    }
    await restarted.writer.close()


async def test_bad_figures_are_refused_and_change_nothing(seat):
    await join(seat, "w")
    await add(seat)
    bad = [{"usage": {"dollars": it}} for it in (-1, float("nan"), True, "lots", "(5)", "1,50")]
    bad += [{"usage": {"tokens": 5}}, {"conversation": {"agent": "claude", "session": "--yolo"}}]
    for said in bad:
        with pytest.raises(Invalid):
            await report(seat, "w", **said)
    assert len(await held(seat, "w")) == 1
    with pytest.raises(Invalid, match="dollars"):
        await add(seat, budget=0)
    assert (
        await seat.do("task show", id=await add(seat, budget="$1,000.5"))
    ).usage.budget == 1000.5


@pytest.mark.parametrize("way", ["resume", "edit", "project"])
async def test_a_chains_budget_stops_its_run_and_asks_once(seat, way):
    await seat.do("project add", name="web", task_budget=5)
    await join(seat, "w", stages=[])
    id = await add(seat, actor=ANN, project="web", stages="author,review")
    await report(seat, "w", usage=used(3), commit="a" * 40)
    [review] = await held(seat, "w")
    assert review.dollars_left == 2
    assert (await log(seat, "w", review, usage=used(1))).stop is None
    assert (await report(seat, "w", "renew", usage=used(2.5))).stop == "budget"
    await finish(seat, "w", review, "over_budget", commit="b" * 40)
    assert await held(seat, "w") == []
    [told] = await seat.told("UANN")
    for text in (told, words(await seat.do("task why", id=id))):
        assert "it has spent $5.50, and its budget is $5.00" in text
        assert f"resume {id}" in text

    if way == "resume":
        await seat.do("task resume", ids=id)
    elif way == "edit":
        await seat.do("task edit", id=id, budget=5.25)
        assert await held(seat, "w") == []
        await seat.do("task edit", id=id, budget=10.5)
    else:
        await seat.do("project edit", name="web", task_budget=10.5)
    [review] = await held(seat, "w")
    assert (review.attempt, review.commit, review.dollars_left) == (1, "b" * 40, 5)
    await report(seat, "w", "changes", notes="again", usage=used(1))
    assert [it.dollars_left for it in await held(seat, "w")] == [4]


async def test_a_spent_budget_holds_the_next_stage_but_never_a_landing(seat):
    await join(seat, "w", stages=[])
    reviewed = await add(seat, budget=1, stages="author,review")
    await add(seat, "lands", budget=1, stages="author,integrate")
    await report(seat, "w", usage=used(2))
    await seat.wait(0)
    await report(seat, "w", usage=used(2))
    assert await codes(seat, reviewed) == ["held"]
    assert [(it.stage, it.dollars_left) for it in await held(seat, "w")] == [("integrate", None)]


async def test_a_run_cannot_give_a_follow_up_more_than_its_project_allows(seat):
    await seat.do("project add", name="web", task_budget=5)
    await join(seat, "w")
    await add(seat, project="web")
    run = agent("w", lease=(await held(seat, "w"))[0].lease_id)
    ids = [await add(seat, actor=run, project="web", budget=it) for it in (5, 6)]
    assert [(await seat.do("task show", id=id)).hold_kind for id in ids] == [None, "approval"]


async def test_a_worker_that_will_not_stop_loses_its_lease(seat):
    await join(seat, "w")
    id = await add(seat, budget=1)
    for _ in range(60):
        if await held(seat, "w"):
            await report(seat, "w", "renew", usage=used(2))
            await seat.wait(30)
    shown = await seat.do("task show", id=id)
    assert (shown.hold_kind, shown.attempts) == ("budget", 0)


async def test_runs_that_give_their_cost_only_at_the_end_keep_to_a_days_budget(seat):
    await seat.do("project add", ANN, name="web", daily_budget=50)
    await join(seat, "w", slots=12)
    ids = [await add(seat, project="web") for _ in range(30)]
    assert len(await held(seat, "w")) == 12
    spent = 0
    while leases := await held(seat, "w"):
        assert spent + sum(it.dollars_left for it in leases) < 50 + 12 * 0.05
        spent += (dollars := leases[0].dollars_left + 0.05)
        await finish(seat, "w", leases[0], "over_budget", usage=used(dollars))
    assert 50 <= spent <= 50 + 12 * 0.05
    [told] = await seat.told("UANN")
    assert "project resume web" in told
    assert "project resume web" in words(await seat.do("task decisions", ANN))
    assert await codes(seat, ids[0]) == ["daily_budget"]

    await seat.do("project resume", name="web")
    first, second, *_ = await held(seat, "w")
    assert (await log(seat, "w", first, usage=used(first.dollars_left))).stop is None
    assert (await log(seat, "w", first, usage=used(50))).stop == "budget"
    assert (await log(seat, "w", second, activity="Reading")).stop == "budget"
    for lease in await held(seat, "w"):
        await finish(seat, "w", lease, "over_budget")
    assert (await held(seat, "w"), len(await seat.told("UANN"))) == ([], 2)
    await seat.wait(DAY)
    await join(seat, "w")
    assert [it.attempt for it in await held(seat, "w")] == [1] * 12


async def test_a_limited_worker_rests_while_a_busy_one_does_the_work(seat):
    await join(seat, "healthy")
    await join(seat, "limited", slots=3)
    ids = [await add(seat) for _ in range(12)]
    for lease in await held(seat, "limited"):
        await finish(seat, "limited", lease, "resting", rest_seconds=3_600, notes="Limit reached")
    assert "limited | resting" in words(await seat.do("agent list"))
    assert "limited is resting until" in words(await seat.do("task why", id=ids[-1]))
    for _ in ids:
        await seat.wait(20)
        await join(seat, "healthy")
        await join(seat, "limited")
        assert await held(seat, "limited") == []
        assert (await report(seat, "healthy")).attempts_left == 3
    [told] = await seat.told("UADMIN")
    assert "usage limit (“Limit reached”)" in told
    await seat.wait(3_600)
    assert (await join(seat, "limited")).status == "free"


async def test_rests_back_off_and_are_told_once_until_a_run_succeeds(seat):
    await join(seat, "w")
    id, _ = await add(seat), await add(seat)
    for seconds in (60, 120, 240, 480, 960, 1_800, 1_800):
        await report(seat, "w", "resting", rest_cause="credentials")
        assert (await seat.do("agent show", agent="w")).rests_until == seat.clock.now + seconds
        assert "Sign its agent in again" in words(await seat.do("task why", id=id))
        await seat.wait(seconds)
        await join(seat, "w")
    assert sum("credentials" in it for it in await seat.told("UADMIN")) == 1
    await report(seat, "w")
    await report(seat, "w", "resting", rest_cause="credentials")
    assert sum("credentials" in it for it in await seat.told("UADMIN")) == 2
    await seat.do("agent resume", agent="w")
    assert len(await held(seat, "w")) == 1


@pytest.mark.parametrize("is_free", [True, False])
async def test_work_goes_back_to_its_conversation_if_that_worker_is_free(seat, is_free):
    await join(seat, "other", slots=0)
    await join(seat, "w")
    id = await add(seat, budget=1)
    session = {"agent": "claude", "session": "Ab-1"}
    await report(seat, "w", "over-budget", conversation=session, usage=used(1))
    if not is_free:
        await add(seat, to="w")
    await join(seat, "other", slots=1)
    await seat.do("task resume", ids=id)
    [again] = await held(seat, "w" if is_free else "other")
    assert (again.task_id, again.conversation.session, again.conversation.worker) == (
        id,
        "Ab-1",
        "w",
    )


async def test_activity_is_one_clean_line_while_the_run_lasts(seat):
    await join(seat, "w")
    id = await add(seat)
    [lease] = await held(seat, "w")
    line = f"\x1b[1m$ curl <!channel>\n {'x' * 170} ghp_{'a1B2' * 9}"
    await log(seat, "w", lease, activity=line, pr=9)
    shown = await seat.do("task show", id=id)
    assert (shown.usage.activity.line[-9:], shown.usage.pr) == (" [secret]", 9)
    assert "$ curl &lt;!channel&gt; x" in shown.describe()
    assert f"`{id}` $ curl <!channel> x" in words(await seat.do("agent list"))
    await report(seat, "w")
    assert "curl" not in words(await seat.do("task show", id=id))
