"""`--at` and `--every`, from what people type to when things run."""

import random
import shlex
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from onelane.bot.core.errors import Invalid
from onelane.bot.schedules.recurrence import Recurrence
from onelane.handlers.cli.arguments import tidied
from onelane.handlers.cli.verbs import VerbCommand
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.parse import parse
from onelane.handlers.commands.schedules import timing

BERLIN = "Europe/Berlin"


def at(text, zone=BERLIN):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp()


NOW = at("2027-01-15 10:00")  # a Friday


def runs(now=NOW, many=3, form="%a %d %H:%M", **when):
    zone, start, recurrence = timing.read(timing.When(**when), BERLIN, now)
    times = [start] if start else [now := recurrence.after(now) for _ in range(many)]
    return ", ".join(datetime.fromtimestamp(it, ZoneInfo(zone)).strftime(form) for it in times)


STARTS = {
    "2027-01-16 09:00": "09:00|9:00|9am|9 AM|9.00|tomorrow 9:00|9 a.m. tomorrow|Tomorrow at 9am|"
    "saturday 9am|on Sat, 9am|23h|in 23 hours|22h60m|2027-01-16T09:00|2027-01-16 9am|"
    "2027-01-16 09:00:00|2027-01-16T08:00Z|2027-01-16t03:00-05:00|Jan 16 9am|"
    "16th January 2027 9:00",
    "2027-01-15 12:00": "noon|12pm|today 12:00|friday 12:00|2h|120 min|2 hours from now",
    "2027-01-16 00:00": "midnight|12am|2027-01-16",
    "2027-01-22 10:00": "friday 10am|1w|in a week",
}


def test_times_as_people_type_them():
    for meant, typed in STARTS.items():
        found = {it: runs(at=it, form="%F %H:%M") for it in typed.split("|")}
        assert found == dict.fromkeys(found, meant)
    for when in (
        {"at": "9am Asia/Tokyo"},
        {"at": "9am", "zone": "tokyo"},
        {"at": "0:00 utc", "zone": "Europe/Paris"},
    ):
        assert timing.read(timing.When(**when), BERLIN, NOW).start == at("2027-01-16 01:00")


@pytest.mark.parametrize(
    ("every", "start", "expected"),
    [
        ("90", None, "Fri 15 10:01, Fri 15 10:03, Fri 15 10:04"),
        ("2h", "11:30", "Fri 15 11:30, Fri 15 13:30, Fri 15 15:30"),
        ("hour", None, "Fri 15 11:00, Fri 15 12:00, Fri 15 13:00"),
        ("day", "9am", "Sat 16 09:00, Sun 17 09:00, Mon 18 09:00"),
        ("@daily", None, "Sat 16 00:00, Sun 17 00:00, Mon 18 00:00"),
        ("@daily", "9am", "Sat 16 09:00, Sun 17 09:00, Mon 18 09:00"),
        ("@weekly", None, "Sun 17 00:00, Sun 24 00:00, Sun 31 00:00"),
        ("weekday at 9am", None, "Mon 18 09:00, Tue 19 09:00, Wed 20 09:00"),
        ("Mondays and Thursdays", "17:30", "Mon 18 17:30, Thu 21 17:30, Mon 25 17:30"),
        ("0 9 * * 1", None, "Mon 18 09:00, Mon 25 09:00, Mon 01 09:00"),
        ("0 9 * * 0", None, "Sun 17 09:00, Sun 24 09:00, Sun 31 09:00"),
        ("0 9 * * 6-7", None, "Sat 16 09:00, Sun 17 09:00, Sat 23 09:00"),
        ("0 9 * * */3", None, "Sat 16 09:00, Sun 17 09:00, Wed 20 09:00"),
        ("0 9 ? JAN FRI-SUN", None, "Sat 16 09:00, Sun 17 09:00, Fri 22 09:00"),
        ("0 9 20 * 1", None, "Mon 18 09:00, Wed 20 09:00, Mon 25 09:00"),
        ("0 9 */2 * 1", None, "Mon 25 09:00, Mon 01 09:00, Mon 15 09:00"),
        ("0 9 * * *", "jan 20 9am", "Wed 20 09:00, Thu 21 09:00, Fri 22 09:00"),
        ("0 0 29 2 *", None, "Tue 29 00:00, Sun 29 00:00, Fri 29 00:00"),
        ("CRON_TZ=Asia/Tokyo 0 19 * * *", None, "Fri 15 19:00, Sat 16 19:00, Sun 17 19:00"),
    ],
)
def test_what_a_schedule_means(every, start, expected):
    assert runs(every=every, at=start) == expected


def test_daylight_saving_neither_loses_a_run_nor_repeats_one():
    spring, autumn, form = at("2027-03-27 01:00"), at("2027-10-30 01:00"), "%d %H:%M%z"
    for when in ({"every": "30 2 * * *"}, {"every": "1d", "at": "2:30"}):
        assert runs(spring, 3, form, **when) == "27 02:30+0100, 28 03:30+0200, 29 02:30+0200"
        assert runs(autumn, 3, form, **when) == "30 02:30+0200, 31 02:30+0200, 01 02:30+0100"
    for when in ({"every": "30 * * * *"}, {"every": "1h", "at": "1:30"}):
        assert runs(spring + 86400, 2, form, **when) == "28 01:30+0100, 28 03:30+0200"
        assert runs(autumn + 86400, 3, form, **when).endswith("02:30+0200, 31 02:30+0100")


def test_hourly_lines_agree_with_reading_the_clock_each_minute():
    dice = random.Random(4)
    for zone, change in (
        ("America/New_York", "2027-11-07 06:00"),
        ("America/New_York", "2027-03-14 07:00"),
        ("Australia/Lord_Howe", "2027-04-03 15:00"),
        ("Asia/Kolkata", "2027-04-03 15:00"),
    ):
        for _ in range(25):
            minutes = dice.sample(range(60), dice.randint(1, 4))
            line = f"{','.join(map(str, minutes))} * * * *"
            now = datetime.fromtimestamp(at(change, "UTC") + 60 * dice.randint(-240, 120), UTC)
            later = (now + timedelta(minutes=n) for n in range(1, 200))
            expected = next(it for it in later if it.astimezone(ZoneInfo(zone)).minute in minutes)
            assert Recurrence(zone, 0, cron=line).after(now.timestamp()) == expected.timestamp()


REFUSED = {
    "at": {
        "9": "time of day or a wait",
        "today 9am": "in the past: it is now Fri 2027-01-15 10:00 Europe/Berlin",
        "jan 14 9am": "in the past",
        "2020-01-01T00:00Z": "in the past",
        "tomorrow": "needs a time of day",
        "1/2/2028 9am": "either number could be the month",
        "next monday 9am": "either week",
        "friday midnight": "start of that day or its end",
        "2027-03-28 02:30": "the clocks skip it",
        "2027-10-31 02:30": "comes twice",
        "25:00": "no time of day",
        "13pm": "no time of day",
        "feb 30 9am": "no date",
        "9am est": "no time zone",
        "9am pst": "no time zone",
        "9999-12-31T23:59": "year 9999",
        "999999999w": "over 100 years",
        "soon": "must be a time",
    },
    "every": {
        "0s": "at least a second",
        "0 9 * *": "five fields",
        "0 0 9 * * *": "five fields",
        "60 9 * * *": "minute is from 0 to 59",
        "0 9 * * 8": "weekday is from 0 to 7",
        "*/0 * * * *": "minute",
        "*/90 * * * *": "minute",
        "0 9 30 2 *": "never run",
        "monday": "needs a time of day",
        "@reboot": "must be a length of time",
        "month": "must be a length of time",
    },
}


def test_what_is_ambiguous_or_past_is_refused_with_its_cause():
    for option, cases in REFUSED.items():
        for typed, cause in cases.items():
            with pytest.raises(Invalid, match=cause):
                runs(**{option: typed})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Tidy up --every 0 9 * * 1-5", {"every": "0 9 * * 1-5"}),
        ("--every * * * * mon Tidy up", {"every": "* * * * mon"}),
        ("--every '*/5 * * * *' Tidy up", {"every": "*/5 * * * *"}),
        ("--at tomorrow at 9 am Tidy up", {"at": "tomorrow at 9 am"}),
        ("Tidy up --every @daily --at 9am UTC", {"every": "@daily", "at": "9am UTC"}),
    ],
)
def test_unquoted_values_in_slack_and_in_a_shell(line, expected, tmp_path, monkeypatch):
    assert parse(f"allocate add {line}")[1] == {"title": "Tidy up", **expected}

    monkeypatch.chdir(tmp_path)
    for name in (names := ["a b.py", "README", "src"]):
        (tmp_path / name).touch()
    words = [it for word in shlex.split(line) for it in (names if word == "*" else [word])]
    command = VerbCommand(BY_SPELLING["task add"])
    options = [f"--{name}={value}" for name, value in expected.items()]
    assert tidied(command.args, command.params, words) == [*options, "--", "Tidy", "up"]


def test_a_word_that_could_be_the_titles_is_asked_about():
    with pytest.raises(Invalid, match="Where does “Monday” belong"):
        parse("allocate add --at 9am Monday standup notes")
