import os

import pytest

from tests.support.machine import Machine


@pytest.fixture
async def machine(tmp_path, monkeypatch):
    """This process lives on it too."""
    machine = Machine(tmp_path)
    machine.environment |= {"ONELANE_LISTEN": "127.0.0.1:0", "TERM": "xterm"}
    for name in os.environ.keys() - machine.environment.keys():
        monkeypatch.delenv(name)
    for name, value in machine.environment.items():
        monkeypatch.setenv(name, value)
    yield machine
    await machine.stop()


@pytest.fixture
def checkout(machine, monkeypatch):
    monkeypatch.chdir(folder := machine.clone())
    return folder
