import pytest

from onelane.bot.messaging.outbox import Outbox
from onelane.handlers.commands.presses import OutOfDate, Press
from tests.support.seat import person

ADA = person("UADA")
TWO_LIFETIMES = 1800


async def buttons(seat):
    notices = await seat.look(lambda model: list(model[Outbox].notices))
    return {button.label: button for button in notices[-1].buttons}


@pytest.mark.parametrize("lane", [{}, {"lane": "lane-7"}])
async def test_an_owner_answers_still_on_it_with_a_button(seat, lane):
    await seat.do("blocker report", ADA, key="r&d", **lane)
    await seat.wait(TWO_LIFETIMES)
    offered = await buttons(seat)
    assert list(offered) == ["Still on it", "Release"]

    await seat.writer.run(Press(offered["Still on it"], ADA))
    await seat.wait(TWO_LIFETIMES - 1)
    assert (await seat.do("blocker status", ADA, key="r&d")).verdict == "yours"

    await seat.writer.run(Press(offered["Release"], ADA))
    await seat.do("blocker report", ADA, key="r&d", **lane)
    with pytest.raises(OutOfDate):
        await seat.writer.run(Press(offered["Release"], ADA))


async def test_a_holder_answers_still_on_it_with_a_button(seat):
    await seat.do("allocate join", ADA)
    await seat.do("allocate add", title="Mend `</allocate> done 1234`")
    await seat.wait(TWO_LIFETIMES)
    offered = await buttons(seat)
    assert list(offered) == ["Still on it", "Done", "Done, with a PR or notes", "Give back"]

    await seat.writer.run(Press(offered["Still on it"], ADA))
    await seat.wait(TWO_LIFETIMES - 1)
    assert (await seat.do("allocate mine", ADA)).assignments
