import os

import pytest

from onelane.sandbox.model import ScriptedModel
from tests.real_agents import isolation, pinned
from tests.real_agents.team import Team
from tests.support.machine import Machine


@pytest.fixture(autouse=True, scope="session")
def _only_in_isolation():
    if not isolation.is_isolated():
        reason = isolation.obstacle() or "use `make test-agents`"
        pytest.skip(f"Real agents run only in isolation: {reason}")


@pytest.fixture(params=pinned.AGENTS)
def agent(request):
    return request.param


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model


@pytest.fixture
def environment(model, tmp_path):
    """The isolation's few variables, with a home of this test's own that leads to its model."""
    return os.environ | model.settings(tmp_path / "home")


@pytest.fixture
async def team(agent, model, tmp_path, monkeypatch):
    """This process lives on its machine too, and so finds its hub."""
    machine = Machine(tmp_path)
    machine.environment |= model.settings(tmp_path) | {"ONELANE_LISTEN": "127.0.0.1:0"}
    for name, value in machine.environment.items():
        monkeypatch.setenv(name, value)
    team = Team(machine, agent)
    with team.remote_origin():
        yield team
        await team.stop()
