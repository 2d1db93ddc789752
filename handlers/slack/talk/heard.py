"""A message from Slack, reduced to who wrote what, and where."""

import re
import time
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core import receipts
from onelane.bot.core.actors import Actor, Address
from onelane.bot.core.policy import Policy
from onelane.handlers.commands.base.declare import Verb
from onelane.handlers.slack.api.workspace import SlackWorkspace
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.markup import typed
from onelane.handlers.slack.people import actor_for, is_outsider

# An edit sends a mention again. One this old is ignored, since its receipt may have gone.
_OLDEST_SECONDS = receipts.KEPT_SECONDS / 2
_WRITTEN = (None, "bot_message", "thread_broadcast", "file_share", "me_message")
_NAMED = re.compile(r"<(?:@|!(?=subteam|here|channel|everyone))([^<>|]+)")
# Slack's MCP connector signs what an agent posts through it.
_FOOTER = re.compile(r"[*_]Sent using[*_] ?(?:<@[^<>]{1,200}>|@?[\w .-]{1,80})\s*\Z")


class Heard(Struct, frozen=True, kw_only=True):
    actor: Actor  # whose address is where to answer
    text: str  # as typed, without the mention of us
    lead_in: str  # the start of `text` that came before that mention, if more came after it
    channel: str
    ts: str
    thread_ts: str | None  # None for a message that is not a reply
    is_to_us: bool  # a mention or a direct message, rather than talk in a thread
    is_shared: bool  # another organisation can read the channel
    named: tuple[str, ...] = ()  # the other people and groups that it mentions
    has_files: bool = False

    @property
    def key(self) -> str:
        """For its receipt. Slack may send a message many times."""
        return f"mention {self.channel} {self.ts}"


async def vetted(door: SlackDoor, heard: Heard, verb: Verb | None = None) -> Heard:
    """If Slack will not say who wrote it, it is not acknowledged, and so is sent again."""
    actor = await door.colleagues.vetted(door.writer.policy, heard.actor, verb)
    return replace(heard, actor=actor)


def hear(policy: Policy, workspace: SlackWorkspace, body: dict[str, Any]) -> Heard | None:
    """None for our own messages, edits, deletions, joins and whatever is too old."""
    event = body["event"]
    if event.get("subtype") not in _WRITTEN or workspace.us.wrote(event):
        return None
    user, channel, ts = event.get("user") or event.get("bot_id"), event["channel"], event["ts"]
    if not user or time.time() - float(ts) > _OLDEST_SECONDS:
        return None
    us = rf"<@{re.escape(workspace.us.user_id)}(?:\|[^<>]*)?>[:,]?"
    parts = [typed(it).strip() for it in re.split(us, _FOOTER.sub("", event.get("text") or ""))]
    is_direct, is_shared = event.get("channel_type") == "im", body.get("is_ext_shared_channel")
    if event["type"] == "message" and len(parts) > 1 and not is_direct:
        return None  # it also comes as `app_mention`
    thread_ts = None if event.get("thread_ts", ts) == ts else event["thread_ts"]
    team = event.get("user_team") or event.get("team")
    named = _NAMED.findall(_FOOTER.sub("", event.get("text") or ""))
    is_bot = bool(event.get("bot_id") or event.get("app_id"))
    actor = actor_for(
        policy,
        user,
        Address(user, channel, thread_ts or (None if is_direct else ts), is_program=is_bot),
        is_outsider=is_outsider(policy, workspace, user, team, in_house=is_shared is False),
        is_bot=is_bot,
        name=(event.get("bot_profile") or event.get("user_profile") or {}).get("name"),
    )
    return Heard(
        actor=replace(actor, is_overheard=is_shared is not False and not is_direct),
        text=" ".join(filter(None, parts)),
        lead_in=parts[0] if any(parts[1:]) else "",
        channel=channel,
        ts=ts,
        thread_ts=thread_ts,
        is_to_us=is_direct or event["type"] == "app_mention",
        is_shared=bool(is_shared),
        named=tuple(f"@{it}" for it in named if it != workspace.us.user_id),
        has_files=bool(event.get("files")),
    )
