import os
from pathlib import Path

import pytest

from onelane.handlers.settings.github import GitHubSettings
from onelane.handlers.settings.startup import CannotStart
from onelane.sandbox.github import GitHub
from onelane.sandbox.hubs import clean_environment

TWO = """\
[[repository]]
name = "Acme/Shop"
projects = ["Shop"]
signals = ["ci.yml", "docs.yml?"]

[[repository]]
name = "acme/api"
channel = "#api-bridge"
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)

    def load(toml=None, **environment):
        if toml is not None:
            Path("onelane.toml").write_bytes(toml if isinstance(toml, bytes) else toml.encode())
        for name, value in ({"GITHUB_TOKEN": "ghp_x"} | environment).items():
            monkeypatch.setenv(name, value)
        return GitHubSettings.load()

    return load


@pytest.mark.parametrize(
    "typed",
    [" Acme/Shop ", "https://github.com/acme/shop/", "git@github.com:acme/shop.git"],
)
def test_a_repository_is_read_as_people_paste_it(load, typed):
    assert [each.name for each in load(ONELANE_REPO=typed).watched] == ["acme/shop"]


def test_signals_and_logins_are_lists_in_which_a_matrix_job_keeps_its_commas(load):
    settings = load(
        ONELANE_REPO="acme/shop",
        ONELANE_SIGNALS="ci.yml: Test (linux, 3.12), status:ci/*,",
        ONELANE_SEAT_LOGINS="Clara = @Fede, clara=clara-bot[bot]",
    )
    rules = settings.rules_for(*settings.watched)
    assert [each.name for each in rules.signals.listed] == [
        "ci.yml:test (linux, 3.12)",
        "status:ci/*",
    ]
    assert rules.seat_logins == (("clara", "fede"), ("clara", "clara-bot[bot]"))


@pytest.mark.parametrize("saved", [TWO, "\ufeff" + TWO.replace("\n", "\r\n")])
def test_several_repositories_each_have_a_project(load, saved):
    settings = load(saved)
    shop, api = map(settings.rules_for, settings.watched)
    assert (shop.projects, shop.signals.required) == (("shop",), {"ci.yml"})
    assert api.projects == ("acme/api",)


def test_an_apps_key_may_be_a_file_or_one_line(load):
    pem = GitHub().add_app()
    Path("app.pem").write_text(pem)
    for given in ("app.pem", pem.replace("\n", "\\n")):
        settings = load(GITHUB_APP_ID="1234", GITHUB_APP_PRIVATE_KEY=given)
        assert settings.github_credential.private_key == pem


@pytest.mark.parametrize(
    ("toml", "environment", "words"),
    [
        (None, {"ONELANE_REPO": "shop"}, "shop is not owner/name"),
        (None, {"ONELANE_SIGNALS": "CI"}, "CI is not like ci.yml"),
        (None, {"ONELANE_SEAT_LOGINS": "fede"}, "fede is not SEAT=LOGIN"),
        (None, {"GITHUB_TOKEN": "Bearer x"}, "GITHUB_TOKEN is wrong: it has a space"),
        (None, {"GITHUB_APP_ID": "1"}, "Set both"),
        (None, {"GITHUB_APP_ID": "1", "GITHUB_APP_PRIVATE_KEY": "no.pem"}, "neither an RSA"),
        (None, {"ONELANE_CONFIG": "absent.toml"}, "absent.toml cannot be read"),
        (TWO, {"GITHUB_TOKEN": ""}, "set GITHUB_TOKEN"),
        (TWO, {"ONELANE_REPO": "acme/api"}, "acme/api is listed twice"),
        (TWO.replace("channel", "chanel"), {}, "wrong at repository 2 chanel"),
        (TWO.encode("utf-16"), {}, "cannot be read as UTF-8 TOML"),
    ],
)
def test_a_wrong_setting_is_named_with_its_mend(load, toml, environment, words):
    with pytest.raises(CannotStart, match=words):
        load(toml, **environment)


def test_reruns_are_on_by_default_and_a_repository_can_have_no_signals():
    given = GitHubSettings(_env_file=None, onelane_repo="acme/shop", onelane_signals="None")
    rules = given.rules_for(given.watched[0])
    assert (rules.rerun_failed, rules.signals.listed) == (True, ())
