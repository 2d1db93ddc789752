"""The workspace's people, apps and messages, and the events that each change sends."""

import itertools
import time
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal

from onelane.sandbox.slack.activity import Activity
from onelane.sandbox.slack.model import (
    SLACKBOT,
    TEAM_ID,
    App,
    Change,
    Channel,
    Json,
    Message,
    Person,
    SlackError,
)
from onelane.sandbox.slack.sockets import Sockets

MICROS = 1_000_000


def format_ts(micros: int) -> str:
    return f"{micros // MICROS:010}.{micros % MICROS:06}"


class Workspace:
    def __init__(self, activity: Activity, sockets: Sockets, clock: Callable[[], float]) -> None:
        self.activity = activity
        self.sockets = sockets
        self.url = ""
        self.enterprise_id: str | None = None
        self.skew = 0.0
        self.apps: list[App] = []
        self.users: dict[str, Person] = {}
        self.channels: dict[str, Channel] = {}
        self.told: dict[Person, list[Message]] = defaultdict(list)
        self.observers: list[Callable[[Change], object]] = []
        self._clock = clock
        self._serials: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1))
        self._last_micros = 0

    def now(self) -> float:
        return self._clock() + self.skew

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._serials[prefix]):010}"

    def new_ts(self) -> str:
        self._last_micros = max(self._last_micros + 1, int(self.now() * MICROS))
        return format_ts(self._last_micros)

    def direct(self, app: App, person: Person) -> Channel:
        for channel in self.channels.values():
            if channel.kind == "im" and channel.members == [app, person]:
                return channel
        channel = Channel(self.new_id("D"), "directmessage", "im", [app, person])
        return self.channels.setdefault(channel.id, channel)

    def post(
        self,
        author: Person,
        channel: Channel,
        text: str,
        *,
        thread_ts: str | None = None,
        broadcast: bool = False,
        blocks: Sequence[Json] = (),
        extras: Json | None = None,
    ) -> Message:
        message = Message(channel, author, self.new_ts(), text, [*blocks], extras=extras or {})
        parent = self._thread_parent(channel, thread_ts)
        if parent:
            message.thread_ts = parent.thread_ts = parent.ts
            message.subtype = "thread_broadcast" if broadcast else None
            parent.replies.append(message)
            parent.record()
        self._store(message)
        if channel.kind == "im" and isinstance(author, App):
            self.told[channel.members[1]].append(message)
        self._send_message_event(channel, message.wire() | {"event_ts": message.ts})
        self._send_mentions(message)
        self.announce("posted", message)
        return message

    def whisper(
        self,
        app: App,
        channel: Channel,
        person: Person,
        text: str,
        blocks: list[Json],
        thread_ts: str | None = None,
    ) -> Message:
        message = Message(channel, app, self.new_ts(), text, blocks, thread_ts, only_for=person)
        self.told[person].append(message)
        self.announce("posted", message)
        return message

    def backdate(self, author: Person, channel: Channel, text: str, at: float) -> Message:
        micros = int(at * MICROS)
        while format_ts(micros) in channel.by_ts:
            micros += 1
        self._last_micros = max(self._last_micros, micros)
        message = Message(channel, author, format_ts(micros), text)
        self._store(message)
        return message

    def edit(
        self, message: Message, text: str, blocks: list[Json], extras: Json | None = None
    ) -> None:
        previous = message.wire()
        message.text, message.blocks = text, blocks
        message.extras |= extras or {}
        if not blocks:
            second = f"{int(self.now())}.000000"
            message.extras["edited"] = {"user": message.author.user_id, "ts": second}
        if not message.only_for:
            self.send_changed(message, previous)
            self._send_mentions(message)
        self.announce("edited", message)

    def delete(self, message: Message) -> None:
        previous = message.wire()
        if message.live_replies:
            message.author, message.subtype = SLACKBOT, "tombstone"
            message.text, message.blocks = "This message was deleted.", []
            message.extras = {"hidden": True}
            self.send_changed(message, previous)
        else:
            message.deleted = True
            if not message.only_for:
                self._send_hidden(message, "message_deleted", previous, {"deleted_ts": message.ts})
        self.announce("deleted", message)
        if message.is_reply and (parent := self._thread_parent(message.channel, message.thread_ts)):
            parent.record()
            if parent.subtype == "tombstone" and not parent.live_replies:
                self.delete(parent)

    def find(self, channel: Channel, ts: object) -> Message:
        message = channel.by_ts.get(str(ts))
        if message is None or message.deleted or message.subtype == "tombstone":
            raise SlackError("message_not_found")
        return message

    def send_changed(self, message: Message, previous: Json) -> None:
        self._send_hidden(message, "message_changed", previous, {"message": message.wire()})

    def send_event(self, app: App, event: Json) -> None:
        channel = self.channels.get(str(event.get("channel")))
        authorization = {"team_id": TEAM_ID, "user_id": app.user_id, "is_bot": True}
        payload = {
            "type": "event_callback",
            "team_id": event.get("user_team", TEAM_ID),
            "context_team_id": TEAM_ID,
            "api_app_id": app.app_id,
            "event": event,
            "event_id": self.new_id("Ev"),
            "event_time": int(self.now()),
            "authorizations": [authorization | {"enterprise_id": None}],
            "is_ext_shared_channel": bool(channel and channel.shared),
        }
        self.sockets.publish(app, payload)

    def announce(self, kind: Literal["posted", "edited", "deleted"], message: Message) -> None:
        for observer in self.observers:
            observer(Change(kind, message))
        self.activity.wake()

    def readable_moment(self, app: App) -> float:
        """The moment, by the monotonic clock, up to which this app's reads are current."""
        now = time.monotonic()
        lag = self.sockets.faults.take(app, None, "history_lag")
        if lag is None:
            return now
        return lag.since if lag.seconds is None else max(lag.since, now - lag.seconds)

    def _thread_parent(self, channel: Channel, ts: str | None) -> Message | None:
        """Slack posts at top level when the parent is unknown, and never nests threads."""
        target = channel.by_ts.get(ts or "")
        parent = target and channel.by_ts[target.thread_ts or target.ts]
        return parent if parent and not parent.deleted else None

    def _store(self, message: Message) -> None:
        message.record()
        message.channel.by_ts[message.ts] = message
        if not message.is_reply or message.subtype == "thread_broadcast":
            insort(message.channel.timeline, message, key=lambda each: each.ts)

    def _send_hidden(self, target: Message, subtype: str, previous: Json, fields: Json) -> None:
        target.record()
        ts = self.new_ts()
        event = {"type": "message", "subtype": subtype, "hidden": True, "ts": ts, "event_ts": ts}
        self._send_message_event(target.channel, event | fields | {"previous_message": previous})

    def _send_message_event(self, channel: Channel, event: Json) -> None:
        family = channel.family
        for app in self._listeners(channel, f"message.{family}", f"{family}:history"):
            self.send_event(app, event | {"channel": channel.id, "channel_type": channel.kind})

    def _send_mentions(self, message: Message) -> None:
        channel = message.channel
        for app in self._listeners(channel, "app_mention", "app_mentions:read"):
            mentioned = app.mention in message.text or f"<@{app.user_id}|" in message.text
            if mentioned and app is not message.author and channel.kind != "im":
                event = {"type": "app_mention", "channel": channel.id, "event_ts": message.ts}
                # Bolt trusts `user_team` over `team` here, so let only that give an outsider away.
                self.send_event(app, message.wire() | event | {"team": TEAM_ID})

    def _listeners(self, channel: Channel, event: str, scope: str) -> list[App]:
        apps = (member for member in channel.members if isinstance(member, App))
        return [app for app in apps if app.subscribes(event) and scope in app.scopes]
