import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient


@pytest.fixture
def web(slack, app):
    return AsyncWebClient(app.bot_token, base_url=slack.api_url, retry_handlers=[])


async def test_posts_are_limited_by_channel_and_other_calls_by_method(slack, app, web):
    slack.limits.speedup = 0.001
    one, other = slack.add_channel("one", app), slack.add_channel("other", app)
    for allowed, call in (
        (3, lambda: web.chat_postMessage(channel=one.id, text="x")),
        (3, lambda: web.chat_postMessage(channel=other.id, text="x")),
        (20, web.conversations_list),
    ):
        for _ in range(allowed):
            await call()
        with pytest.raises(SlackApiError) as refusal:
            await call()
        assert refusal.value.response.status_code == 429
        assert float(refusal.value.response.headers["Retry-After"]) > 0
    assert len(slack.messages(one)) == 3


async def test_long_text_is_split_between_lines_where_it_has_any(slack, app, web):
    channel = slack.add_channel("one", app)
    await web.chat_postMessage(channel=channel.id, text=f"{'a' * 3000}\n{'b' * 4001}")
    assert [it.text for it in slack.messages(channel)] == ["a" * 3000, "b" * 4000, "b"]
