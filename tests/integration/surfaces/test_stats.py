import pytest

from onelane.bot.core.errors import NotFound
from onelane.bot.core.text import plain
from onelane.bot.stats.charts import bar, sparkline
from onelane.handlers.commands.base.results import as_json
from tests.support.seat import agent, person
from tests.support.world import SHA

ADA = person("UADA")


async def test_times_are_medians_and_p90s_of_the_window(seat):
    await seat.do("blocker report", key="long-ago")
    await seat.do("blocker clear", key="long-ago")
    await seat.wait(8 * 86400)
    for seconds in range(10, 101, 10):
        await seat.do("blocker report", ADA, key="npm-down")
        await seat.do("blocker report", agent("late"), key="npm-down")
        await seat.wait(seconds)
        await seat.do("blocker clear", ADA, key="npm-down")
    await seat.do("blocker report", key="still-open")
    stats = await seat.do("blocker stats")

    found = stats.blockers
    assert (found.episodes, found.still_open, found.turned_away) == (11, 1, 10)
    assert (found.to_clear.median, found.to_clear.p90) == (55, 90)
    assert "Time to clear: median 55 s, p90 90 s ▂▃▄▄▅▆▆▇██" in stats.describe()
    assert (await seat.do("blocker stats", since="9d")).blockers.episodes == 12
    assert (await seat.do("redmain stats")).red_main.episodes == 0
    assert (await seat.do("stats", tenant="other")).blockers.episodes == 0


async def test_throughput_waits_and_reasons(seat):
    first = await seat.do("allocate add", title="First")
    await seat.wait(30)
    await seat.do("allocate join", ADA)
    await seat.do("allocate done", ADA, id=first.id)
    stuck = [await seat.do("allocate add", title="Train", needs="gpu") for _ in range(2)]
    await seat.do("allocate add", title="Ship", after=stuck[0].id)
    await seat.wait(500)
    stats = await seat.do("allocate stats", since="1h")

    assert stats.work.ready_to_lease_median == 30
    assert stats.work.completions == [0] * 12 + [1, 0]
    assert as_json(stats)["work"]["waiting"] == {"no_capable_agent": 2, "dependency_pending": 1}
    assert "1.0 per hour" in stats.describe()
    assert "█████░░░░░ 1 waiting for other tasks" in stats.describe()


async def test_an_empty_hub_has_stats(seat):
    assert "Wait for an agent: none yet" in (await seat.do("stats")).describe()


async def test_red_main_stats_in_slack_leave_out_a_dismissed_report(world):
    await world.start()
    await world.command(world.ada, "/redmain report")
    await world.command(world.ada, "/redmain dismiss")
    await world.own(world.ada)
    await world.command(world.bob, f"/redmain report {SHA}")
    await world.command(world.ada, "/redmain green")

    text = (await world.command(world.bob, "/redmain stats")).text
    assert "2 episodes, 1 dismissed" in text
    assert "Reports turned away: 1" in text
    assert "Time to green: median" in text
    assert "▁" not in text, "one sample makes no chart"
    assert "Tasks: 0 completed" in await world.mention(world.bob, "stats")


async def test_the_timeline_is_markdown_in_which_peoples_words_stay_words(seat):
    note = "a|b <img src=x> [x](y) @team/all"
    await seat.do("blocker report", ADA, key="npm-down", note=note, ref="https://e.com/a|b>c")
    await seat.wait(180)
    await seat.do("blocker clear", ADA, key="npm-down")
    await seat.do("blocker report", key="npm-down")
    exported = await seat.do("blocker timeline", key="npm-down", back=1)

    document = exported.markdown
    assert plain(exported.describe()) == document
    assert "- **Ended:** cleared after 3 min" in document
    escaped = r"a\|b \<img src=x\> \[x\](y) `@team/all` <https://e.com/a%7Cb%3Ec>"
    assert f"| 2027-01-15 08:00:00 | 0 s | reported | `@UADA` | {escaped} |" in document
    assert (await seat.do("blocker timeline", key="npm-down", episode=exported.episode)) == exported
    with pytest.raises(NotFound):
        await seat.do("blocker timeline", key="npm-down", back=2)


def test_charts_never_draw_something_as_nothing():
    assert sparkline([0, 1, 1000]) == "▁▂█"
    assert sparkline([0, 0]) == "▁▁"
    assert bar(1, 1000) == "█░░░░░░░░░"
