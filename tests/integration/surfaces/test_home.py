import asyncio
import re

from onelane.handlers.slack import kit
from onelane.handlers.slack.home.digests import DailyDigests


def opener(view, key):
    buttons = (block["accessory"] for block in view.blocks if "accessory" in block)
    return next(b["value"] for b in buttons if kit.unpacked(b["value"]).arguments.get("id") == key)


async def test_home_shows_blockers_work_reasons_agents_and_alarms(world, screen):
    await world.start()
    await world.command(world.ada, "/allocate join --can python")
    mine = await screen.add("Mend the parser")
    ready = await screen.add("Write the docs")
    await screen.add("Train the model --needs gpu")
    await screen.add("An idea", world.bob)
    await world.command(world.bob, "/blocker report npm-down The registry gives 503")
    await world.command(world.bob, "/blocker release npm-down")
    home = await screen.home(world.ada, "blocker-unowned")

    for words in (
        "Main is green",
        "The registry gives 503",
        f"`{mine}` Mend the parser\nYours until",
        f"Up next (1)\n`{ready}` Write the docs",
        "Train the model\nNobody can run it: it needs gpu",
        "An idea\nIt is held: waiting for a member to approve it",
        f"{world.ada.mention}: working on 1 task · Mend the parser",
    ):
        assert words in home.content

    await world.slack.click(world.ada, home, "Done")
    await screen.shows(home, f"`{mine}` is done.")
    assert f"`{ready}` Write the docs\nYours until" in home.content


async def test_a_task_that_nobody_can_run_is_stuck_and_takes_no_place_under_ready(world, screen):
    await world.start()
    await world.command(world.ada, "/allocate join")
    await screen.add("Keep Ada busy")
    for _ in range(6):
        await screen.add("Train the model --needs gpu --priority 9")
    for priority in range(6):
        await screen.add(f"Chore {priority} --priority {priority}")
    home = await screen.home(world.bob, "Chore 5")

    stuck, ready = home.content.split("\nUp next (6)\n")
    assert "Train the model (and 5 like it)" in stuck
    assert "Train the model" not in ready
    assert re.findall(r"Chore (\d)", home.content) == ["5", "4", "3", "2", "1"]
    assert "Stuck (6)" in stuck
    assert "And 1 more." in ready


async def test_an_open_home_follows_changes_and_survives_a_rate_limit(world, screen):
    await world.start()
    with world.slack.faults.rate_limit("views.publish", times=1, retry_after=0):
        home = await screen.home(world.bob, "Nothing is stuck")
    await screen.add("Write the docs")
    await screen.shows(home, "Write the docs")


async def test_a_refused_click_in_home_explains_itself_in_a_modal(world, screen):
    await world.start()
    await world.command(world.ada, "/blocker report npm-down")
    home = await screen.home(world.bob, "npm-down")
    assert "Only the owner" in (await screen.open(world.bob, home, "Release")).content


async def test_a_member_reads_a_held_task_and_approves_it(world, screen):
    await world.start()
    key = await screen.add('An idea --body "Rename everything"', world.bob)
    home = await screen.home(world.ada, "An idea")
    task = await screen.open(world.ada, home, "Open", opener(home, key))
    assert "Rename everything" in task.content

    await world.slack.click(world.ada, task, "Approve")
    await screen.shows(home, "No agent has joined.\n")


async def test_a_person_who_is_given_work_can_finish_it_from_the_message(world, screen):
    await world.start()
    await world.command(world.ada, "/allocate join")
    key = await screen.add("Mend the parser")
    message = await screen.message_to(world.ada, "is yours")
    assert screen.labels(message) == ["Done", "Done, with a PR or notes", "Give back"]

    await screen.press(world.ada, message, "Done")
    # The click's answer and the message's own settling may come in either order.
    assert f"`{key}` is done." in message.content or "it was finished" in message.content
    assert screen.labels(message) == []


async def test_the_button_of_an_ended_lease_does_not_finish_the_next_one(world, screen):
    await world.start()
    await world.command(world.ada, "/allocate join")
    key = await screen.add("Mend the parser")
    first = await screen.message_to(world.ada, "is yours")
    drawn = first.blocks
    await world.command(world.ada, "/allocate leave")
    await screen.shows(first, "it left your hands")
    assert screen.labels(first) == []
    await world.command(world.ada, "/allocate join")
    await world.command(world.ada, f"/allocate retry {key}")
    await world.slack.until(lambda: len(world.told(world.ada, "is yours")) == 2)

    first.blocks = drawn  # as on a phone that has not yet heard of the edit
    await screen.press(world.ada, first, "Done")
    assert "out of date" in first.content
    second = await screen.message_to(world.ada, "is yours")
    await screen.press(world.ada, second, "Give back")
    assert "back in the queue" in second.content or "it was given back" in second.content


async def test_the_digest_takes_its_zone_from_slack_and_is_turned_off_from_home(world, screen):
    mei = world.slack.add_person("mei", tz="Asia/Tokyo")
    await world.start(ONELANE_MEMBERS=mei.user_id)
    home = await screen.home(mei, "comes at 9:00, Asia/Tokyo")
    await world.slack.click(mei, home, "Turn off the digest")
    await screen.shows(home, "Turn on the digest")


async def test_a_hub_that_stops_just_as_home_is_first_opened_does_stop(world):
    digests = DailyDigests((await world.start()).slack)
    digests._changed = changed = _Watched()
    step = asyncio.create_task(digests.step())
    await changed.is_awaited.wait()
    changed.set()
    await asyncio.sleep(0)
    was_running = step.cancel()
    await asyncio.wait([step])
    assert step.cancelled() == was_running


class _Watched(asyncio.Event):
    def __init__(self):
        super().__init__()
        self.is_awaited = asyncio.Event()

    async def wait(self):
        self.clear()
        self.is_awaited.set()
        return await super().wait()
