"""The verbs as people type them in Slack, and the mends as the hub words them."""

import re

import pytest

from onelane.bot.core.text import for_slack
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse
from tests.support.seat import person
from tests.support.work import add, codes, join, report, words

BOB = person("UBOB")


async def type_in(seat, line):
    verb, arguments = parse(line.removeprefix("/"))
    return await seat.writer.run(Command(verb, BOB, arguments))


def commands_in(text):
    return re.findall(r"`([^`]+)`", for_slack(text, {"allocate": "/allocate"}))


async def test_a_person_adds_takes_and_finishes_work(seat):
    added = await type_in(seat, "/allocate add Fix the login --needs Python --priority 2")
    first = commands_in(added.describe())[0]
    second = (await type_in(seat, f"/allocate add Ship it —after `{first[:8]}`")).id
    await type_in(seat, "/allocate join --can python,go --slots 2")
    assert "Fix the login" in words(await type_in(seat, "/allocate mine"))
    assert "@UBOB has been working on it" in words(await type_in(seat, f"/allocate why {second}"))
    await type_in(seat, f"/allocate done {first}.")
    assert (await type_in(seat, "/allocate")).leased == 1
    assert (await type_in(seat, f"/allocate fail {second}")).attempts_left == 2
    assert (await type_in(seat, "/allocate leave")).returned == 0


@pytest.mark.parametrize("fault", ["held", "unregistered", "paused", "unable", "backoff", "failed"])
async def test_the_command_that_why_gives_mends_it(seat, fault):
    await join(seat, "a")
    if fault == "paused":
        await seat.do("project pause", name="default")
    given = {"held": {"held": True}, "unregistered": {"project": "web"}, "unable": {"needs": "gpu"}}
    root = await add(seat, **given.get(fault, {}))
    if fault in ("backoff", "failed"):
        await report(seat, "a", "fail", final=fault == "failed")
    why = await seat.do("task why", id=await add(seat, after=root))
    await type_in(seat, commands_in(why.reasons[-1].mend)[0])
    assert await codes(seat, root) == ["leased"]
