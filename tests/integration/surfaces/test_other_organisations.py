import pytest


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
