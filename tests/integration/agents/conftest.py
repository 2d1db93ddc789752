import pytest

from tests.support.machine import Machine


@pytest.fixture
async def machine(world, tmp_path):
    machine = Machine(tmp_path)
    yield machine
    await machine.stop()


@pytest.fixture
def checkout(machine, monkeypatch):
    folder = machine.clone()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(machine.folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder
