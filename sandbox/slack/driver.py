"""The handle by which tests and the demo set up, drive and watch the sandbox."""

import time
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from secrets import token_hex
from typing import Self, TypeVar

from onelane.sandbox.slack.activity import Activity
from onelane.sandbox.slack.interactions import Interactions
from onelane.sandbox.slack.limits import RateLimits
from onelane.sandbox.slack.model import (
    TEAM_ID,
    App,
    Call,
    Change,
    Channel,
    Json,
    Message,
    Person,
    SlackError,
    Webhook,
)
from onelane.sandbox.slack.server import Server
from onelane.sandbox.slack.sockets import Sockets
from onelane.sandbox.slack.text import stored_text
from onelane.sandbox.slack.workspace import Workspace

T = TypeVar("T")


class Slack(Interactions):
    """One workspace, served on a loopback port for the length of an `async with` block.

    `retries` are the waits before each redelivery of an event that was not acknowledged.
    Rate limits run `speedup` times as fast as Slack's, so with `math.inf` there are none.
    """

    def __init__(
        self,
        *,
        ack_seconds: float = 3,
        retries: Sequence[float] = (0, 60, 300),
        clock: Callable[[], float] = time.time,
        speedup: float = 1,
    ) -> None:
        self._activity = Activity()
        self._sockets = Sockets(self._activity, ack_seconds, retries)
        super().__init__(Workspace(self._activity, self._sockets, clock))
        self.limits = RateLimits(speedup)
        self._server = Server(self._workspace, self._surfaces, self.limits)
        self.team_id = TEAM_ID
        self.faults = self._sockets.faults
        self.envelopes = self._sockets.envelopes

    async def __aenter__(self) -> Self:
        await self._server.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._server.stop()
        await self._activity.stop()

    @property
    def api_url(self) -> str:
        """The `base_url` for a slack_sdk client."""
        return f"{self._workspace.url}/api/"

    def skew_clock(self, seconds: float) -> None:
        """Run Slack's clock this far ahead: its `Date` header, each new ts, and expiries."""
        self._workspace.skew = seconds

    def install(self, manifest: Json, name: str | None = None) -> App:
        new_id = self._workspace.new_id
        app = App(
            name or manifest["display_information"]["name"],
            new_id("U"),
            app_id=new_id("A"),
            bot_id=new_id("B"),
            bot_token=f"xoxb-sandbox-{token_hex(8)}",
            app_token=f"xapp-sandbox-{token_hex(8)}",
            manifest=deepcopy(manifest),
        )
        self._workspace.apps.append(app)
        self._workspace.users[app.user_id] = app
        return app

    def join_a_grid(self, enterprise_id: str = "E0SANDBOX") -> None:
        """Become one workspace of an Enterprise Grid, of which `SISTER_TEAM_ID` is another."""
        self._workspace.enterprise_id = enterprise_id

    def add_person(
        self, name: str, *, team_id: str = TEAM_ID, tz: str = "UTC", is_guest: bool = False
    ) -> Person:
        """Another `team_id` makes an outsider, and any channel that they are in a shared one."""
        person = Person(name, self._workspace.new_id("U"), team_id, tz, is_guest)
        return self._workspace.users.setdefault(person.user_id, person)

    def add_webhook(self, name: str) -> Person:
        """An author whose posts are `bot_message`s, with a `bot_id` and no `user`."""
        return Webhook(name, self._workspace.new_id("B"))

    def add_channel(self, name: str, *members: Person, private: bool = False) -> Channel:
        id = self._workspace.new_id("C")
        channel = Channel(id, name, "group" if private else "channel", list(members))
        return self._workspace.channels.setdefault(id, channel)

    def invite(self, channel: Channel, *members: Person) -> None:
        channel.members += [member for member in members if member not in channel.members]

    def dm(self, person: Person, app: App) -> Channel:
        return self._workspace.direct(app, person)

    def say(
        self,
        author: Person,
        channel: Channel,
        text: str,
        *,
        thread: Message | None = None,
        broadcast: bool = False,
    ) -> Message:
        """Post as a person or an app, who joins the channel if need be."""
        if channel.kind == "im" and not all(
            app.takes_messages for app in channel.members if isinstance(app, App) and app != author
        ):
            raise SlackError("messages_tab_disabled")
        self.invite(channel, author)
        thread_ts = thread.ts if thread else None
        return self._workspace.post(
            author, channel, stored_text(text), thread_ts=thread_ts, broadcast=broadcast
        )

    def edit(self, message: Message, text: str) -> None:
        """Edit as the message's author."""
        self._workspace.edit(
            self._workspace.find(message.channel, message.ts), stored_text(text), []
        )

    def delete(self, message: Message) -> None:
        """Delete as an admin. A message with replies leaves a tombstone."""
        self._workspace.delete(self._workspace.find(message.channel, message.ts))

    def touch(self, message: Message) -> None:
        """Send `message_changed` with nothing changed, as an unfurl or a thread reply can."""
        self._workspace.send_changed(message, message.wire())

    def seed(
        self, author: Person, channel: Channel, texts: Iterable[str], *, age: float = 0
    ) -> list[Message]:
        """Add history with no events: a millisecond apart, the last one `age` seconds old."""
        stored = [stored_text(text) for text in texts]
        first = self._workspace.now() - age - (len(stored) - 1) / 1000
        return [
            self._workspace.backdate(author, channel, text, first + index / 1000)
            for index, text in enumerate(stored)
        ]

    def send_event(self, app: App, event: Json) -> None:
        """Deliver any event, whatever the app subscribes to. History does not change."""
        self._workspace.send_event(app, event)

    async def disconnect(self, app: App, reason: str = "refresh_requested") -> None:
        """Send a `disconnect` frame on each of the app's connections."""
        if not self.connections(app):
            raise SlackError("dispatch_failed")
        await self._sockets.disconnect(app, reason)

    def expire_tickets(self) -> None:
        """Void each WebSocket URL that has been issued and not yet used."""
        self._sockets.tickets.clear()

    async def delivered(self) -> None:
        """Wait until each event so far has been acknowledged."""
        await self.until(lambda: not self._sockets.undelivered)

    def connections(self, app: App) -> int:
        return len(self._sockets.links[app])

    def messages(self, channel: Channel, *, by: Person | None = None) -> list[Message]:
        """The top-level messages, oldest first, with no lag."""
        return [m for m in channel.timeline if not m.deleted and by in (None, m.author)]

    def thread(self, parent: Message) -> list[Message]:
        return parent.live_replies

    def told(self, person: Person) -> list[Message]:
        """Each direct or ephemeral message that apps have sent this person, oldest first."""
        return [message for message in self._workspace.told[person] if not message.deleted]

    def calls(self, method: str | None = None, *, app: App | None = None) -> list[Call]:
        calls = self._server.calls
        return [call for call in calls if method in (None, call.method) and app in (None, call.app)]

    def observe(self, observer: Callable[[Change], object]) -> None:
        """Call back on every post, edit and deletion, direct and ephemeral ones included."""
        self._workspace.observers.append(observer)

    async def until(self, condition: Callable[[], T | None], timeout: float = 10) -> T:
        """Wait for the condition's first truthy result and return it, or raise TimeoutError."""
        return await self._activity.until(condition, timeout)
