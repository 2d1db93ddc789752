from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from onelane.bot.core.actors import Role
from onelane.bot.core.text import plain, say
from onelane.bot.messaging import alarms
from onelane.bot.stats import readers
from onelane.handlers.slack.home import digests, view
from onelane.handlers.slack.kit import Kit
from onelane.handlers.slack.markup import Voice, rendered
from tests.support.seat import ADMIN, person
from tests.support.work import add, join, report, words

BERLIN = ZoneInfo("Europe/Berlin")


async def home(seat, actor=ADMIN):
    blocks = await seat.writer.run(partial(view.draw, Kit(Voice("onelane", "")), actor))
    texts = (it.get("text") or it["elements"][0] for it in blocks if it["type"] != "actions")
    return "\n".join(it["text"] for it in texts)


async def finish(seat, title, verb="complete", **said):
    await join(seat, "a")
    id = await add(seat, title)
    await report(seat, "a", verb, **said)
    return id


async def pass_an_hour(*seats):
    """As each replica's loop would."""
    seats[0].clock.now += 3600
    for seat in seats:
        for reader in await seat.writer.decide(digests.with_stale_zones):
            await seat.writer.decide(readers.note_zone, reader, "Europe/Berlin")
        await seat.writer.run(partial(digests.send, person="@UADMIN"))


async def sent(seat):
    return [it for it in await seat.told("UADMIN") if "daily digest" in it]


async def test_finished_work_shows_in_home_list_and_show(seat):
    await seat.do("task import", records=[{"id": "old", "title": "Long ago", "state": "done"}])
    for number in range(6):
        done = await finish(seat, f"Chore {number}", notes="word " * 100 + "the end")
    await finish(seat, "Doomed", "fail", notes="Traceback\nboom", final=True)
    await finish(seat, "Unsure", "ask", notes="Which database?")
    await add(seat, "Busy")

    shown = await home(seat)
    headings = ["Needs you (2)", "Running (1)", "Landed or done today (6)", "Stuck (1)"]
    assert [it for it in shown.split("\n") if it in headings] == headings
    assert shown.startswith("Needs you")
    assert "Which database?" in shown.partition("Running")[0]
    assert "Today: 6 done, 1 failed." in shown
    assert "Long ago" not in shown
    assert "Nothing needs you" in await home(seat, person("UBOB"))

    assert "Doomed · failed: boom" in words(await seat.do("task list"))
    assert "the end" in words(await seat.do("task show", id=done))
    rest = await seat.do("task finished", state="done", cursor=5)
    assert [it.title for it in rest.tasks] == ["Chore 0"]
    assert "1 running, 0 ready to start, 1 stuck" in words(await seat.do("status"))
    assert "onelane task export FILE" in rendered(await seat.do("task export"))


async def test_the_fullest_home_is_within_slacks_hundred_blocks(seat):
    for _ in range(6):
        await finish(seat, "Done")
        await finish(seat, "Unsure", "ask", notes="Why?")
    await seat.do("agent join", slots=6, can="mine")
    for number in range(6):
        await seat.do("task cancel", ids=(gone := await add(seat, needs="never")))
        await add(seat, after=gone)
        for needs in ("mine", "mine", f"rare-{number}"):
            await add(seat, needs=needs)
        await seat.writer.decide(alarms.sound, "trouble", number, say("Look"))
    for number in range(9):
        await seat.do("blocker report", key=f"down-{number}")
    for number in range(60):
        await join(seat, f"{number}-" + "x" * 40)
    blocks = await seat.writer.run(partial(view.draw, Kit(Voice("onelane", "")), ADMIN))
    stamp_banner_and_branches = 2 + 6
    assert 70 < len(blocks) <= 100 - stamp_banner_and_branches


async def test_today_starts_at_the_readers_midnight(seat):
    seat.clock.now = datetime(2027, 3, 1, 23, 30, tzinfo=BERLIN).timestamp()
    await seat.do("digest", zone="berlin")
    await finish(seat, "Late")
    await seat.wait(3600)
    assert "Late" not in await home(seat)
    assert "Late" in await home(seat, person("UBOB"))


async def test_an_alarm_shows_only_to_its_tenants_members_and_to_admins(seat):
    await seat.writer.decide(alarms.sound, "theirs", 1, say("Acme is down"), "acme")
    await seat.writer.decide(alarms.sound, "hubs", 1, say("Disk is full"))
    for actor, expected in (
        (ADMIN, [True, True]),
        (person("UADA"), [False, True]),
        (person("UBOB", Role.REPORTER), [False, False]),
    ):
        shown = await home(seat, actor)
        assert [it in shown for it in ("Acme is down", "Disk is full")] == expected
    assert (await seat.do("alarms", person("UADA"))).total == 1


@pytest.mark.parametrize("eve", [(2027, 3, 27), (2027, 10, 30)], ids=["spring", "autumn"])
async def test_one_digest_a_day_at_nine_across_daylight_saving_and_two_hubs(open_seat, eve):
    seat, twin = await open_seat(), await open_seat()
    seat.clock.now = datetime(*eve, 7, tzinfo=BERLIN).timestamp()
    await finish(seat, "Unsure", "ask", notes="Which database?")
    times = []
    for _ in range(29):
        await pass_an_hour(seat, twin)
        if len(await sent(seat)) > len(times):
            times.append(datetime.fromtimestamp(seat.clock.now, BERLIN))
    assert [(it.day, it.hour) for it in times] == [(eve[2], 9), (eve[2] + 1, 9)]
    assert len(await sent(seat)) == 2


async def test_a_digest_says_what_is_new_and_is_skipped_when_empty_or_off(seat):
    seat.clock.now = datetime(2027, 3, 1, 7, tzinfo=BERLIN).timestamp()
    await finish(seat, "Mend the parser", usage={"output_tokens": 5, "dollars": 1.5})
    await pass_an_hour(seat)
    await pass_an_hour(seat)
    [digest] = await sent(seat)
    assert "Mend the parser · done" in digest
    assert "Cost: $1.50" in digest

    seat.clock.now += 86400
    await pass_an_hour(seat)
    await finish(seat, "More")
    assert "is off" in plain((await seat.do("digest", switch="off")).describe())
    seat.clock.now += 86400
    await pass_an_hour(seat)
    await seat.do("digest", switch="on")
    await pass_an_hour(seat)
    assert await sent(seat) == [digest]


@pytest.mark.parametrize("own_is_first", [True, False])
async def test_resuming_a_group_leaves_a_hold_that_has_its_own_reason(seat, own_is_first):
    legal, _ = [await add(seat, f"Billing {it}") for it in "ab"]
    holds = [{"ids": legal, "reason": "for legal"}, {"matching": "billing"}]
    for hold in holds if own_is_first else reversed(holds):
        await seat.do("task hold", **hold)
    for resumed in (1, 0):
        answer = await seat.do("task resume", matching="billing")
        assert (answer.count, f"`{legal}` (for legal)" in words(answer)) == (resumed, True)
    assert (await seat.do("task resume", reason="legal")).count == 1
