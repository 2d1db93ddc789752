"""Slack's messages and events, reduced to what the protocol needs."""

from collections.abc import Container, Mapping
from hashlib import sha256
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.ownership.claims import annex, hold_wire, wire

Payload = Mapping[str, Any]


class Identity(Struct, frozen=True):
    """Who this hub is in Slack."""

    user_id: str
    bot_id: str

    def wrote(self, message: Payload) -> bool:
        return message.get("user") == self.user_id or message.get("bot_id") == self.bot_id


class Message(Struct, frozen=True):
    ts: str
    thread_ts: str  # its own ts when it is top-level
    author: str
    is_ours: bool
    by_app: bool
    claim: wire.Claim | None
    digest: str
    is_deleted: bool = False

    @property
    def is_top_level(self) -> bool:
        return self.thread_ts == self.ts

    def can_own(self, siblings: Container[str]) -> bool:
        """The author counts, and not the `seat` that it gives."""
        return self.by_app or self.author in siblings


def from_history(message: Payload, us: Identity) -> Message:
    ts, subtype, text = message["ts"], message.get("subtype"), message.get("text") or ""
    claim = wire.read(text) or hold_wire.read(text)
    if claim and (said := annex.from_metadata(message.get("metadata"))) and _agree(claim, said):
        claim = replace(claim, annex=said)
    return Message(
        ts=ts,
        thread_ts=ts if subtype == "thread_broadcast" else message.get("thread_ts") or ts,
        author=message.get("user") or message.get("bot_id") or "",
        is_ours=us.wrote(message),
        by_app=bool(message.get("bot_id") or message.get("app_id")),
        claim=claim,
        digest=sha256(text.encode(errors="replace")).hexdigest() if claim else "",
        is_deleted=subtype == "tombstone",
    )


def from_event(event: Payload, us: Identity) -> Message:
    match event.get("subtype"):
        case "message_changed":
            # The outer event has no author, and its ts is the edit's. Both are nested.
            return from_history(event["message"], us)
        case "message_deleted":
            return from_history({"ts": event["deleted_ts"], "subtype": "tombstone"}, us)
        case _:
            return from_history(event, us)


def _agree(claim: wire.Claim, said: annex.Annex) -> bool:
    """An edit that gives no metadata keeps the old, so the text decides."""
    return claim.annex.stage is said.stage if claim.annex else said.is_owned != claim.released
