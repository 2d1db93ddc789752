import json
import time

import pytest

from onelane.bot.ownership.claims import wire
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack.blockers.scan import scan
from tests.support.machine import until
from tests.support.world import ITEM


def claim(seconds=600, item=ITEM, **state):
    return wire.write(item, "clara", "Fede", time.time() + seconds, **state)


@pytest.fixture
def token_only(world, monkeypatch):
    monkeypatch.chdir(world.folder)
    needed = ("SLACK_BOT_TOKEN", "SLACK_BRIDGE_CHANNEL", "ONELANE_SLACK_API_URL")
    settings = {name: world.environment()[name] for name in needed}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return settings


async def test_scan_finds_a_claim_behind_many_pages_and_writes_nothing(world, machine, token_only):
    world.slack.seed(world.rival(), world.board, [claim()], age=5 * 3600)
    world.slack.seed(world.ada, world.board, ["chat"] * 1200)

    ran = await machine.onelane("scan", "--json", **token_only)

    answer = json.loads(ran.out)
    assert (ran.code, answer["verdict"], answer["claims"][0]["item"]) == (3, "held", ITEM)
    assert "already assigned to clara (Fede, http" in answer["message"]
    assert {call.method for call in world.slack.calls()} == {"auth.test", "conversations.history"}


async def test_scan_passes_over_what_owns_nothing(world, token_only):
    rival = world.rival()
    for text in (claim(-120), claim(released=True), claim(item=wire.DUMMY_ITEM)):
        parent = world.slack.say(rival, world.board, text)
    world.slack.say(rival, world.board, claim(), thread=parent)
    world.slack.say(world.ada, world.board, claim())

    assert (await scan(ignore_own=False)).outcome == 0


@pytest.mark.parametrize("text", [lambda: claim(-1), lambda: claim().replace("until", "till")])
async def test_scan_holds_within_the_margin_and_in_doubt(world, token_only, text):
    world.slack.say(world.rival(), world.board, text())

    assert (await scan(ignore_own=False)).outcome == 3


async def test_scan_counts_its_own_apps_claim_unless_told_not_to(world, token_only):
    world.slack.say(world.app(), world.board, claim())

    assert [(await scan(ignore_own=it)).outcome for it in (False, True)] == [3, 0]


async def test_a_scan_that_cannot_read_is_never_free(world, token_only, monkeypatch):
    with world.slack.faults.error("conversations.history", "internal_error"):
        assert (await scan(ignore_own=False)).outcome == 6

    monkeypatch.delenv("SLACK_BOT_TOKEN")
    found = await scan(ignore_own=False)
    assert found.outcome == 6
    assert "SLACK_BOT_TOKEN is not set" in found.message


def read(path):
    return json.loads(path.read_text())


async def status(folder, **wanted):
    await until(lambda: wanted.items() <= read(folder / "status.json").items())
    return read(folder / "status.json")


async def test_the_export_follows_a_red_from_claim_to_green(world, machine):
    folder = world.folder / "red-main"
    await world.start(ONELANE_EXPORT_DIR=str(folder))
    await status(folder, red=False, ownedBy=None)

    ruling = await machine.own("fixer")

    red = await status(folder, red=True, ownedBy="fixer", incident=ITEM, sha=ITEM[-9:])
    assert read(folder / "claim.json")["ownedSince"] == red["ownedSince"]
    assert read(folder / "incident.json")["id"] == ITEM

    await machine.call("redmain green", lane="fixer")

    await status(folder, red=False, ownedBy=None, incident=None)
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["history", "status.json"]
    claimed, released = map(read, sorted((folder / "history").iterdir()))
    assert (claimed["fence"], released["outcome"]) == (ruling["fence"], "cleared")


async def test_the_export_shows_a_rival_and_overwrites_what_it_finds(world):
    folder = world.folder / "red-main"
    folder.mkdir()
    (folder / "claim.json").write_text('{"ownedBy": "stale"}')
    await world.start(ONELANE_EXPORT_DIR=str(folder))
    await status(folder, red=False)
    assert not (folder / "claim.json").exists()

    world.slack.say(world.rival(), world.board, claim(20))

    await status(folder, red=True, ownedBy="clara")
    assert read(folder / "claim.json")["human"] == "Fede"


async def test_an_export_folder_that_cannot_be_written_stops_the_start(world):
    (world.folder / "file").touch()

    with pytest.raises(CannotStart, match="ONELANE_EXPORT_DIR"):
        await world.start(ONELANE_EXPORT_DIR=str(world.folder / "file"))
