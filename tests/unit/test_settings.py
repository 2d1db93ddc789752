import pytest
from pydantic import ValidationError

from onelane.handlers.settings import Settings
from onelane.handlers.settings.startup import CannotStart

REQUIRED = {
    "slack_bot_token": "xoxb-1",
    "slack_app_token": "xapp-1",
    "slack_bridge_channel": "C1",
    "onelane_seat": "smith",
    "onelane_human": "Gera",
    "onelane_admins": "U01",
}


def settings(**typed):
    return Settings(_env_file=None, **REQUIRED | typed)


def test_ids_are_read_as_people_paste_them():
    typed = "<@U012AB3CD>; u012ab3cd, @WABCDEFGH"
    assert settings(onelane_admins=typed).policy.admins == ("U012AB3CD", "WABCDEFGH")


@pytest.mark.parametrize("setting", ["onelane_admins", "onelane_members", "onelane_siblings"])
@pytest.mark.parametrize("name", ["walter", "@Ursula", "U01, will_b"])
def test_a_name_is_not_taken_for_an_id(setting, name):
    with pytest.raises(ValidationError, match="is not a Slack user id"):
        settings(**{setting: name})


@pytest.mark.parametrize("word", ["workspace", "WORKSPACE"])
def test_only_members_can_be_the_whole_workspace(word):
    assert settings(onelane_members=word).policy.members is None
    with pytest.raises(ValidationError, match="is not a Slack user id"):
        settings(onelane_admins=word)


@pytest.mark.parametrize("url", ["hooks.example.com/services/x", "#alerts", " "])
def test_a_webhook_that_could_never_be_called_is_refused(url):
    with pytest.raises(ValidationError, match="should start with https://"):
        settings(onelane_alarm_webhook=url)


@pytest.mark.parametrize("setting", ["ONELANE_ADMINS", "ONELANE_REPO", "ONELANE_LISTEN"])
@pytest.mark.parametrize("token", ["xoxb-1-Hunter2", "ghp_Hunter2" + "x" * 29])
def test_a_token_in_the_wrong_setting_is_not_repeated(setting, token, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(setting, token)
    with pytest.raises(CannotStart, match=f"{setting} is wrong") as error:
        Settings.load()
    assert "hunter2" not in str(error.value).lower()
