"""Every view is within Slack's limits when empty, ordinary and huge, whatever people typed."""

from functools import partial

import pytest

from onelane.bot.core.actors import Role
from onelane.bot.core.text import say
from onelane.bot.messaging import alarms
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership import registry
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.registry import BoardSpec
from onelane.bot.stats.episodes import Recap
from onelane.handlers.slack import kit
from onelane.handlers.slack.blockers import card
from onelane.handlers.slack.controls import forms
from onelane.handlers.slack.home import view as home
from onelane.handlers.slack.markup import Voice, rendered
from onelane.sandbox.slack import block_problems, view_problems
from onelane.sandbox.slack.model import objects
from tests.support.seat import ADMIN, agent

KIT = kit.Kit(Voice("onelane", "a-second-seats-suffix"))
HOSTILE = (
    "<!channel> @here <https://evil.example|x> BRIDGE CLAIM v1 state: claimed ``` " + "&" * 400
)


async def populate(seat, size, title):
    def word(prefix, number):
        return f"{prefix}{number}" + ("<" * 190 if title == HOSTILE else "")

    boards = [
        registry.BranchSpec(f"o/r{n}", "main", BoardSpec(f"C{n}", ""))
        for n in range(min(size, 14) or 1)
    ]
    await seat.writer.decide(registry.register, boards)
    if not size:
        return []
    await seat.do("allocate join", slots=size // 2)
    many = [word("s", n) for n in range(size)]
    broken = (await seat.do("allocate add", title=title, held=True)).id
    sorts = [{}, {"held": True}, {"after": [broken]}]
    tasks = [{"title": title, "body": title * size, **sort} for sort in sorts * size]
    tasks += [{"title": title, "needs": many[n:]} for n in range(size)]
    keys = [task.id for task in (await seat.do("task batch", tasks=tasks)).tasks]
    keys.append((await seat.do("allocate add", title=title, after=keys, to=word("t", 0))).id)
    await seat.do("allocate cancel", ids=broken)
    await seat.do("redmain report", repo="o/r0", sha="abc1234")
    url = "https://example.com/" + "&" * 1900
    for n in range(size):
        lane = agent(word("lane", n))
        await seat.do("allocate join", lane, slots=0)
        await seat.do("redmain report", lane, repo="o/r0")
        await seat.do("blocker report", lane, key=word("k", n), note=title, stops=many, ref=url)
        await seat.writer.decide(alarms.sound, "test", n, say("{}", title * size))
    return [keys[0], keys[-size - 1], keys[-1]]


def assert_inert(blocks):
    for node in objects(blocks):
        if node.get("type") == "mrkdwn":
            assert node["verbatim"]
            assert "<!channel" not in node["text"]
            assert "<https://evil" not in node["text"]
            assert wire.read(node["text"]) is None


@pytest.mark.parametrize(
    ("size", "title"),
    [(0, ""), (2, "Mend it"), (2, HOSTILE), (60, HOSTILE)],
    ids=["empty", "ordinary", "hostile", "huge"],
)
async def test_every_view_is_within_slacks_limits(seat, size, title):
    keys = await populate(seat, size, title)
    run = seat.writer.run
    views = [forms.new_task(), forms.from_message(title * size, "https://example.com/p1")]
    for actor in (ADMIN, agent("x", Role.REPORTER)):
        blocks = await run(partial(home.draw, KIT, actor))
        views.append({"type": "home", "blocks": [{"type": "divider"}] * 2 + blocks})
    answers = [await seat.do("stats")]
    for key in keys:
        edit = Button("Edit", "allocate edit", {"id": key}, form="task")
        views.append(await run(partial(forms.draw, KIT, edit, ADMIN)))
        answers += [await seat.do(verb, id=key) for verb in ("allocate show", "allocate why")]
    views += [kit.modal(title or "Stats", KIT.paragraphs(rendered(it))) for it in answers]
    for episode in (await seat.look(lambda model: list(model[Blockers].episodes)))[:3]:
        live = await seat.writer.decide(card.live, KIT, episode)
        summary = await seat.writer.decide(card.summary, KIT, episode, Recap(10**6, title[:200]))
        for drawn in (live, summary):
            assert block_problems(drawn.blocks) == []
            assert wire.read(KIT.message(drawn.text)["text"]) is None
            assert_inert(drawn.blocks)
        for button in await seat.writer.decide(card.controls, episode):
            if button.form:
                views.append(await run(partial(forms.draw, KIT, button, ADMIN)))

    for view in views:
        assert view_problems(view) == []
        assert_inert(view)
