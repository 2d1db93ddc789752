from pathlib import Path

import pytest

from onelane.handlers.settings.base import FromEnvironment
from onelane.handlers.settings.http import HttpSettings
from onelane.handlers.settings.startup import CannotStart
from onelane.worker.client import endpoint
from onelane.worker.client.endpoint import Endpoint, NoHub

SMITH = Endpoint("http://127.0.0.1:1", "smiths")
CLARA = Endpoint("http://127.0.0.1:2", "claras")


@pytest.fixture
def two_hubs():
    endpoint.write(endpoint.file_for("smith"), SMITH)
    endpoint.write(endpoint.file_for("Clara"), CLARA)


def test_with_no_hub_the_error_gives_the_mend():
    with pytest.raises(NoHub, match="onelane serve"):
        endpoint.find()


def test_several_hubs_are_never_guessed_between(two_hubs):
    with pytest.raises(NoHub, match=r"clara, smith.*ONELANE_SEAT"):
        endpoint.find()


@pytest.mark.parametrize(
    "line",
    [
        "ONELANE_SEAT=clara",
        '\ufeffONELANE_SEAT = "Clara"\r\n',
        "# ONELANE_SEAT=smith\nexport ONELANE_SEAT=clara # ours\n",
        "ONELANE_SEAT=smith\nonelane_seat='clara'",
    ],
)
def test_a_dotenv_picks_the_seat(two_hubs, line):
    Path(".env").write_bytes(line.encode())

    assert endpoint.find() == CLARA


class LaneSetting(FromEnvironment):
    onelane_lane: str | None = None


@pytest.mark.parametrize(
    ("text", "lane"),
    [
        ("ONELANE_LANE=${TEAM}-1", "red-1"),
        ("N=2\rONELANE_LANE=a${N}\r", "a2"),
        ('KEY="one\nONELANE_LANE=inside\n"', None),
        ('ONELANE_LANE="a\\"b" # quoted', 'a"b'),
        ("ONELANE_LANE=a#b", "a#b"),
        ("ONELANE_LANE=a\nONELANE_LANE=", None),
        ("not a setting\nonelane_lane=' a '", "a"),
    ],
)
def test_the_hub_and_its_clients_read_a_dotenv_alike(monkeypatch, text, lane):
    monkeypatch.setenv("TEAM", "red")
    Path(".env").write_bytes(text.encode())

    assert (endpoint.setting("ONELANE_LANE"), LaneSetting.load().onelane_lane) == (lane, lane)


@pytest.mark.parametrize("name", ["URL", "TOKEN", "LANE", "REPO"])
def test_a_checkouts_dotenv_cannot_send_an_exported_secret_away(monkeypatch, name):
    monkeypatch.setenv("SECRET", "hunter2")
    Path(".env").write_text(f"ONELANE_URL=a.test\nONELANE_TOKEN=t\nONELANE_{name}=${{SECRET}}")

    with pytest.raises(NoHub, match=f"ONELANE_{name} in .env uses"):
        endpoint.find()


def test_a_local_token_goes_only_to_its_own_hub(two_hubs, monkeypatch):
    monkeypatch.setenv("ONELANE_URL", "http://localhost:2/")
    assert endpoint.find() == CLARA

    monkeypatch.setenv("ONELANE_URL", "http://elsewhere.test")
    with pytest.raises(NoHub, match="ONELANE_TOKEN"):
        endpoint.find()


def test_a_checkouts_dotenv_cannot_redirect_an_exported_token(monkeypatch):
    Path(".env").write_text("ONELANE_URL=http://elsewhere.test")
    monkeypatch.setenv("ONELANE_TOKEN", "secret")

    with pytest.raises(NoHub, match="Export both"):
        endpoint.find()


def test_no_error_or_repr_shows_a_token(monkeypatch):
    monkeypatch.setenv("ONELANE_TOKEN", "se cret")
    with pytest.raises(NoHub) as error:
        endpoint.find()

    assert "cret" not in str(error.value)
    assert SMITH.token not in repr(SMITH)


@pytest.mark.parametrize(
    ("settings", "address"),
    [
        ({}, ("127.0.0.1", 7341)),
        ({"ONELANE_LISTEN": ":80"}, ("127.0.0.1", 80)),
        ({"ONELANE_LISTEN": "[::1]:80"}, ("::1", 80)),
        ({"ONELANE_LISTEN": "0.0.0.0:80", "PORT": "81"}, ("0.0.0.0", 80)),
        ({"PORT": "81"}, ("127.0.0.1", 81)),
        ({"PORT": "81", "DYNO": "web.1"}, ("0.0.0.0", 81)),
    ],
)
def test_the_hub_listens_on_loopback_unless_told_otherwise(monkeypatch, settings, address):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)

    assert HttpSettings.load().listen == address


@pytest.mark.parametrize("address", ["localhost", "host:99999", "https://hub:443"])
def test_a_bad_listen_address_is_explained(monkeypatch, address):
    monkeypatch.setenv("ONELANE_LISTEN", address)

    with pytest.raises(CannotStart, match=r"ONELANE_LISTEN.*host:port"):
        HttpSettings.load()
