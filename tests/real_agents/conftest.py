import os

import pytest

from onelane.sandbox.model import ScriptedModel
from tests.real_agents import isolation, pinned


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
