"""A dummy CLAIM, posted, edited and released. It is in a thread, where no scan finds an owner."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial

from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.text import permalink
from onelane.bot.messaging.failures import CallFailed
from onelane.bot.ownership.claims import wire
from onelane.handlers.doctor.report import Diagnoses
from onelane.handlers.settings import Settings
from onelane.handlers.slack.api.client import BoardClient, checked
from onelane.handlers.slack.api.workspace import SlackWorkspace

_INTRODUCTION = "A test by `onelane doctor --sample`. The dummy claim in this thread owns nothing."
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 1.5  # keeps within Slack's 50 reads a minute
_SETTLES_WAITED = 3


class Sample:
    def __init__(
        self,
        found: Diagnoses,
        web: AsyncWebClient,
        workspace: SlackWorkspace,
        channel: str,
        settings: Settings,
    ) -> None:
        self._found = found
        self._web = web
        self._workspace = workspace
        self._channel = channel
        self._timing = settings.timing
        self._write = partial(
            wire.write, wire.DUMMY_ITEM, settings.onelane_seat, settings.onelane_human
        )
        self._lags: list[float] = []
        self._earlier: set[str | None] = {None}  # what a lagging read may still show

    async def run(self) -> None:
        thread = await self._post(_INTRODUCTION)
        # Elections read history, which a thread's replies are not in, so time that as well.
        if await self._await_change("Sample thread", partial(self._in_history, thread)):
            self._found.add(
                "Sample thread", True, permalink(self._workspace.url, self._channel, thread)
            )
        until = time.time() + self._timing.ttl
        later = until + max(self._timing.beat, 1)
        ts = await self._post(self._write(until), thread)
        try:
            await self._read_back("Sample posted", thread, ts, self._write(until))
            await self._edit("Sample edited", thread, ts, self._write(later))
        finally:
            await self._edit("Sample released", thread, ts, self._write(later, released=True))
        self._judge_lag()

    async def _post(self, text: str, thread: str | None = None) -> str:
        plain = {"mrkdwn": False, "parse": "none"} if thread else {}
        body = {"channel": self._channel, "text": text, "thread_ts": thread} | plain
        return str((await checked(self._web.api_call("chat.postMessage", json=body)))["ts"])

    async def _edit(self, step: str, thread: str, ts: str, text: str) -> None:
        await BoardClient(self._web, self._workspace.us).edit_claim(self._channel, ts, text)
        await self._read_back(step, thread, ts, text)

    async def _read_back(self, step: str, thread: str, ts: str, sent: str) -> None:
        stored = await self._await_change(step, partial(self._in_thread, thread, ts))
        self._earlier.add(sent)
        if stored == sent:
            self._found.add(step, True, f"read back unchanged after {self._lags[-1]:.2f} s")
        elif stored is not None:
            is_harmless = _meaning(stored) == _meaning(sent)
            mend = (
                "Onelane reads it the same. Check that other seats' scripts do."
                if is_harmless
                else "Keep ONELANE_SEAT and ONELANE_HUMAN to plain words, and check for an app or "
                "a policy that rewrites messages."
            )
            self._found.add(step, is_harmless, f"Slack stored it as {stored!r}", mend)

    async def _await_change(
        self, step: str, read: Callable[[], Awaitable[str | None]]
    ) -> str | None:
        acknowledged, pause = time.monotonic(), _FIRST_PAUSE_SECONDS
        allowed = _SETTLES_WAITED * self._timing.settle
        while (stored := await read()) in self._earlier:
            if (waited := time.monotonic() - acknowledged) > allowed:
                self._lags.append(waited)
                mend = "Slack took the write and has not shown it. Try again."
                self._found.add(step, False, f"not readable after {waited:.1f} s", mend)
                return None
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
        self._lags.append(time.monotonic() - acknowledged)
        self._earlier.add(stored)
        return stored

    async def _in_history(self, ts: str) -> str | None:
        call = self._web.conversations_history(
            channel=self._channel, latest=ts, inclusive=True, limit=1
        )
        return _text_of(ts, (await checked(call))["messages"])

    async def _in_thread(self, thread: str, ts: str) -> str | None:
        try:
            page = await checked(self._web.conversations_replies(channel=self._channel, ts=thread))
        except CallFailed as failure:
            if failure.error == "thread_not_found":  # the parent can lag too
                return None
            raise
        return _text_of(ts, page["messages"])

    def _judge_lag(self) -> None:
        lag, settle = max(self._lags), self._timing.settle
        detail = f"the slowest took {lag:.2f} s to read back, and an election waits {settle:g} s"
        mend = f"Raise ONELANE_SETTLE_SECONDS to {math.ceil(3 * lag)} or more."
        self._found.add("Lag", lag < settle, detail, mend if 2 * lag > settle else "")


def _text_of(ts: str, messages: list[dict[str, str]]) -> str | None:
    return next((message.get("text", "") for message in messages if message["ts"] == ts), None)


def _meaning(text: str) -> wire.Claim | None:
    """How it would be read if it named a real commit."""
    return wire.read(text.replace(wire.DUMMY_ITEM, wire.item_for("0" * 40)))
