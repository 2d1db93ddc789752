import pytest

from onelane.bot.ownership import registry
from tests.support.red_main import Team


@pytest.fixture
async def team(seat):
    await seat.writer.decide(registry.register, [registry.BranchSpec()])
    return await Team(seat).start()
