"""Replicas whose settings differ about Slack."""

from functools import partial

import pytest

from onelane.bot.core.errors import Refusal
from onelane.bot.ownership.registry import BoardSpec, BranchSpec
from onelane.bot.seat import succession
from onelane.handlers.hub.leadership import Leadership

pytestmark = pytest.mark.postgres

NO_BOARD, A_BOARD = BranchSpec(), BranchSpec(board=BoardSpec("C1", ""))


async def join(seat, spec):
    leadership = Leadership(seat.writer, has_slack=spec.board is not None)
    await seat.writer.run(partial(succession.join, name=leadership.name, specs=[spec]))
    return leadership


async def test_slack_is_added_only_once_the_hubs_without_it_are_gone(open_seat):
    old, new = await open_seat(), await open_seat()
    frozen = await join(old, NO_BOARD)
    with pytest.raises(Refusal, match="A hub with no Slack is running"):
        await join(new, A_BOARD)
    await new.wait(60)
    await join(new, A_BOARD)
    with pytest.raises(Refusal, match="Slack was added"):
        await frozen.pulse()
    with pytest.raises(Refusal, match="onelane slack detach"):
        await join(old, NO_BOARD)


async def test_slack_is_detached_only_once_the_hubs_with_it_are_gone(open_seat):
    hub, admin = await open_seat(), await open_seat()
    frozen, detach = await join(hub, A_BOARD), partial(succession.detach_slack, force=True)
    with pytest.raises(Refusal, match="A hub is running"):
        await admin.writer.run(detach)
    await admin.wait(60)
    assert await admin.writer.run(detach) == ["C1"]
    with pytest.raises(Refusal, match="Slack was detached"):
        await frozen.pulse()
