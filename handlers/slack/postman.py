"""Putting a notice into Slack. Implements `courier.Transport`."""

import time

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.actors import Address
from onelane.bot.core.text import escape, plain
from onelane.bot.messaging.courier import MessageRef
from onelane.bot.messaging.failures import CallFailed, Fault
from onelane.bot.messaging.outbox import Blocks, Notice, destination
from onelane.handlers.slack.api.client import checked, post_json
from onelane.handlers.slack.kit import Json, Kit
from onelane.handlers.slack.markup import LONGEST_EDIT, LONGEST_POST, Voice

# The board is worth retrying through these. A message to one person or thread is not.
_NO_SUCH_PLACE = ("channel_not_found", "not_in_channel", "is_archived")
_SKEW_SECONDS = 60


class SlackPostman:
    def __init__(
        self, web: AsyncWebClient, session: aiohttp.ClientSession, voice: Voice, webhook: str | None
    ) -> None:
        self._web = web
        self._session = session
        self._voice = voice
        self._webhook = webhook
        self._started_at = time.time()

    async def deliver(self, notice: Notice) -> MessageRef:
        address = notice.address
        if address is None:
            await call_webhook(self._session, self._webhook, notice)
            return None
        limit = LONGEST_EDIT if notice.topic or notice.ts else LONGEST_POST
        kit = Kit(self._voice, in_thread=bool(address.thread_ts))
        body = kit.message(notice.text, notice.buttons or (), limit)
        if notice.blocks:
            body["blocks"] = notice.blocks
        elif notice.buttons:
            body["blocks"][0]["block_id"] = f"notice:{notice.id}:{notice.created_at:.0f}"
        if address.response_url:
            thread = {"thread_ts": address.thread_ts} if address.thread_ts else {}
            await respond(self._session, address.response_url, body | thread)
            return None
        try:
            return await self._put(notice, address, body)
        except CallFailed as failure:
            if failure.error in _NO_SUCH_PLACE:
                raise CallFailed(Fault.REFUSED, failure.error) from failure
            raise

    async def _put(self, notice: Notice, address: Address, body: Json) -> MessageRef:
        landed: MessageRef
        if notice.channel and notice.ts:
            landed = notice.channel, notice.ts
        else:
            try:
                landed = await self._earlier_post(notice, address, body)
            except CallFailed as failure:
                if not failure.needed_scope:
                    raise
                landed = None  # an older app cannot look, and twice is better than never
        if landed:
            call = self._web.chat_update(channel=landed[0], ts=landed[1], parse="none", **body)
        else:
            call = self._web.chat_postMessage(
                channel=destination(address),
                thread_ts=address.thread_ts,
                unfurl_links=False,
                **body,
            )
        posted = await checked(call)
        return posted["channel"], posted["ts"]

    async def _earlier_post(self, notice: Notice, address: Address, body: Json) -> MessageRef:
        """A message whose first post lost its answer is found by the id of its first block."""
        may_have_landed = notice.attempts or notice.created_at < self._started_at
        mark = _first_block_id(body.get("blocks"))
        if not (may_have_landed and mark):
            return None
        if (channel := destination(address)) == address.user:
            channel = (await checked(self._web.conversations_open(users=channel)))["channel"]["id"]
        recent: Json = {"oldest": f"{notice.created_at - _SKEW_SECONDS:.6f}", "limit": 999}
        if address.thread_ts:
            call = self._web.conversations_replies(channel=channel, ts=address.thread_ts, **recent)
        else:
            call = self._web.conversations_history(channel=channel, **recent)
        for message in (await checked(call))["messages"]:
            if _first_block_id(message.get("blocks")) == mark:
                return channel, message["ts"]
        return None


async def call_webhook(session: aiohttp.ClientSession, url: str | None, notice: Notice) -> None:
    if url is None:
        raise CallFailed(Fault.REFUSED, "ONELANE_ALARM_WEBHOOK is no longer set")
    await post_json(session, url, {"text": escape(plain(notice.text))})


async def respond(
    session: aiohttp.ClientSession, url: str, body: Json, *, replacing: bool = False
) -> None:
    """Unless it is told otherwise, a click's `response_url` overwrites the clicked message."""
    privately = {} if replacing else {"response_type": "ephemeral"}
    await post_json(session, url, {**body, "replace_original": replacing, **privately})


def _first_block_id(blocks: Blocks | None) -> str | None:
    return blocks[0].get("block_id") if blocks else None
