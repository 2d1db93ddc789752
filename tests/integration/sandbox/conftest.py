import math
from copy import deepcopy

import pytest
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from onelane.sandbox.slack import Slack

MANIFEST = {
    "display_information": {"name": "probe"},
    "features": {
        "app_home": {"home_tab_enabled": True},
        "slash_commands": [{"command": "/echo", "should_escape": True}, {"command": "/raw"}],
        "shortcuts": [{"type": "message", "callback_id": "file_it"}],
    },
    "oauth_config": {
        "scopes": {
            "bot": [
                "app_mentions:read",
                "channels:history",
                "channels:read",
                "chat:write",
                "commands",
            ]
        }
    },
    "settings": {
        "event_subscriptions": {
            "bot_events": ["app_home_opened", "app_mention", "message.channels"]
        },
        "interactivity": {"is_enabled": True},
    },
}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def manifest():
    return deepcopy(MANIFEST)


@pytest.fixture
async def slack(request):
    async with Slack(**{"speedup": math.inf} | getattr(request, "param", {})) as slack:
        yield slack


@pytest.fixture
def app(slack):
    return slack.install(MANIFEST)


@pytest.fixture
def ada(slack):
    return slack.add_person("ada")


@pytest.fixture
def board(slack, app, ada):
    return slack.add_channel("board", app, ada)


@pytest.fixture
def client_for(slack):
    return lambda token: AsyncWebClient(token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
def client(client_for, app):
    return client_for(app.bot_token)


@pytest.fixture
def history(client, board):
    async def texts(**args):
        page = await client.conversations_history(channel=board.id, **args)
        return [message["text"] for message in page["messages"]]

    return texts


@pytest.fixture
def refused():
    async def response(call):
        with pytest.raises(SlackApiError) as caught:
            await call
        return caught.value.response

    return response


@pytest.fixture
async def connect(slack, client_for):
    handlers = []

    async def start(app):
        bolt = AsyncApp(
            client=client_for(app.bot_token),
            ignoring_self_events_enabled=False,
            process_before_response=True,
        )
        handlers.append(AsyncSocketModeHandler(bolt, app.app_token))
        before = slack.connections(app)
        await handlers[-1].connect_async()
        await slack.until(lambda: slack.connections(app) > before)
        return bolt

    yield start
    for handler in handlers:
        await handler.close_async()


@pytest.fixture
async def bolt(connect, app):
    return await connect(app)


@pytest.fixture
async def heard(slack, bolt, app):
    """Waits for Bolt to have been handed this many events, and returns their payloads."""
    bodies = []

    async def keep(body):
        bodies.append(body)

    for kind in ("message", "app_mention", "warm_up"):
        bolt.event(kind)(keep)
    # Bolt calls auth.test on its first event, which later ones could overtake.
    slack.send_event(app, {"type": "warm_up"})
    await slack.until(lambda: bodies)
    bodies.clear()

    async def wait(count):
        await slack.until(lambda: len(bodies) >= count)
        return bodies

    return wait
