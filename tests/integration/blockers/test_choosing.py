"""Which branch a command means, on a seat that has several."""

import pytest

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.errors import Invalid, NotFound
from onelane.bot.ownership import registry

IN_CWEB = Actor(account="@UADA", role=Role.MEMBER, address=Address("UADA", "CWEB"))
NOWHERE = Actor(account="token:ci", role=Role.MEMBER)


@pytest.fixture
async def choose(seat):
    specs = [
        registry.BranchSpec(f"acme/{it}", board=registry.BoardSpec(f"C{it.upper()}", ""))
        for it in ("api", "web")
    ]
    await seat.writer.decide(registry.register, specs)
    return lambda *given: seat.writer.decide(registry.choose, *given)


async def test_a_named_repository_comes_before_the_channel(choose):
    assert (await choose(IN_CWEB)).repository == "acme/web"
    assert (await choose(IN_CWEB, "acme/api")).repository == "acme/api"


async def test_a_command_that_fits_no_board_or_several_is_told_what_there_is(choose):
    with pytest.raises(Invalid, match="--repo: acme/api, acme/web"):
        await choose(NOWHERE)
    with pytest.raises(NotFound, match="watches: acme/api, acme/web"):
        await choose(NOWHERE, "acme/docs")
    with pytest.raises(NotFound, match="watches: none"):
        await choose(Actor(account="token:ci", role=Role.MEMBER, tenant="other"))
