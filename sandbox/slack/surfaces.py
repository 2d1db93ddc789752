"""Where an app answers a person: response URLs, trigger ids, modals and App Home."""

from collections import defaultdict
from dataclasses import dataclass, field
from uuid import uuid4

from onelane.sandbox.slack.blocks import block_problems, refuse, too_large, view_problems, with_ids
from onelane.sandbox.slack.model import (
    TEAM_ID,
    App,
    Channel,
    Json,
    Message,
    Person,
    SlackError,
    words,
)
from onelane.sandbox.slack.text import stored_text
from onelane.sandbox.slack.workspace import Workspace

TRIGGER_SECONDS = 3
RESPONSE_SECONDS = 30 * 60
RESPONSE_USES = 5
MAX_TEXT = 40_000


@dataclass(eq=False)
class Reply:
    """What an app answered to one thing that a person did. Follow-ups keep arriving."""

    app: App = field(repr=False)
    person: Person = field(repr=False)
    started: float = field(repr=False)
    channel: Channel | None = field(default=None, repr=False)
    source: Message | None = field(default=None, repr=False)
    """The message whose button was clicked."""
    id: str = field(default_factory=lambda: uuid4().hex, repr=False)
    ack: Json = field(default_factory=dict)
    message: Message | None = field(default=None, repr=False)
    """What the ack showed, if anything."""
    followups: list[Message] = field(default_factory=list)
    uses: int = field(default=0, repr=False)
    triggered: bool = field(default=False, repr=False)

    @property
    def text(self) -> str:
        return self.message.content if self.message else ""

    @property
    def texts(self) -> list[str]:
        """The ack's words, then each follow-up's."""
        return [each.content for each in (self.message, *self.followups) if each]

    @property
    def errors(self) -> dict[str, str]:
        """A modal's validation errors, by block id."""
        return dict(self.ack.get("errors", {}))


@dataclass(eq=False)
class View:
    """A modal or a Home tab, as one person sees it now."""

    id: str
    app: App = field(repr=False)
    person: Person = field(repr=False)
    body: Json = field(default_factory=dict)
    hash: str = ""

    @property
    def blocks(self) -> list[Json]:
        return list(self.body["blocks"])

    @property
    def content(self) -> str:
        return words(self.body)

    def show(self, body: Json, expected_hash: str | None = None) -> None:
        if expected_hash and expected_hash != self.hash:
            raise SlackError("hash_conflict")
        self.body, self.hash = body | {"blocks": with_ids(body["blocks"])}, uuid4().hex

    def wire(self) -> Json:
        return {
            "callback_id": "",
            "private_metadata": "",
            **self.body,
            "id": self.id,
            "hash": self.hash,
            "state": {"values": {}},
            "team_id": TEAM_ID,
            "app_installed_team_id": TEAM_ID,
            "app_id": self.app.app_id,
            "bot_id": self.app.bot_id,
        }


def checked_content(args: Json) -> tuple[str, list[Json]]:
    """A message's text and blocks as Slack stores them."""
    text, blocks = str(args.get("text") or ""), args.get("blocks") or []
    refuse(block_problems(blocks), "invalid_blocks")
    if not (text or blocks or args.get("attachments")):
        raise SlackError("no_text")
    if blocks:
        text = text.replace("\n", " ")
    return stored_text(text[:MAX_TEXT], link=args.get("parse") != "none"), with_ids(blocks)


def checked_view(view: object, kind: str) -> Json:
    if not isinstance(view, dict) or view.get("type") != kind:
        raise SlackError(
            "invalid_arguments", {"response_metadata": {"messages": [f"not a {kind}"]}}
        )
    if too_large(view):
        raise SlackError("view_too_large")
    refuse(view_problems(view), "invalid_arguments")
    return view


class Surfaces:
    def __init__(self, workspace: Workspace) -> None:
        self.replies: dict[str, Reply] = {}
        self.modals: dict[Person, list[View]] = defaultdict(list)
        self.homes: dict[tuple[App, Person], View] = {}
        self._workspace = workspace

    def begin(
        self,
        app: App,
        person: Person,
        channel: Channel | None = None,
        source: Message | None = None,
    ) -> Reply:
        reply = Reply(app, person, self._workspace.now(), channel, source)
        return self.replies.setdefault(reply.id, reply)

    def handles(self, reply: Reply) -> Json:
        """The fields by which the app can answer. Only a channel gives it a response URL."""
        url = {"response_url": f"{self._workspace.url}/respond/{reply.id}"}
        return {"trigger_id": reply.id} | (url if reply.channel else {})

    def respond(self, id: str, args: Json) -> Json:
        reply = self.replies.get(id)
        if reply is None or self._workspace.now() - reply.started > RESPONSE_SECONDS:
            raise SlackError("expired_url")
        if reply.uses >= RESPONSE_USES:
            raise SlackError("used_url")
        reply.uses += 1
        source = reply.source
        if source and args.get("delete_original"):
            self._workspace.delete(source)
        elif source and args.get("replace_original", True):
            self._workspace.edit(source, *checked_content(args))
            reply.followups.append(source)
        else:
            reply.followups.append(self.show(reply, args))
        return {}

    def show(self, reply: Reply, args: Json) -> Message:
        if reply.channel is None:
            raise SlackError("channel_not_found")
        text, blocks = checked_content(args)
        if args.get("response_type") == "in_channel":
            return self._workspace.post(
                reply.app, reply.channel, text, blocks=blocks, thread_ts=args.get("thread_ts")
            )
        return self._workspace.whisper(
            reply.app, reply.channel, reply.person, text, blocks, args.get("thread_ts")
        )

    def open_view(self, app: App, args: Json) -> Json:
        body = checked_view(args.get("view"), "modal")
        reply = self.replies.get(str(args.get("trigger_id")))
        if reply is None or reply.app is not app:
            raise SlackError("invalid_trigger_id")
        if reply.triggered:
            raise SlackError("exchanged_trigger_id")
        if self._workspace.now() - reply.started > TRIGGER_SECONDS:
            raise SlackError("expired_trigger_id")
        reply.triggered = True
        self.modals[reply.person].clear()
        return {"view": self.push(app, reply.person, body).wire()}

    def push(self, app: App, person: Person, body: Json) -> View:
        view = View(self._workspace.new_id("V"), app, person)
        view.show(body)
        self.modals[person].append(view)
        return view

    def update_view(self, app: App, args: Json) -> Json:
        modals = (view for stack in self.modals.values() for view in stack)
        for view in (*modals, *self.homes.values()):
            if view.app is app and view.id == args.get("view_id"):
                view.show(checked_view(args.get("view"), view.body["type"]), args.get("hash"))
                return {"view": view.wire()}
        raise SlackError("not_found")

    def publish_view(self, app: App, args: Json) -> Json:
        if not app.setting("features.app_home.home_tab_enabled"):
            raise SlackError("not_enabled")
        person = self._workspace.users.get(str(args.get("user_id")))
        if person is None:
            raise SlackError("invalid_arguments")
        view = self.homes.get((app, person)) or View(self._workspace.new_id("V"), app, person)
        view.show(checked_view(args.get("view"), "home"), args.get("hash"))
        self.homes[app, person] = view
        return {"view": view.wire()}
