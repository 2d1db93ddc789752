"""Calling out from a machine that has a ~/.netrc, a proxy or an authority of its own."""

import asyncio
import socket
from base64 import b64encode

import pytest
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from yarl import URL

from onelane.bot.messaging.failures import CallFailed
from onelane.common.github.client import GitHub, GitHubFailed
from onelane.common.outgoing import new_session, proxy_for
from onelane.handlers.slack.api import connection
from onelane.handlers.slack.api.client import post_json, slack_session, web_client
from onelane.handlers.slack.api.workspace import identify
from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import HubClient, HubUnreachable
from tests.support.network import relay, self_signed


@pytest.fixture
def netrc(world, tmp_path, monkeypatch):
    path = tmp_path / "netrc"
    path.write_text("machine 127.0.0.1 login me password mine\ndefault login any password ours")
    monkeypatch.setenv("NETRC", str(path))


@pytest.fixture
def tls(world, tmp_path, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    return self_signed(tmp_path / "authority.pem")


@pytest.fixture
def settings(world, github):
    repository = github.add_repository()
    return world.environment(
        ONELANE_REPO=repository.name, GITHUB_TOKEN=github.token, GITHUB_API_URL=github.api_url
    )


@pytest.mark.parametrize("command", ["doctor", "gate open", "scan"])
async def test_a_netrc_does_not_disturb_a_command(netrc, settings, onelane, command):
    ran = await onelane(*command.split(), **settings)
    assert ran.code == 0, ran


async def test_a_hub_connects_despite_a_netrc_and_a_proxy_that_is_down(netrc, world, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        await asyncio.wait_for(world.start(), 20)
        assert "green" in (await world.command(world.ada, "/redmain status")).texts[0]


async def test_neither_a_webhook_nor_its_proxy_gets_a_netrc_password(netrc, world, monkeypatch):
    heard = []
    async with relay(world.slack.api_url, heard=heard) as url, slack_session() as session:
        monkeypatch.setenv("http_proxy", str(URL(url).origin()))
        await post_json(session, f"{url}auth.test", {})
        await post_json(session, str(URL(f"{url}auth.test").with_host("hooks.test")), {})
    assert b"POST http://hooks.test" in b"".join(heard)
    assert b"authorization" not in b"".join(heard).lower()


async def test_slack_is_called_through_a_proxy_with_its_password(world, monkeypatch):
    heard = []
    async with relay(world.slack.api_url, heard=heard) as url, slack_session() as session:
        monkeypatch.setenv("http_proxy", f"http://me:p%40ss@127.0.0.1:{URL(url).port}")
        web = web_client(world.app().bot_token, str(URL(url).with_host("slack.test")), session)
        assert (await identify(web)).bot_name == "smith"
    assert b"Proxy-Authorization: Basic " + b64encode(b"me:p@ss") in b"".join(heard)


@pytest.mark.parametrize(
    ("url", "proxy"),
    [
        ("https://api.github.test", "http://secure.test:3128"),
        ("wss://wss.slack.test", "http://secure.test:3128"),
        ("http://hooks.test", "http://plain.test:3128"),
        ("https://git.inside.test", None),
        ("wss://wss.inside.test", None),
    ],
)
async def test_the_environment_chooses_the_proxy(world, monkeypatch, url, proxy):
    monkeypatch.setenv("HTTPS_PROXY", "http://secure.test:3128")
    monkeypatch.setenv("http_proxy", "plain.test:3128")
    monkeypatch.setenv("NO_PROXY", "other.test, .inside.test")
    assert proxy_for(URL(url), suggested=URL("http://sdk.test")) == (proxy and URL(proxy))


async def test_doctor_names_an_untrusted_certificate_and_its_mend_works(
    tls, world, github, settings, onelane, tmp_path
):
    async with relay(world.slack.api_url, tls=tls) as slack, relay(github.api_url, tls=tls) as api:
        settings |= {"ONELANE_SLACK_API_URL": slack, "GITHUB_API_URL": api}
        del settings["ONELANE_SANDBOX_SPEEDUP"]  # which is for plain HTTP alone
        refused, mended = await asyncio.gather(
            onelane("doctor", **settings),
            onelane("doctor", **settings, SSL_CERT_FILE=str(tmp_path / "authority.pem")),
        )
    failed = [line for line in (refused.out + refused.err).splitlines() if "FAILED" in line]
    assert ["certificate is not trusted (self" in line for line in failed] == [True] * 3
    assert (refused.out + refused.err).count("Export SSL_CERT_FILE") == 3
    assert (refused.code, mended.code) == (1, 0)


async def test_an_untrusted_webhook_is_named_without_its_url(tls, world):
    async with relay(world.slack.api_url, tls=tls) as url, slack_session() as session:
        with pytest.raises(CallFailed, match=r"not trusted.*SSL_CERT_FILE") as failure:
            await post_json(session, f"{url}hush", {})
    assert "hush" not in failure.value.error


async def test_a_certificate_for_another_host_has_another_mend(tls, api, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    async with relay(api.url, tls=tls) as url:
        client = HubClient(Endpoint(url.replace("127.0.0.1", "localhost"), api.token), retries=0)
        with pytest.raises(HubUnreachable, match=r"mismatch.*Check the URL"):
            await asyncio.to_thread(client.call, "task list")


async def test_an_untrusted_github_raises_the_alarm_at_once(tls, github):
    async with relay(github.api_url, tls=tls) as url, new_session(10) as session:
        with pytest.raises(GitHubFailed, match=r"not trusted.*SSL_CERT_FILE") as failure:
            await GitHub(session, url, github.token).get("acme/shop", "", dict)
    assert failure.value.needs_a_person


async def test_a_client_names_an_untrusted_hub_and_its_mend_works(tls, api, tmp_path, monkeypatch):
    async with relay(api.url, tls=tls) as url:

        def call():
            return HubClient(Endpoint(url, api.token), retries=0).call("task list")

        with pytest.raises(HubUnreachable, match=r"not trusted.*SSL_CERT_FILE"):
            await asyncio.to_thread(call)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
        with pytest.raises(HubUnreachable, match=r"missing\.pem"):
            await asyncio.to_thread(call)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert (await asyncio.to_thread(call))["tasks"] == []


async def test_a_socket_alone_being_untrusted_is_logged_with_its_mend(tls, world, monkeypatch):
    """As behind a proxy that inspects only some hosts."""
    logged = asyncio.Queue()
    monkeypatch.setattr(connection.log, "error", lambda event, error: logged.put_nowait(error))
    await world.start()
    async with relay(world.slack.api_url, tls=tls) as url:

        async def untrusted_url(client):
            return url.replace("https", "wss")

        monkeypatch.setattr(SocketModeClient, "issue_new_wss_url", untrusted_url)
        await world.slack.disconnect(world.app())
        assert "Export SSL_CERT_FILE" in await logged.get()
