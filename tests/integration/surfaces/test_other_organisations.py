import pytest

from onelane.sandbox.slack.model import SISTER_TEAM_ID


@pytest.fixture
async def olga(world):
    await world.start()
    world.slack.invite(world.board, olga := world.slack.add_person("olga", team_id="T0THER"))
    return olga


async def mention(world, person, words):
    asked = world.slack.say(person, world.board, f"{world.app().mention} {words}")
    await world.slack.until(lambda: world.slack.thread(asked))
    return world.slack.thread(asked)[-1].text


async def test_they_see_red_main_and_no_task(world, screen, olga):
    id = await screen.add("Rotate the payroll keys")
    assert "Main is green" in await mention(world, olga, "is main red?")
    for words in (
        f"allocate show {id}",
        f"allocate logs {id}",
        "what is ready",
        f"why is {id} stuck",
    ):
        assert "may only read about red main" in await mention(world, olga, words)


async def test_a_member_who_asks_in_front_of_them_is_answered_in_private(world, screen, olga):
    id = await screen.add("Rotate the payroll keys")
    assert "direct message" in await mention(world, world.ada, f"allocate show {id}")
    await screen.message_to(world.ada, "payroll")
    assert "Main is green" in await mention(world, world.ada, "redmain status")
    assert "payroll" not in await mention(world, world.ada, f"allocate answer {id} the salt")
    await world.hears(world.ada, "payroll keys is not waiting for an answer")


async def test_a_guest_sees_no_task_unless_named(world, screen):
    slack = world.slack
    gus, named = (slack.add_person(it, is_guest=True) for it in ("gus", "named"))
    await world.start(ONELANE_MEMBERS=f"{world.ada.user_id},{named.user_id}")
    id = await screen.add("Rotate the payroll keys")
    assert "as a guest" in (await world.command(gus, f"/allocate logs {id}")).text
    for words in ("what is ready", f"blocker for {id}?"):
        assert "payroll" not in await mention(world, gus, words)
    assert "payroll" not in (await screen.home(gus)).content
    assert "payroll" in (await screen.home(named)).content
    assert "you own" in (await world.command(gus, "/blocker report disk-full")).text.lower()

    with slack.faults.server_error("users.info"):
        assert "Try again" in (await world.command(world.bob, "/allocate list")).text
        assert "Main is green" in (await world.command(world.bob, "/redmain status")).text


async def test_on_a_grid_a_sister_workspace_is_inside_wherever_it_speaks(world, screen):
    slack = world.slack
    slack.join_a_grid()
    sue, olga = (slack.add_person(it, team_id=it) for it in (SISTER_TEAM_ID, "T0THER"))
    slack.invite(world.board, sue, olga)
    await world.start()
    await screen.add("Rotate the payroll keys")
    assert "direct message" in await mention(world, sue, "allocate list")
    assert "may only read" in await mention(world, olga, "allocate list")

    asked = slack.say(sue, world.board, f"{world.app().mention} hello")
    [offer] = await slack.until(lambda: slack.thread(asked))
    assert "Tasks:" in (await screen.press(sue, offer, "What's the status?")).texts[0]
    assert "may only read" in (await screen.press(olga, offer, "What's the status?")).texts[0]
