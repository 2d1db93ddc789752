"""Slack's Web API: one paced attempt per call, and failures that say if it may have landed."""

import asyncio
import math
from collections.abc import Awaitable
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from onelane.bot.messaging.failures import UNANSWERED, UNREACHABLE, CallFailed, Fault
from onelane.bot.messaging.pacing import POST, Pacer, Quota, Rank, ranked
from onelane.bot.ownership.claims.annex import Annex, as_metadata
from onelane.bot.ownership.claims.calls import Read
from onelane.bot.ownership.claims.messages import Identity, Message, from_history
from onelane.common.certificates import distrust
from onelane.common.outgoing import new_session

_CALL_SECONDS = 10
_PAGE = 999
_REFETCH_PAGE = 200
_LONGEST_WAIT_SECONDS = 600  # in all, for one read that Slack rate-limits part-way

_FAULTS = {
    "message_not_found": Fault.GONE,
    **dict.fromkeys(
        ("internal_error", "fatal_error", "request_timeout", "service_unavailable"), Fault.UNCLEAR
    ),
    **dict.fromkeys(
        (
            "cant_update_message",
            "edit_window_closed",
            "cannot_dm_bot",
            "cannot_reply_to_message",
            "invalid_blocks",
            "invalid_blocks_format",
            "msg_blocks_too_long",
            "msg_too_long",
            "no_text",
            "restricted_action",
            "thread_not_found",
            "user_disabled",
            "user_not_found",
        ),
        Fault.REFUSED,
    ),
}


def slack_session(*traces: aiohttp.TraceConfig) -> aiohttp.ClientSession:
    return new_session(_CALL_SECONDS, *traces)


class _PacedClient(AsyncWebClient):
    def __init__(
        self, token: str, api_url: str, session: aiohttp.ClientSession, pacer: Pacer
    ) -> None:
        # The SDK's own retry posts twice when an answer is lost.
        super().__init__(token, base_url=api_url, session=session, retry_handlers=[])
        self._pacer = pacer

    async def _send(
        self, http_verb: str, api_url: str, req_args: dict[str, Any]
    ) -> AsyncSlackResponse:
        """Every method of the SDK ends here."""
        method = api_url.rpartition("/")[2]
        quota = Quota(method, req_args["json"]["channel"] if method == POST else None)
        await self._pacer.admit(quota)
        try:
            response = await super()._send(http_verb, api_url, req_args)
        except SlackApiError as error:
            if retry_after := _failure(error.response).retry_after:
                self._pacer.refused(quota, retry_after)
            raise
        if method == POST:
            self._pacer.posted(quota, response["channel"])
        return response


def web_client(
    token: str, api_url: str, session: aiohttp.ClientSession, pacer: Pacer | None = None
) -> AsyncWebClient:
    """With no pacer, it is for a command that makes its few calls and ends."""
    return _PacedClient(token, api_url, session, pacer or Pacer(math.inf))


async def checked(call: Awaitable[AsyncSlackResponse]) -> AsyncSlackResponse:
    try:
        return await call
    except SlackApiError as error:
        raise _failure(error.response) from error
    except aiohttp.ClientConnectorError as error:
        raise untrusted(error) or CallFailed(Fault.NOT_NOW, UNREACHABLE) from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise CallFailed(Fault.UNCLEAR, UNANSWERED) from error


def untrusted(error: BaseException) -> CallFailed | None:
    words = distrust(error)
    return CallFailed(Fault.NOT_NOW, f"Slack's {words}") if words else None


async def post_json(session: aiohttp.ClientSession, url: str, body: dict[str, Any]) -> None:
    """For a `response_url` or a webhook. The URL is a secret, so no error repeats it."""
    try:
        async with session.post(url, json=body, allow_redirects=False) as response:
            status = response.status
    except (aiohttp.ClientError, TimeoutError) as error:
        if words := distrust(error):
            raise CallFailed(Fault.NOT_NOW, f"its {words}") from None
        raise CallFailed(Fault.UNCLEAR, type(error).__name__) from None
    if status >= 300:
        fault = Fault.NOT_NOW if status == 429 or status >= 500 else Fault.REFUSED
        raise CallFailed(fault, f"HTTP {status}")


class BoardClient:
    """Implements `mirror.Channel`."""

    def __init__(self, web: AsyncWebClient, us: Identity) -> None:
        self._web = web
        self._us = us

    async def read(self, channel: str, read: Read) -> list[Message]:
        pager = _Pager(self._web, channel)
        found = await pager.since(read.oldest) + await pager.containing(read.refetch)
        return [from_history(message, self._us) for message in found]

    async def post_claim(self, channel: str, text: str, annex: Annex | None = None) -> str:
        metadata = as_metadata(annex) if annex else None
        call = self._web.chat_postMessage(
            channel=channel, text=text, mrkdwn=False, parse="none", metadata=metadata
        )
        with ranked(Rank.CLAIM):
            return str((await checked(call))["ts"])

    async def edit_claim(self, channel: str, ts: str, text: str, annex: Annex | None = None) -> str:
        metadata = as_metadata(annex) if annex else None
        call = self._web.chat_update(
            channel=channel, ts=ts, text=text, parse="none", metadata=metadata
        )
        with ranked(Rank.CLAIM):
            await checked(call)
        return ts


class _Pager:
    """The pages of one read. It gives all that was asked for, or raises."""

    def __init__(self, web: AsyncWebClient, channel: str) -> None:
        self._web = web
        self._channel = channel
        self._pages = 0
        self._waited = 0.0

    async def since(self, oldest: str) -> list[dict[str, Any]]:
        found, cursor = [], None
        while True:
            page = await self._page(oldest=oldest, cursor=cursor, limit=_PAGE)
            found += page["messages"]
            cursor = (page.get("response_metadata") or {}).get("next_cursor")
            if not cursor and page.get("has_more"):
                raise CallFailed(Fault.NOT_NOW, "history ended early")
            if not cursor:
                return found

    async def containing(self, stamps: tuple[str, ...]) -> list[dict[str, Any]]:
        """Those of these messages that still exist. Neighbours share a page."""
        found, wanted = [], set(stamps)
        while wanted:
            newest = max(wanted)
            limit = _REFETCH_PAGE if len(wanted) > 1 else 1
            page = await self._page(latest=newest, limit=limit)
            messages = page["messages"]
            if not messages and page.get("has_more"):
                raise CallFailed(Fault.NOT_NOW, "history gave an empty page")
            found += [message for message in messages if message["ts"] in wanted]
            reached = min(message["ts"] for message in messages) if page.get("has_more") else ""
            wanted = {ts for ts in wanted if ts < min(reached, newest)}
        return found

    async def _page(
        self,
        *,
        limit: int,
        oldest: str | None = None,
        latest: str | None = None,
        cursor: str | None = None,
    ) -> AsyncSlackResponse:
        while True:
            try:
                call = self._web.conversations_history(
                    channel=self._channel,
                    limit=limit,
                    oldest=oldest,
                    latest=latest,
                    inclusive=None if latest is None else True,
                    cursor=cursor,
                    include_all_metadata=True,
                )
                # A claim's calls do not wait, and a long read would run into the limit.
                with ranked(Rank.ALARM if cursor else Rank.CLAIM):
                    page = await checked(call)
            except CallFailed as failure:
                # Starting a long read again would meet the same limit at the same page, for ever.
                is_too_long = self._waited > _LONGEST_WAIT_SECONDS
                if not (self._pages and failure.retry_after) or is_too_long:
                    raise
                self._waited += failure.retry_after
                await asyncio.sleep(failure.retry_after)
            else:
                self._pages += 1
                return page


def _failure(response: Any) -> CallFailed:
    # For a body that is not JSON, the SDK gives aiohttp's response instead of its own.
    status = getattr(response, "status_code", None) or response.status
    data = getattr(response, "data", None)
    if status == 429:
        retry_after = float(response.headers.get("Retry-After", 1))
        return CallFailed(Fault.NOT_NOW, "ratelimited", retry_after)
    if status >= 500 or not isinstance(data, dict) or "error" not in data:
        return CallFailed(Fault.UNCLEAR, f"HTTP {status}")
    fault = _FAULTS.get(data["error"], Fault.NOT_NOW)
    return CallFailed(fault, data["error"], needed_scope=data.get("needed"))
