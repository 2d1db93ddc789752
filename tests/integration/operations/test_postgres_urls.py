"""The URLs and databases that hosts hand out."""

import secrets

import pytest
from structlog.testing import capture_logs

from onelane.bot.core.store import StoreError
from onelane.storage import transfer
from onelane.storage.database import open_store
from onelane.storage.postgres_url import translate
from tests.support import databases, released
from tests.support.cluster import Cluster


@pytest.fixture(scope="module")
def server():
    databases.server_url()  # skips where there is no PostgreSQL
    with Cluster(tls=True) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def no_settings_of_libpq(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("PGSSLMODE", "PGSSLROOTCERT"):
        monkeypatch.delenv(name, raising=False)


async def ask(url, sql="SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"):
    async with open_store(url) as store:
        return (await store.driver.fetch(sql))[0][0]


@pytest.mark.parametrize(
    "parameters",
    [
        "sslmode=require&connect_timeout=10&application_name=mine",
        "channel_binding=prefer&gssencmode=disable&sslsni=1&sslcompression=0",
        "keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=5",
        "sslmode=require&supa=base-pooler.x&pool_mode=session&pgbouncer=false",
        "schema=public&connection_limit=5&pool_timeout=0&connect_timeout=0",
        "sslmode=disable&ssl=true&target_session_attrs=read-write&sslrootcert=&",
    ],
)
async def test_it_connects(server, parameters):
    assert await ask(f"{server.url}?{parameters}") is True


async def test_settings_reach_the_server_and_text_stays_whole(server):
    url = f"{server.url}?options=-c%20work_mem%3D9MB&client_encoding=LATIN1"
    assert await ask(url, "SELECT current_setting('work_mem') || '🚀'") == "9MB🚀"


async def test_channel_binding_is_replaced_by_checking_the_certificate(server, monkeypatch):
    by_address = f"{server.url}?sslmode=require&channel_binding=require"
    by_name = by_address.replace("127.0.0.1", "localhost")
    for url in (by_name, f"{by_address}&sslrootcert={server.certificate}"):
        with pytest.raises(StoreError, match=r"cannot do channel_binding.*sslrootcert=FILE"):
            await ask(url)
    assert await ask(f"{by_name}&sslrootcert={server.certificate}") is True

    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))  # as if a public authority's
    with capture_logs() as logs:
        assert await ask(by_name) is True
    assert [it["event"] for it in logs] == ["channel_binding_replaced"]
    assert await ask(f"{by_name.partition('?')[0]}?sslrootcert=system") is True


@pytest.mark.parametrize(
    ("parameter", "problem"),
    [
        ("gssencmode=require", "cannot do what gssencmode"),
        ("require_auth=scram-sha-256", "cannot do what require_auth"),
        ("channel_binding=required", "cannot do what channel_binding"),
        ("sslmode=yes", "sslmode must be one of"),
        ("sslrootcert=missing.crt", "sslrootcert names in the URL does not exist"),
        ("pgbouncer=true", "session-mode URL"),
        ("connect_timeout=soon", "whole number of seconds"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(parameter, problem):
    with pytest.raises(StoreError, match=problem):
        translate(f"postgresql://me:hunter2@127.0.0.1/db?{parameter}")


async def database_in(encoding, server):
    name = f"test_{secrets.token_hex(4)}"
    create = f"CREATE DATABASE {name} ENCODING {encoding} TEMPLATE template0"
    await databases.execute(server.url, create)
    return server.url.removesuffix("postgres") + name


async def test_a_latin1_database_is_refused_but_can_be_read(server, tmp_path):
    url = await database_in("LATIN1", server)
    with pytest.raises(StoreError, match=r"encoding is LATIN1.*createdb --encoding=UTF8"):
        await ask(url)
    with pytest.raises(StoreError, match="no Onelane data"):
        await transfer.back_up(url, tmp_path / "backup.db")


async def test_a_database_with_no_encoding_holds_any_text(server, tmp_path):
    url = await database_in("SQL_ASCII", server)
    await transfer.restore(released.unpack("backup", tmp_path / "backup.db"), url)
    assert "🚀" in await ask(url, "SELECT title FROM tasks WHERE title LIKE 'Zo%'")
