"""What `onelane up` checks and chooses before it starts anything."""

import asyncio
import json
import os

import pytest
from click.testing import CliRunner

from onelane.common import remembered
from onelane.common.environment import account_folder, data_folder
from onelane.handlers.cli.main import cli
from onelane.handlers.cli.up import hub_settings, hubs, projects
from onelane.handlers.cli.up.usual_tests import propose
from onelane.handlers.settings.seat import no_slack_mark
from onelane.worker.client import endpoint
from onelane.worker.client.hub import HubClient

USUAL = ("--verify", "true", "--", "true")


def refusal(*arguments):
    ran = CliRunner().invoke(cli, ["up", *arguments])
    assert ran.exit_code in (1, 2)
    assert not data_folder().exists()
    return ran.output


@pytest.mark.parametrize(
    ("git", "cause"),
    [
        ("switch --orphan new", "no commit yet"),
        ("remote remove origin", "no remote named origin"),
        ("remote set-url origin ../gone", "origin cannot be read"),
        ("-C ../origin.git update-ref -d refs/heads/main", "git push -u origin HEAD"),
        ("config remote.origin.receivepack false", "You cannot push to origin"),
    ],
)
def test_a_repository_that_cannot_land_is_refused(machine, checkout, git, cause):
    machine.git(checkout, *git.split())
    assert cause in refusal(*USUAL)


def test_what_is_missing_is_named(machine, checkout, monkeypatch):
    assert "--agent claude|codex|gemini|opencode, or a command after --" in refusal()
    assert "./nothing is not a program" in refusal("--", "./nothing")
    assert "every change would pass" in refusal("--verify", " ", "--", "true")
    monkeypatch.setattr(os, "isatty", lambda _: False)
    (checkout / "Cargo.toml").touch()
    assert "seems to need: --verify 'cargo test'" in refusal("--", "true")
    monkeypatch.chdir(machine.folder)
    assert "is not in a git checkout" in refusal(*USUAL)


NODE = json.dumps({"scripts": {"test": "jest"}})
NPM_INIT = json.dumps({"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})


@pytest.mark.parametrize(
    ("files", "proposed"),
    [
        ({"Makefile": "all:\ntest: all\n"}, ("make test", None)),
        ({"Makefile": "test := 1\n", "go.mod": ""}, ("go test ./...", None)),
        ({"package.json": NODE, "package-lock.json": ""}, ("npm test", "npm ci")),
        ({"package.json": NPM_INIT}, None),
        ({"pyproject.toml": "", "uv.lock": ""}, ("uv run pytest", None)),
        ({"setup.py": "", "src": None}, ("PYTHONPATH=src python3 -m pytest", None)),
    ],
)
def test_the_usual_test_command_is_proposed(tmp_path, files, proposed):
    for name, text in files.items():
        (tmp_path / name).mkdir() if text is None else (tmp_path / name).write_text(text)
    assert propose(tmp_path) == proposed


def test_the_hub_is_given_a_shared_setting_only_beside_one_of_its_own(checkout, monkeypatch):
    apps = {"DATABASE_URL", "SLACK_BOT_TOKEN", "GITHUB_APP_ID", "PORT"}
    dotenv = "".join(f"{name}=1\n" for name in apps)
    monkeypatch.setenv("database_url", "postgresql://production")

    def given(more):
        (checkout / ".env").write_text(dotenv + more)
        return apps & set(map(str.upper, hub_settings.choose().given))

    assert given("ONELANE_SEAT=smith") == set()
    assert hub_settings.choose().given["ONELANE_SEAT"] == "smith"
    assert given("SLACK_BRIDGE_CHANNEL=C1") == {"SLACK_BOT_TOKEN"}
    assert given("ONELANE_ADMINS=U123") == {"SLACK_BOT_TOKEN"}  # and the hub asks for the rest
    assert given("ONELANE_REPO=acme/shop") == {"GITHUB_APP_ID"}


def test_a_second_repository_has_its_own_hub_wherever_in_it_one_stands(
    machine, checkout, monkeypatch
):
    for origin in ("first", "first", "second"):
        assert data_folder() == account_folder()
        hubs.choose_data_folder(origin)
    own = account_folder() / "repositories/second"
    machine.git(checkout, "worktree", "add", "-q", "../linked")
    (checkout / "deep/down").mkdir(parents=True)
    for place, folder in {"deep/down": own, "../linked": own, "..": account_folder()}.items():
        monkeypatch.chdir(checkout / place)
        assert data_folder() == folder


def stopped_hub(seat, *, slack):
    endpoint.write(endpoint.file_for(seat), endpoint.Endpoint("http://127.0.0.1:1", "token"))
    if not slack:
        no_slack_mark(seat).touch()


@pytest.mark.parametrize(
    ("slack", "is_guarded", "seat", "is_own"),
    [
        (True, False, "", False),
        (False, True, "", False),
        (False, False, "", True),
        (True, True, "apart", True),
    ],
)
def test_no_hub_is_made_beside_one_that_may_hold_the_red(
    checkout, monkeypatch, slack, is_guarded, seat, is_own
):
    assert hubs.is_first("another")
    stopped_hub("smith", slack=slack)
    monkeypatch.setenv("ONELANE_SEAT", seat)
    hubs.choose_data_folder("shop", is_guarded=is_guarded)
    assert (data_folder() != account_folder()) == is_own


@pytest.mark.parametrize("served", [(True, False), (False, True)])
def test_clones_share_a_hub_whenever_another_is_served(machine, monkeypatch, served):
    assert hubs.is_first("another")
    folders = set()
    for clone, is_served in zip("ab", served, strict=True):
        monkeypatch.chdir(machine.clone(clone))
        monkeypatch.setattr(hubs, "_answering", lambda it=is_served: it or None)
        hubs.choose_data_folder("shop")
        data_folder().mkdir(parents=True, exist_ok=True)
        hubs.note_the_choice("shop")
        folders.add(data_folder())
    assert len(folders) == 1


async def test_a_seat_is_not_started_afresh_in_a_checkouts_own_folder(machine, checkout):
    stopped_hub("smith", slack=True)
    remembered.keep("hub", "shop")
    ran = await machine.onelane("serve", cwd=checkout, ONELANE_SEAT="smith")
    assert (ran.code, "seat smith has another" in ran.err) == (1, True)


def test_a_checkouts_project_is_only_for_the_hub_that_has_it(checkout, monkeypatch):
    remembered.keep("project", "shop")
    assert endpoint.usual_project() == "shop"
    monkeypatch.setenv("ONELANE_URL", "http://127.0.0.1:1")
    assert endpoint.usual_project() is None


async def test_repositories_that_share_a_hub_each_have_a_project(machine, world, monkeypatch):
    await world.start()

    async def project(clone, origin, repository=None):
        monkeypatch.chdir(machine.clone(clone))
        who = projects.Applicant(origin, repository, (), runs_the_hub=False)
        chosen = await asyncio.to_thread(projects.set_up, HubClient.find(), who, unattended=False)
        added = await asyncio.to_thread(CliRunner().invoke, cli, ["task", "add", "--json", "x"])
        stages = json.loads(added.output)["stages"]
        assert [it["project"] for it in stages] == [chosen["name"]] * 3
        return chosen["name"]

    assert await project("one", "shop") == "default"
    await machine.call("agent heartbeat", agent="author-one")
    assert await project("two", "shop") == "default"
    assert await project("three", "blog") == "blog"
    assert await project("four", "api", "acme/api") == "acme/api"
