import asyncio
import re

import pytest

from onelane.bot.messaging.buttons import Button
from onelane.bot.scheduling.state import Allocator
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.slack import acknowledging, kit
from onelane.handlers.slack.manifest import ADD_TASK
from tests.support.seat import agent


@pytest.fixture
async def task(world):
    hub = await world.start()

    def find(txn, key):
        state = txn.model[Allocator]
        found = next(task for task in state.tasks if task.key == key)
        return found, {state.tasks[id].key for id in state.graph.pending.get(found.id, ())}

    return lambda key: hub.writer.decide(find, key)


async def editing(world, screen, key):
    home = await screen.home(world.ada)
    press = Button("Edit", "allocate edit", {"id": key}, form="task")
    home.show({"type": "home", "blocks": kit.actions([press])})
    return await screen.open(world.ada, home, "Edit")


def added(view):
    return re.search(r"Added `(\w+)`", view.content)[1]


async def test_adding_a_task_with_a_searched_dependency(world, screen, task):
    parser = await screen.add("Mend the Parser")
    await screen.add("Write the docs")
    form = await screen.open(world.ada, await screen.home(world.ada), "Add a task")

    assert len(await world.slack.suggest(form, "after", "")) == 2
    for typed in ("parser mend", parser[:5]):
        assert [it["value"] for it in await world.slack.suggest(form, "after", typed)] == [parser]
    values = {"title": "Ship", "body": "a\nb", "after": [parser], "needs": "GPU", "priority": "5"}
    await world.slack.submit(form, values | {"to_person": world.bob.user_id})

    made, after = await task(added(form))
    assert (made.title, made.body, made.priority, after) == ("Ship", "a\nb", 5, {parser})
    assert (made.terms.demand.needs, made.terms.demand.target) == (
        ("gpu",),
        f"@{world.bob.user_id}",
    )


async def test_each_mistake_is_shown_on_its_field(world, screen, task):
    first = await screen.add("First")
    second = await screen.add(f"Second --after {first}")
    form = await editing(world, screen, first)

    reply = await world.slack.submit(form, {"title": " ", "priority": "high", "project": "a b"})
    assert reply.errors.keys() == {"title", "priority", "project"}
    assert reply.errors["priority"].startswith("This must be a whole number")
    assert "cycle" in (await world.slack.submit(form, {"after": [second]})).errors["after"]
    assert first not in [it["value"] for it in await world.slack.suggest(form, "after", "")]


async def test_an_edit_changes_only_what_was_changed_in_the_form(world, screen, task):
    old, new, other = [await screen.add(title) for title in ("Old", "New", "Other")]
    key = await screen.add(f"Ship --after {old} --needs gpu --to lane-7 --body {'x' * 4000}")
    form = await editing(world, screen, key)
    await world.command(world.admin, f"/allocate edit {key} --priority 9 --add-after {other}")
    await world.slack.submit(form, {"title": "Ship it", "after": [new], "needs": "", "to": None})

    made, after = await task(key)
    assert (made.title, made.priority, made.body) == ("Ship it", 9, "x" * 4000)
    assert (made.terms.demand.needs, made.terms.demand.target, after) == ((), None, {new, other})


async def test_a_message_becomes_a_task_that_links_back(world, screen, task):
    message = world.slack.say(world.bob, world.board, "Login is slow & odd\n" + "detail " * 900)
    await world.slack.shortcut(world.bob, world.app(), message, ADD_TASK)
    form = await world.slack.until(lambda: world.slack.modal(world.bob))
    await world.slack.submit(form)

    made, _ = await task(added(form))
    assert made.title == "Login is slow & odd"
    assert "cut short" in made.body
    assert made.body.endswith(f"/archives/{world.board.id}/p{message.ts.replace('.', '')}")
    assert made.hold, "somebody who is not a member may not add a runnable task"


async def test_a_form_that_is_sent_twice_adds_one_task(world, screen):
    hub = await world.start()
    form = await screen.open(world.ada, await screen.home(world.ada), "Add a task")
    await asyncio.gather(*(world.slack.submit(form, {"title": "Ship"}) for _ in range(2)))
    assert len(await hub.writer.decide(lambda txn: list(txn.model[Allocator].tasks))) == 1


async def test_a_form_that_cannot_open_is_explained(world, screen, task):
    home = await screen.home(world.ada)
    with world.slack.faults.error("views.open", "expired_trigger_id"):
        await world.slack.click(world.ada, home, "Add a task")
        await world.hears(world.ada, "Try again")


async def test_a_busy_hub_acknowledges_a_form_and_answers_later(world, screen, monkeypatch):
    hub = await world.start()
    form = await screen.open(world.ada, await screen.home(world.ada), "Add a task")
    monkeypatch.setattr(acknowledging, "_ACK_SECONDS", 0)
    free = asyncio.Event()
    busy = hub.writer.run(lambda txn: free.wait())
    await world.slack.submit(form, {"title": "Ship"})
    assert "Not done yet" in form.content

    free.set()
    await busy
    await world.hears(world.ada, "Added")


async def test_a_crash_is_answered_by_a_form_a_button_and_a_mention(world, screen, monkeypatch):
    async def crash(command, txn):
        raise RuntimeError("a fault of ours")

    await world.start()
    await world.command(world.ada, "/blocker report npm-down")
    card = await screen.card()
    form = await screen.open(world.ada, await screen.home(world.ada), "Add a task")
    monkeypatch.setattr(Command, "__call__", crash)

    assert not (await world.slack.submit(form, {"title": "Ship"})).errors, "no field is at fault"
    for answer in (
        form.content.partition(":warning: ")[2],
        (await screen.press(world.ada, card, "Release")).texts[0],
        await world.mention(world.ada, "blocker status"),
    ):
        assert answer.startswith("That failed inside the hub, and changed nothing.")


async def test_a_chain_is_added_and_its_question_answered_with_forms(world, screen):
    hub = await world.start()

    def do(verb, **arguments):
        return hub.writer.run(Command(BY_SPELLING[verb], agent("w"), arguments))

    form = await screen.open(world.ada, await screen.home(world.ada), "Add a task")
    await world.slack.submit(form, {"title": "Ship", "stages": "author, review"})
    await do("agent heartbeat")
    await do("task ask", id=added(form), notes="Which port?")
    home = await screen.home(world.ada)
    shown = await do("task show", id=added(form))
    press = Button("Answer", "allocate answer", {"id": shown.stages[0].id}, form="answer")
    home.show({"type": "home", "blocks": kit.actions([press])})

    form = await screen.open(world.ada, home, "Answer")
    assert "Which port?" in form.content
    await world.slack.submit(form, {"text": "8080"})

    [lease] = (await do("task mine")).assignments
    assert lease.history[-1].evidence.notes == "8080"
