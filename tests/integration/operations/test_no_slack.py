"""A hub with no Slack, and the ways into and out of having it."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from structlog.testing import capture_logs

from onelane.bot.core.actors import Role
from onelane.bot.core.errors import NotFound, Stale
from onelane.bot.core.text import plain, say
from onelane.bot.messaging import alarms, notices
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.rows import Bridge
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse
from onelane.handlers.doctor import rounds
from onelane.handlers.serve import wiring
from onelane.handlers.serve.detach import detach
from onelane.handlers.settings import Settings
from onelane.handlers.settings.startup import CannotStart
from onelane.worker.client import endpoint
from tests.support.seat import agent
from tests.support.world import ITEM, SHA

pytestmark = pytest.mark.sqlite

SLACK = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_BRIDGE_CHANNEL")


@pytest.fixture(autouse=True)
def folder(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONELANE_LISTEN", "127.0.0.1:0")


def settings(**given):
    return Settings(_env_file=None, **{name.lower(): value for name, value in given.items()})


def smith(world, *without):
    return {name: value for name, value in world.environment().items() if name not in without}


@asynccontextmanager
async def serving(**given):
    async with wiring.running(settings(**given)) as hub:
        yield hub


async def refused(**given):
    with pytest.raises((CannotStart, ValueError)) as error:
        async with serving(**given):
            pass
    return str(error.value)


async def do(hub, lane, line, role=Role.MEMBER):
    verb, arguments = parse(line)
    return await hub.writer.run(Command(verb, agent(lane, role), arguments))


def has_an_owner(model):
    return any(tenure.is_won for tenure in model[Blockers].tenures)


def rival_claims(world):
    until = time.time() + 50
    world.slack.say(world.rival(), world.board, wire.write(ITEM, "clara", "Fede", until))


@pytest.mark.parametrize("sha", [SHA, ""])
async def test_the_first_reporter_owns_at_once_and_no_reply_speaks_of_slack(sha):
    async with serving() as hub:
        answers = [
            await do(hub, "a", "redmain status"),
            await do(hub, "a", f"redmain report {sha}"),
            await do(hub, "b", f"redmain report {sha}"),
            await do(hub, "a", "redmain release"),
            await do(hub, "b", "redmain accept"),
            await do(hub, "b", "redmain green"),
        ]
        with pytest.raises(NotFound, match="has no Slack"):
            await do(hub, "a", "redmain board")
    assert [it.verdict for it in answers] == ["green", "yours", "held", "held", "yours", "green"]
    words = " ".join(plain(it.message) for it in answers)
    assert "already assigned to a " in words
    assert not [it for it in ("board", "claim", "seat", "`/", "Slack", "tell you") if it in words]


async def test_it_is_ready_and_exports(tmp_path):
    async with serving(ONELANE_EXPORT_DIR=tmp_path / "out") as hub:
        await do(hub, "a", f"redmain report {SHA}")
    async with serving(ONELANE_EXPORT_DIR=tmp_path / "out"), aiohttp.ClientSession() as session:
        url, token = endpoint.find()
        ready = await (await session.get(f"{url}/readyz")).json()
        metrics = await session.get(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"})
        assert "onelane_owners 1.0" in await metrics.text()
        found = await rounds.examine(sample=False)
    assert ready["checks"] == {"loops": True, "database": True, "notices": True}
    assert json.loads((tmp_path / "out/claim.json").read_text())["ownedBy"] == "a"
    assert [it for it in found if not it.ok] == []


async def test_github_is_watched_gated_and_fixed_for_several_repositories(world, github, tmp_path):
    shop, api = github.add_repository(), github.add_repository("acme/api")
    (tmp_path / "onelane.toml").write_text('[[repository]]\nname = "acme/api"\n')
    in_shop, in_api, fix = shop.open_pull(), api.open_pull(), api.open_pull("Mend it")
    api.run(api.push(), "failure")
    async with serving(**github.settings(shop)) as hub:
        await github.until(lambda: (shop.gate(in_shop), api.gate(in_api)) == ("success", "pending"))
        await do(hub, "fixer", "agent heartbeat --capabilities red-main")
        await world.eventually(hub, has_an_owner)
        assert (await do(hub, "b", "redmain report --repo acme/api")).owner == "fixer"
        await do(hub, "fixer", f"redmain pr {fix.number} --repo acme/api")
        await github.until(lambda: api.gate(fix) == "success")
        assert api.gate(in_api) == "pending"
        api.run(api.merge(fix), "success")
        await github.until(lambda: api.gate(in_api) == "success")


async def test_another_hub_on_the_same_gate_raises_an_alarm(world, github):
    repo = github.add_repository()
    pull = repo.open_pull()
    await world.start(**github.settings(repo))
    await github.until(lambda: repo.gate(pull) == "success")
    async with serving(ONELANE_SEAT="apart", **github.settings(repo)) as hub:
        await world.eventually(hub, lambda model: model[Outbox].alarms_named["github-gate-shared"])
        assert "Seat smith's hub" in (await do(hub, "a", "alarms")).alarms[0].text


async def test_a_hold_on_merges_from_before_slack_is_lifted_after_it(world, github):
    repo = github.add_repository()
    pull = repo.open_pull()
    async with serving(**github.settings(repo)) as hub:
        await do(hub, "a", "blocker report freeze --stops merges")
        await github.until(lambda: repo.gate(pull) == "pending")
    async with serving(**smith(world, "DATABASE_URL") | github.settings(repo)) as hub:
        await do(hub, "a", "blocker clear freeze")
        await github.until(lambda: repo.gate(pull) == "success")


async def test_an_alarm_reaches_the_log_the_webhook_and_the_list_and_leaves_the_outbox(world):
    heard = asyncio.Queue()

    async def hook(request):
        heard.put_nowait(await request.json())
        return web.Response()

    app = web.Application()
    app.router.add_post("/", hook)
    async with (
        TestServer(app) as server,
        serving(ONELANE_ALARM_WEBHOOK=str(server.make_url("/"))) as hub,
    ):
        with capture_logs() as logged:
            await hub.writer.decide(alarms.sound, "smoke", "", say("something burns"))
            await hub.writer.decide(notices.tell_admins, say("a merge slipped"))
            await world.eventually(hub, lambda model: not model[Outbox].notices.rows)
        assert [it.name for it in (await do(hub, "a", "alarms")).alarms] == ["smoke"]
    assert await heard.get() == {"text": "Alarm `smoke`: something burns"}
    texts = [it["text"] for it in logged if it["event"] == "notice"]
    assert texts == ["Alarm `smoke`: something burns", "a merge slipped"]


@pytest.mark.parametrize("only", SLACK)
def test_half_set_slack_names_all_that_is_missing(world, monkeypatch, only):
    monkeypatch.setenv(only, world.environment()[only])
    with pytest.raises(CannotStart) as error:
        Settings.load()
    missing = {line.partition(" is not set.")[0] for line in str(error.value).splitlines()}
    assert missing == {*SLACK, "ONELANE_SEAT", "ONELANE_HUMAN", "ONELANE_ADMINS"} - {only}


async def test_a_channel_with_no_slack_is_refused():
    assert "but Slack is not" in await refused(ONELANE_ALARM_CHANNEL="#alarms")


async def test_adding_slack_keeps_everything_and_the_owner_must_win_the_election(world):
    async with serving() as hub:
        task = await do(hub, "a", "task add Keep me")
        fence = (await do(hub, "a", f"redmain report {SHA}")).fence
        token = endpoint.find().token
    named = smith(world, "DATABASE_URL")
    assert "refused SLACK_BOT_TOKEN" in await refused(**named | {"SLACK_BOT_TOKEN": "xoxb-slip"})
    assert settings().database == settings(**named).database  # nothing has moved yet

    async with serving(**named) as hub:
        assert (await do(hub, "a", f"redmain renew --fence {fence}")).verdict == "pending"
        await world.eventually(hub, has_an_owner)
        assert (await do(hub, "a", "redmain status")).fence == fence
        assert (await do(hub, "a", f"task show {task.id}")).title == "Keep me"
        assert len(world.live_claims()) == 1
        assert endpoint.find().token == token
    assert settings(**named).database.endswith("smith.db")
    assert "seat smith has run under this account" in await refused()


async def test_an_owner_from_before_slack_loses_to_a_claim_on_the_board(world):
    async with serving(**smith(world, *SLACK)) as hub:
        fence = (await do(hub, "a", f"redmain report {SHA}")).fence
    rival_claims(world)
    async with serving(**smith(world)) as hub:
        assert (await do(hub, "a", "redmain status")).verdict != "yours"
        await world.eventually(hub, lambda model: not model[Blockers].tenures.rows)
        assert (await do(hub, "a", "redmain status")).owner == "clara"
        with pytest.raises(Stale):
            await do(hub, "a", f"redmain renew --fence {fence}")
    assert world.claims() == []


async def test_an_owner_with_no_sha_holds_once_there_is_a_board(world):
    async with serving(**smith(world, *SLACK)) as hub:
        await do(hub, "a", "redmain report")
    async with serving(**smith(world)) as hub:
        assert (await do(hub, "a", "redmain status")).verdict == "unowned"
        await do(hub, "b", f"redmain report {SHA}")
        await world.eventually(hub, has_an_owner)
        assert (await do(hub, "a", "redmain status")).verdict == "yours"


async def test_a_seat_with_slack_that_is_called_local_is_not_taken_over(world):
    named = smith(world, "DATABASE_URL")
    async with serving(**named | {"ONELANE_SEAT": "local"}):
        assert settings(**named).database.endswith("smith.db")


async def test_a_running_hub_keeps_its_file_from_a_seat_that_would_take_it_over(world):
    async with serving():
        assert "another hub is already using" in await refused(**smith(world, "DATABASE_URL"))


async def test_the_wrong_folder_starts_no_second_hub_for_a_seat_with_slack(world):
    await world.start()
    for _ in ("beside it", "after it"):
        assert "seat smith has run under this account" in await refused()
        assert "seat smith has run" in await refused(DATABASE_URL="sqlite:///other.db")
        assert "last ran with Slack" in await refused(ONELANE_SEAT="Smith")
        await world.stop()
    async with serving(ONELANE_SEAT="scratch") as hub:
        assert (await do(hub, "a", "redmain status")).verdict == "green"


async def test_a_hub_with_no_slack_may_start_afresh_on_a_new_database():
    for name in ("one", "two"):
        async with serving(DATABASE_URL=f"sqlite:///{name}.db") as hub:
            assert (await do(hub, name, "redmain report")).verdict == "yours"


async def test_a_database_with_a_board_needs_slack_until_it_is_detached(world, monkeypatch):
    hub = await world.start()
    await do(hub, "a", f"redmain report {SHA}")
    await world.eventually(hub, has_an_owner)
    alone = smith(world, *SLACK)
    with pytest.raises(CannotStart, match=r"another hub is already using .* Stop it\.$"):
        await detach(settings(**alone), force=True)
    await world.stop()
    assert "onelane slack detach" in await refused(**alone)
    with monkeypatch.context() as patch:
        for name, value in alone.items():
            patch.setenv(name, value)
        assert [it.subject for it in await rounds.examine(sample=False) if not it.ok] == ["Slack"]
    with pytest.raises(CannotStart, match=f"claim on `{ITEM}` is live"):
        await detach(settings(**alone), force=False)
    assert await detach(settings(**alone), force=True) == [world.board.id]
    async with serving(**alone) as hub:
        status = await do(hub, "a", "redmain status")
    assert (status.verdict, status.deadline) == ("yours", None)


async def test_a_rival_that_owns_the_red_stops_a_detach(world):
    rival_claims(world)
    hub = await world.start()
    await world.eventually(hub, lambda model: model[Bridge].sightings.rows)
    await world.stop()
    with pytest.raises(CannotStart, match="Seat clara owned red main"):
        await detach(hub.settings, force=False)
