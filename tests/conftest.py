import gc
import math
import os

import pytest
import structlog
from hypothesis import settings

from onelane.sandbox.github import GitHub
from onelane.sandbox.hubs import clean_environment
from onelane.sandbox.slack import Slack
from tests.support import browser, databases
from tests.support.no_agents import path_without_agents
from tests.support.seat import Clock, Seat
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# By default each logged exception is drawn with its locals, which takes a sixth of a second.
structlog.configure([structlog.processors.format_exc_info, structlog.processors.KeyValueRenderer()])


def pytest_addoption(parser):
    parser.addoption(
        "--all-on-postgres", action="store_true", help="run every test of a seat on both databases"
    )


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every module and test


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if "postgres" not in metafunc.fixturenames or test.get_closest_marker("sqlite"):
        return
    if test.get_closest_marker("postgres"):
        metafunc.parametrize("postgres", ["postgres"], indirect=True)
    elif test.nodeid.startswith(databases.ON_BOTH) or metafunc.config.option.all_on_postgres:
        metafunc.parametrize("postgres", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
async def postgres(request):
    """The URL of an empty PostgreSQL database, or None when the test is running on SQLite."""
    if getattr(request, "param", "sqlite") == "sqlite":
        yield None
    else:
        async with databases.empty_postgres(databases.server_url()) as url:
            yield url


@pytest.fixture
def database_url(postgres, tmp_path):
    """Where `seat` keeps its state."""
    return postgres or f"sqlite:///{tmp_path}/seat.db"


@pytest.fixture
async def open_seat(tmp_path, postgres):
    """Opens one more model on the test's database: a replica, or the same hub after a restart."""
    seats, clock = [], Clock()

    async def open_one(**policy):
        seats.append(await Seat.open(postgres or tmp_path / "seat.db", clock, **policy))
        return seats[-1]

    yield open_one
    for seat in seats:
        await seat.close()


@pytest.fixture
async def seat(open_seat):
    return await open_seat()


@pytest.fixture(autouse=True, scope="session")
def _only_pinned_agents(tmp_path_factory):
    if "PINNED_AGENTS" not in os.environ:
        os.environ["PATH"] = path_without_agents(tmp_path_factory.mktemp("path"))


@pytest.fixture
def chromium():
    return browser.chromium_or_skip()


@pytest.fixture
async def github():
    async with GitHub() as github:
        yield github


@pytest.fixture
async def world(tmp_path, monkeypatch, postgres):
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    async with Slack(speedup=math.inf) as slack:
        world = World(slack, tmp_path, postgres)
        yield world
        await world.stop()
