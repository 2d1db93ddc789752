import asyncio
import json
import os
import socket
import sqlite3
import time
from contextlib import closing

import aiohttp
import pytest

from onelane.bot.ownership.claims import wire
from onelane.handlers.doctor import report, rounds, slack
from onelane.handlers.slack.api.client import web_client
from onelane.handlers.slack.api.workspace import check_app_token
from onelane.handlers.slack.blockers.scan import scan
from onelane.sandbox.hubs import ONELANE
from tests.support.world import ITEM


class Checkup:
    def __init__(self, answer):
        self.text, self.exit_code = answer["message"], answer["exit_code"]
        self.checks = {check["subject"]: check for check in answer["checks"]}
        self.failed = [it["subject"] for it in answer["checks"] if it["result"] == "failed"]

    def __getitem__(self, subject):
        return "{result}: {detail} | {mend}".format(**self.checks[subject])


@pytest.fixture
def doctor(world, github, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(slack, "_RECOUNT_SECONDS", 0.05)

    async def run(sample=False, **overrides):
        settings = world.environment(GITHUB_API_URL=github.api_url, **overrides)
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        return Checkup(report.answer(await rounds.examine(sample=sample)))

    return run


def claim(seat, **options):
    return wire.write(ITEM, seat, "Fede", time.time() + 20, **options)


async def test_a_good_seat_passes_and_nothing_is_written(doctor, world, tmp_path):
    found = await doctor()
    assert found.exit_code == 0, found.text
    assert found["Other connections"] == "ok: none | "
    assert "not running" in found["Hub"]
    assert not world.board.by_ts
    assert not list(tmp_path.iterdir())


async def test_the_command_shows_every_missing_setting_at_once(world, github, tmp_path):
    urls = {"ONELANE_SLACK_API_URL": world.slack.api_url, "GITHUB_API_URL": github.api_url}
    urls["SLACK_BRIDGE_CHANNEL"] = "#bridge"
    process = await asyncio.create_subprocess_exec(
        *ONELANE, "doctor", "--json", env=os.environ | urls, cwd=tmp_path, stdout=-1
    )
    checks = json.loads((await process.communicate())[0])["checks"]
    missing = [it for it in checks if it["detail"].endswith("is not set")]
    assert (process.returncode, len(missing)) == (1, 5)
    assert all(it["mend"] for it in missing)


async def test_it_names_what_a_reinstall_would_add(doctor, world):
    world.app().manifest["oauth_config"]["scopes"]["bot"].remove("im:history")
    found = await doctor()
    assert found.failed == []
    assert "direct messages to the app (im:history)" in found["A reinstall would add"]


async def test_it_goes_on_after_each_failure(doctor, world):
    world.app().manifest["oauth_config"]["scopes"]["bot"] = ["channels:history"]
    world.board.members.remove(world.app())
    found = await doctor(ONELANE_HUMAN="", SLACK_APP_TOKEN="xapp-revoked")
    assert found.failed == ["Settings", "Scopes", "App token", f"Channel {world.board.id}"]
    assert all(it in found["Scopes"] for it in ("chat:write", "commands", "app_mentions:read"))
    assert "/invite @smith" in found.text
    assert all(found.checks[subject]["mend"] for subject in found.failed)


async def test_the_app_token_is_checked_though_the_bot_token_is_refused(doctor):
    found = await doctor(SLACK_BOT_TOKEN="xoxb-revoked")
    assert found.failed == ["Bot token"]
    assert found["App token"].startswith("ok")


async def test_an_outage_is_not_a_pass_or_a_bad_token(doctor, world):
    with world.slack.faults.outage():
        found = await doctor()
    assert (found.exit_code, found.failed) == (6, [])


@pytest.mark.parametrize("setting", ["SLACK_BRIDGE_CHANNEL", "ONELANE_ADMINS", "SLACK_APP_TOKEN"])
async def test_a_token_in_the_wrong_setting_is_not_repeated(doctor, world, setting):
    token = world.app().bot_token
    found = await doctor(**{setting: token})
    assert found.failed
    assert token not in (found.text + str(found.checks)).lower()


@pytest.mark.parametrize("password", ["hunter2", "hunter2&x"])
async def test_a_database_password_is_not_repeated(doctor, password):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        port = refusing.getsockname()[1]
        found = await doctor(
            DATABASE_URL=f"postgresql://127.0.0.1:{port}/onelane?password={password}"
        )
    assert found.failed == ["Database"]
    assert "hunter2" not in found.text


@pytest.mark.parametrize(("skew", "words"), [(30, "behind"), (-30, "ahead of")])
async def test_a_wrong_clock_fails(doctor, world, skew, words):
    world.slack.skew_clock(skew)
    found = await doctor()
    assert found.failed == ["Clock"]
    assert words in found["Clock"]


async def test_a_running_hub_is_neither_counted_nor_disturbed(doctor, world):
    await world.start()
    found = await doctor(sample=True, ONELANE_SETTLE_SECONDS="5")
    assert found.exit_code == 0, found.text
    assert "only this seat's hub" in found["Other connections"]
    assert "green" in (await world.command(world.ada, "/redmain status")).text
    assert not world.slack.told(world.admin)
    [thread] = world.slack.messages(world.board)
    assert len(thread.replies) == 1


@pytest.mark.parametrize("with_hub", [False, True])
async def test_a_second_connection_fails(doctor, world, with_hub):
    if with_hub:
        await world.start()
    async with aiohttp.ClientSession() as session:
        web = web_client(world.app().bot_token, world.slack.api_url, session)
        async with session.ws_connect(await check_app_token(web, world.app().app_token)):
            found = await doctor()
    assert found.failed == ["Other connections"]
    assert "1 connection " in found["Other connections"]


@pytest.mark.postgres
async def test_replicas_are_counted_as_ours_and_another_seat_is_not(doctor, world):
    await world.start()
    await world.start()
    found = await doctor()
    assert (found.exit_code, found["Hub"]) == (0, "ok: 2 running | "), found.text
    assert "seat smith is using it" in (await doctor(ONELANE_SEAT="clara"))["Database"]


async def test_an_old_database_is_not_migrated(doctor, tmp_path):
    (tmp_path / "smith.db").touch()
    assert "will migrate" in (await doctor())["Database"]
    assert (tmp_path / "smith.db").read_bytes() == b""


async def test_a_newer_database_fails(doctor, tmp_path):
    with closing(sqlite3.connect(tmp_path / "smith.db")) as database:
        database.executescript("CREATE TABLE migrations AS SELECT 999 AS version")
    found = await doctor()
    assert found.failed == ["Database"]
    assert "Upgrade Onelane" in found["Database"]


@pytest.mark.parametrize("url", ["sqlite:///junk", "sqlite:///junk/seat.db", "mysql://x"])
async def test_an_unusable_database_fails(doctor, tmp_path, url):
    (tmp_path / "junk").write_text("not a database " * 100)
    assert (await doctor(DATABASE_URL=url)).failed == ["Database"]


async def test_a_taken_port_fails(doctor):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        found = await doctor(ONELANE_LISTEN=f"127.0.0.1:{taken.getsockname()[1]}")
    assert found.failed == ["Hub"]


async def test_each_author_is_listed_as_the_hub_reads_them(doctor, world):
    rival = world.rival()
    world.slack.say(world.app(), world.board, claim("smith", released=True))
    world.slack.say(rival, world.board, claim("clara").replace("v1", "v2"))
    world.slack.say(world.ada, world.board, claim("trinity"))
    world.slack.say(world.bob, world.board, claim("pasted"))
    found = await doctor(ONELANE_SIBLINGS=world.ada.user_id)
    ours, app, sibling, person = (
        found[f"CLAIMs by {it.user_id}"] for it in (world.app(), rival, world.ada, world.bob)
    )
    assert ours == "ok: this seat's own (1 claim, 0 live, as seat smith) | "
    assert app.startswith("note: an app, whose live claims hold")
    assert "its version is not v1" in app
    assert sibling.startswith("ok: a sibling")
    assert "own nothing" in person
    assert "ONELANE_SIBLINGS" in person


async def test_github_permissions_and_the_rule_are_checked(doctor, github):
    repo = github.add_repository()
    repo.required.clear()
    github.denied.add("statuses:write")
    found = await doctor(ONELANE_REPO=repo.name, GITHUB_TOKEN=github.token)
    assert found.failed == [
        "acme/shop: Commit statuses: write",
        "acme/shop: onelane/red-main is required on main",
    ]
    assert "refuse direct pushes" in found["acme/shop: onelane/red-main is required on main"]


async def test_a_required_status_comes_with_a_note_on_direct_pushes(doctor, github):
    found = await doctor(ONELANE_REPO=github.add_repository().name, GITHUB_TOKEN=github.token)
    note = found["acme/shop: direct pushes to main"]
    assert note.startswith("note: GitHub refuses them even on green")
    assert "bypass list" in note
    assert found.exit_code == 0


@pytest.mark.parametrize(("token", "can_have_it"), [("github_pat_1", False), ("ghp_1", True)])
async def test_only_a_token_that_can_have_checks_is_asked_to(doctor, github, token, can_have_it):
    github.accept(token)
    github.denied.add("checks:read")
    repo = github.add_repository()
    found = await doctor(ONELANE_REPO=repo.name, GITHUB_TOKEN=token, ONELANE_SIGNALS="check:ci/a")
    assert len(found.failed) == 1
    assert ("Checks: read" in found.text) is can_have_it
    assert ("Use a GitHub App" in found.text) is not can_have_it


async def test_the_sample_goes_through_its_life_in_a_thread_and_owns_nothing(doctor, world):
    found = await doctor(sample=True, ONELANE_SETTLE_SECONDS="5", ONELANE_HUMAN="R&D <x.com>")
    assert found.exit_code == 0, found.text
    [thread] = world.slack.messages(world.board)
    [sample] = thread.replies
    texts = [version["text"] for _, version in sample.versions]
    assert ["state: released" in text for text in texts] == [False, False, True]
    assert len(set(texts)) == 3
    assert all(f"item: {wire.DUMMY_ITEM}" in text for text in texts)
    assert all("unchanged" in found[f"Sample {it}"] for it in ("posted", "edited", "released"))
    assert (await scan(ignore_own=False)).verdict == "free"


async def test_lag_past_the_settle_time_fails(doctor, world):
    with world.slack.faults.history_lag(0.2):
        found = await doctor(sample=True, ONELANE_SETTLE_SECONDS="0.15")
    assert "Lag" in found.failed
    assert "Raise ONELANE_SETTLE_SECONDS" in found["Lag"]


async def test_a_sample_that_slack_rewrites_fails(doctor, monkeypatch):
    monkeypatch.setattr(
        "onelane.sandbox.slack.surfaces.stored_text",
        lambda text, link: text.replace("+00:00", ":clock:"),
    )
    found = await doctor(sample=True, ONELANE_SETTLE_SECONDS="5")
    assert found.failed == ["Sample posted", "Sample edited", "Sample released"]


async def test_the_sample_is_released_though_its_edit_fails(doctor, world):
    with world.slack.faults.error("chat.update", "edit_window_closed", times=1):
        found = await doctor(sample=True, ONELANE_SETTLE_SECONDS="5")
    assert "edit_window_closed" in found["Sample"]
    assert "state: released" in world.slack.messages(world.board)[0].replies[0].text
