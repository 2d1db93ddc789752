"""Slack counting more connections than the seat has hubs."""

import pytest

from onelane.handlers.slack.api import connection
from onelane.handlers.slack.api.surplus import Surplus


@pytest.fixture(autouse=True)
def quick_recounts(monkeypatch):
    monkeypatch.setattr(connection, "_RECOUNT_BEATS", 0)


async def test_a_half_open_socket_blames_nobody_and_its_alarm_clears(world):
    await world.start()
    with world.slack.faults.half_open(world.app()):
        await world.hears(world.admin, "Alarm `slack-connection-stale`")
    await world.hears(world.admin, "Recovered from `slack-connection-stale`")
    assert world.told(world.admin, "slack-app-shared") == []


async def test_the_alarm_clears_when_the_other_process_stops(world):
    world.apps["twin"] = world.app()
    await world.start("twin")
    await world.start()
    await world.hears(world.admin, "Alarm `slack-app-shared`")
    await world.stop("twin")
    await world.hears(world.admin, "Recovered from `slack-app-shared`")
    assert world.told(world.admin, "slack-connection-stale") == []


@pytest.mark.parametrize(
    ("hellos", "stale", "unexplained"),
    [
        ([(1, True), (2, True), (1, False)], 1, 0),
        ([(1, False), (1, True)], 0, 1),
        ([(1, False), (2, True), (1, False)], 0, 1),
        ([(0, True), (1, False)], 0, 1),
        ([(2, True)], 1, 1),
    ],
)
def test_a_drop_explains_one_connection_at_most(hellos, stale, unexplained):
    surplus = Surplus()
    for extra, after_a_drop in hellos:
        surplus = surplus.recounted(extra, after_a_drop)
    assert (surplus.stale, surplus.unexplained) == (stale, unexplained)
