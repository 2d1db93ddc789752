import json
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from onelane.bot.ownership.claims.rows import Bridge
from onelane.handlers.cli.main import cli
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.serve import wiring
from onelane.handlers.settings import Settings
from onelane.handlers.settings.startup import CannotStart
from onelane.handlers.slack.manifest import as_yaml, manifest
from tests.support.seat import ADMIN

ROOT = Path(__file__).parents[3]
SCHEMA = ROOT.parent / "shared/data/slack/manifest.schema.1.0.0.json"
SIX = {
    "SLACK_BOT_TOKEN": "xoxb-1",
    "SLACK_APP_TOKEN": "xapp-1",
    "SLACK_BRIDGE_CHANNEL": "#bridge",
    "ONELANE_SEAT": "smith",
    "ONELANE_HUMAN": "Zoë",
    "ONELANE_ADMINS": "U01, U02",
}


@pytest.fixture
def dotenv(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".env"


@pytest.mark.parametrize("line", ["{}={}\n", 'export {}="{}"\r\n', "{} = '{}'  # why\n"])
def test_six_settings_are_enough_however_the_file_is_saved(dotenv, line):
    dotenv.write_text("".join(line.format(*pair) for pair in SIX.items()), encoding="utf-8-sig")
    settings = Settings.load()
    assert (settings.slack_bridge_channel, settings.onelane_human) == ("#bridge", "Zoë")
    assert settings.policy.admins == ("U01", "U02")


def test_every_missing_setting_is_named_at_once(dotenv):
    dotenv.write_text((ROOT / ".env.example").read_text())
    assert Settings.load().slack is None
    dotenv.write_text(dotenv.read_text() + "SLACK_BOT_TOKEN=wrong\n")
    with pytest.raises(CannotStart) as error:
        Settings.load()
    assert {line.split()[0] for line in str(error.value).splitlines()} == set(SIX)


@pytest.mark.parametrize(
    ("wrong", "mend"),
    [
        ({"SLACK_BOT_TOKEN": "xapp-secret"}, "should start with xoxb-"),
        ({"ONELANE_ADMINS": "gera"}, "not a Slack user id"),
        ({"CLAIM_TTL_MS": "15"}, "CLAIM_TTL_MS is wrong"),
        ({"CLAIM_TTL_MS": "6000"}, "twice as long"),
    ],
)
def test_a_wrong_setting_is_explained_without_showing_a_secret(dotenv, wrong, mend):
    dotenv.write_text("".join(f"{name}={value}\n" for name, value in (SIX | wrong).items()))
    with pytest.raises(CannotStart, match=mend) as error:
        Settings.load()
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("wrong", "mend"),
    [
        ({"SLACK_BOT_TOKEN": "xoxb-wrong"}, "refused SLACK_BOT_TOKEN .* OAuth & Permissions"),
        ({"SLACK_APP_TOKEN": "xapp-wrong"}, "refused SLACK_APP_TOKEN .* connections:write"),
        ({"SLACK_BRIDGE_CHANNEL": "#nowhere"}, "/invite @smith"),
        ({"DATABASE_URL": "mysql://db"}, "DATABASE_URL must look like"),
    ],
)
async def test_what_is_refused_stops_start_up_with_its_mend(world, wrong, mend):
    with pytest.raises(CannotStart, match=mend):
        await world.start(**wrong)


async def test_a_channel_that_the_bot_is_not_in_stops_start_up(world):
    other = world.slack.add_channel("other", world.ada)
    with pytest.raises(CannotStart, match=r"not_in_channel.*/invite @smith"):
        await world.start(SLACK_BRIDGE_CHANNEL=other.id)


async def test_an_unreachable_slack_stops_a_first_start(world):
    with world.slack.faults.outage(), pytest.raises(CannotStart, match="Check the network"):
        await world.start()


async def test_a_hub_restarts_during_an_outage_and_holds_until_it_has_read_the_board(world):
    settings = (await world.start(SLACK_BRIDGE_CHANNEL="#bridge")).settings
    await world.stop()
    outage = world.slack.faults.outage()
    async with wiring.running(settings) as running:
        status = Command(BY_SPELLING["redmain status"], ADMIN, {})
        assert (await running.writer.run(status)).verdict == "unknown"
        outage.clear()
        await world.eventually(running, lambda model: not any(b.cold for b in model[Bridge].boards))
        assert (await running.writer.run(status)).verdict == "green"


@pytest.mark.parametrize("scope", ["chat:write", "channels:history"])
async def test_a_missing_scope_is_named(world, scope):
    lacking = manifest("smith")
    lacking["oauth_config"]["scopes"]["bot"].remove(scope)
    lacking["settings"]["event_subscriptions"]["bot_events"].remove("message.channels")
    world.apps["smith"] = world.slack.install(lacking)
    world.slack.invite(world.board, world.app())
    with pytest.raises(CannotStart, match=f"lacks the scope {scope}.*reinstall"):
        await world.start()


async def test_a_private_channel_can_be_the_board_by_name(world):
    world.board = world.slack.add_channel("secret", world.ada, private=True)
    await world.start(SLACK_BRIDGE_CHANNEL="#Secret")
    await world.own(world.ada)
    assert len(world.live_claims()) == 1


async def test_a_renamed_command_is_answered_in_its_own_name(world):
    await world.start("clara")
    assert "`/blocker-clara help`" in (await world.command(world.ada, "/blocker-clara zzz")).text


def test_the_manifest_file_is_what_the_command_prints():
    assert (ROOT / "manifest.yml").read_text() == as_yaml(manifest())


def test_the_printed_link_carries_the_printed_manifest():
    printed = CliRunner().invoke(cli, ["manifest", "--suffix", "clara"]).stdout
    query = parse_qs(urlsplit(printed.split()[-1]).query)
    assert json.loads(query["manifest_json"][0]) == yaml.safe_load(printed)


@pytest.mark.skipif(
    not SCHEMA.exists(), reason="Slack's manifest schema is not beside the checkout"
)
@pytest.mark.parametrize("document", [manifest(), manifest("onelane-clara", "c" * 22)])
def test_the_manifest_fits_slacks_schema(document):
    jsonschema.validate(document, json.loads(SCHEMA.read_text()))
