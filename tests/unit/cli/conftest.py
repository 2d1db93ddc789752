import os

import pytest
import responses

from onelane.sandbox.hubs import clean_environment


@pytest.fixture(autouse=True)
def empty_account(tmp_path, monkeypatch):
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hub(monkeypatch):
    """A scripted hub at http://hub.test, with no pauses between tries."""
    monkeypatch.setenv("ONELANE_URL", "http://hub.test")
    monkeypatch.setenv("ONELANE_TOKEN", "secret")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with responses.RequestsMock() as mock:
        yield mock
