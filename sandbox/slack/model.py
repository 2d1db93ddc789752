"""The things in a workspace, and how each looks on the wire."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]

TEAM_ID = "T0SANDBOX"
SISTER_TEAM_ID = "T0SISTER"  # another workspace of the same organisation, on Enterprise Grid
TEAM_DOMAIN = "sandbox"


class SlackError(Exception):
    """A refusal, under the name that Slack gives it."""

    def __init__(self, error: str, details: Json | None = None) -> None:
        super().__init__(f"{error}: {details}" if details else error)
        self.error = error
        self.body: Json = {"ok": False, "error": error, **(details or {})}


@dataclass(eq=False)
class Person:
    name: str
    user_id: str
    team_id: str = TEAM_ID
    tz: str = "UTC"
    is_guest: bool = False

    @property
    def is_outsider(self) -> bool:
        return self.team_id not in (TEAM_ID, SISTER_TEAM_ID)

    @property
    def mention(self) -> str:
        return f"<@{self.user_id}>"

    def signature(self) -> Json:
        return {"user": self.user_id}


SLACKBOT = Person("Slackbot", "USLACKBOT")


class Webhook(Person):
    """An incoming webhook or classic bot, whose posts name no user."""

    def signature(self) -> Json:
        return {"subtype": "bot_message", "bot_id": self.user_id, "username": self.name}


@dataclass(eq=False, kw_only=True)
class App(Person):
    """An installed app. Its `user_id` is its bot user's."""

    app_id: str
    bot_id: str
    bot_token: str = field(repr=False)
    app_token: str = field(repr=False)
    manifest: Json = field(repr=False)

    def setting(self, path: str, default: Any = None) -> Any:
        """The manifest's value at a dotted path."""
        *sections, key = path.split(".")
        node = self.manifest
        for section in sections:
            node = node.get(section, {})
        return node.get(key, default)

    @property
    def scopes(self) -> list[str]:
        return list(self.setting("oauth_config.scopes.bot", []))

    @property
    def takes_messages(self) -> bool:
        home = self.setting("features.app_home", {})
        return home.get("messages_tab_enabled") is not False and not home.get(
            "messages_tab_read_only_enabled"
        )

    def subscribes(self, event: str) -> bool:
        return event in self.setting("settings.event_subscriptions.bot_events", [])

    def signature(self) -> Json:
        profile = {"id": self.bot_id, "app_id": self.app_id, "name": self.name, "team_id": TEAM_ID}
        return {
            "user": self.user_id,
            "bot_id": self.bot_id,
            "app_id": self.app_id,
            "bot_profile": profile,
        }


@dataclass(eq=False)
class Channel:
    id: str
    name: str
    kind: Literal["channel", "group", "im"]
    members: list[Person] = field(repr=False)
    archived: bool = False
    by_ts: dict[str, "Message"] = field(default_factory=dict, repr=False)
    timeline: list["Message"] = field(default_factory=list, repr=False)
    """What history draws on, oldest first. Deleted messages stay, for readers that lag."""

    @property
    def family(self) -> str:
        """The word for this kind of conversation in scopes and event names."""
        return {"channel": "channels", "group": "groups", "im": "im"}[self.kind]

    @property
    def shared(self) -> bool:
        return any(member.is_outsider for member in self.members)

    def wire(self, viewer: App) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "is_channel": self.kind != "im",
            "is_im": self.kind == "im",
            "is_private": self.kind != "channel",
            "is_archived": self.archived,
            "is_shared": self.shared,
            "is_ext_shared": self.shared,
            "is_member": viewer in self.members,
            "context_team_id": TEAM_ID,
        }


@dataclass(eq=False)
class Message:
    """A message as it stands now: edits change this same object."""

    channel: Channel = field(repr=False)
    author: Person = field(repr=False)
    ts: str
    text: str
    blocks: list[Json] = field(default_factory=list, repr=False)
    thread_ts: str | None = None
    subtype: str | None = None
    only_for: Person | None = field(default=None, repr=False)
    """Who sees it, if it is ephemeral."""
    deleted: bool = False
    extras: Json = field(default_factory=dict, repr=False)
    replies: list["Message"] = field(default_factory=list, repr=False)
    versions: list[tuple[float, Json | None]] = field(default_factory=list, repr=False)

    @property
    def content(self) -> str:
        """What a reader sees: the words in the blocks, or the text if there are none."""
        return words(self.blocks) or self.text

    @property
    def is_reply(self) -> bool:
        return self.thread_ts not in (None, self.ts)

    @property
    def live_replies(self) -> list["Message"]:
        return [reply for reply in self.replies if not reply.deleted]

    def wire(self) -> Json:
        wire: Json = {"type": "message", "ts": self.ts, "text": self.text}
        wire |= self.author.signature() | {"team": self.author.team_id} | self.extras
        optional = {"blocks": self.blocks, "thread_ts": self.thread_ts, "subtype": self.subtype}
        wire |= {key: value for key, value in optional.items() if value}
        if self.author.team_id != TEAM_ID:
            wire |= {"user_team": self.author.team_id, "source_team": self.author.team_id}
        if self.is_reply and (parent := self.channel.by_ts.get(self.thread_ts or "")):
            wire["parent_user_id"] = parent.author.user_id
        if self.replies and (replies := self.live_replies):
            wire |= {"reply_count": len(replies), "latest_reply": replies[-1].ts}
        if self.subtype == "thread_broadcast" and self.thread_ts:
            wire["root"] = self.channel.by_ts[self.thread_ts].wire()
        return wire

    def record(self) -> None:
        """Keep the present state, so that a lagging reader can be shown an older one."""
        self.versions.append((time.monotonic(), None if self.deleted else self.wire()))

    def as_of(self, moment: float) -> Json | None:
        return next((wire for at, wire in reversed(self.versions) if at <= moment), None)


@dataclass(frozen=True)
class Change:
    kind: Literal["posted", "edited", "deleted"]
    message: Message


@dataclass
class Call:
    """One Web API request. `answer` is None until it has run, and stays so if a fault stops it."""

    app: App | None
    method: str
    args: Json
    answer: Json | None = None
    fault: str | None = None


def objects(tree: object) -> Iterator[Json]:
    """Every JSON object in a tree, parents first."""
    if isinstance(tree, dict):
        yield tree
        yield from objects(list(tree.values()))
    elif isinstance(tree, list):
        for branch in tree:
            yield from objects(branch)


def words(tree: object) -> str:
    return "\n".join(node["text"] for node in objects(tree) if isinstance(node.get("text"), str))
