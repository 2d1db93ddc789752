"""A Slack thread as a task's context."""

import asyncio
from collections.abc import AsyncIterator

import structlog

from onelane.bot.core.actors import Address
from onelane.bot.core.text import shortened
from onelane.bot.messaging.failures import CallFailed
from onelane.common.redaction import redacted
from onelane.handlers.slack.api.client import checked
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.kit import Json
from onelane.handlers.slack.markup import typed

_LONGEST = 12_000
_LONGEST_MESSAGE = 3_000
_PAGE = 999
_READ_SECONDS = 10

log = structlog.get_logger()


async def of_thread(door: SlackDoor, thread: Address, request_ts: str) -> str:
    """All but the request itself and our own words. If it cannot be read, it says so."""
    try:
        async with asyncio.timeout(_READ_SECONDS):
            messages = [it async for it in _messages(door, thread)]
    except (CallFailed, TimeoutError) as failure:
        why = str(failure) or "Slack was too slow"
        log.warning("thread_not_read", channel=thread.channel, error=why)
        return f"This was asked for in a Slack thread, which could not be read ({why})."
    theirs = (it for it in messages if it["ts"] != request_ts and not door.workspace.us.wrote(it))
    return _fitted([line for it in theirs if (line := _line(it))])


async def _messages(door: SlackDoor, thread: Address) -> AsyncIterator[Json]:
    channel, ts, cursor = str(thread.channel), str(thread.thread_ts), None
    seen = set[str]()  # each page begins with the parent
    while True:
        call = door.web.conversations_replies(channel=channel, ts=ts, limit=_PAGE, cursor=cursor)
        page = await checked(call)
        for message in page["messages"]:
            if message["ts"] not in seen:
                seen.add(message["ts"])
                yield message
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return


def _line(message: Json) -> str:
    """An alert from another app often has its words only in attachments."""
    attached = (it.get("fallback") or it.get("text") for it in message.get("attachments", ()))
    files = (f"[a file: {it.get('name', 'unnamed')}]" for it in message.get("files", ()))
    text = typed("\n".join(filter(None, (message.get("text"), *attached, *files)))).strip()
    author = message.get("username") or f"@{message.get('user') or message.get('bot_id')}"
    # Indented, so that a message cannot pass its later lines off as somebody else's.
    words = shortened(redacted(text), _LONGEST_MESSAGE).replace("\n", "\n  ")
    return words and f"{author}: {words}"


def _fitted(said: list[str]) -> str:
    """The first message says what a thread is about, and the last ones where it has got to."""
    first, latest = said[:1], list[str]()
    room = _LONGEST - sum(map(len, first))
    for line in reversed(said[1:]):
        if (room := room - len(line) - 1) < 0:
            break
        latest.insert(0, line)
    left_out = len(said) - len(first) - len(latest)
    return "\n".join([*first, *[f"[{left_out} messages are left out]"] * bool(left_out), *latest])
