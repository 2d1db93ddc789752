import pytest

from tests.support.landing_site import Site
from tests.support.machine import Machine


@pytest.fixture
async def site(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = Site(Machine(tmp_path))
    await site.start_hub()
    yield site
    await site.machine.stop()
    await site.stop_hub()
