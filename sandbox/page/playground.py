"""Five people on the stage: what each of them sees, and what each can do."""

import html
import re
import time

from onelane.sandbox.github import MergeBlocked
from onelane.sandbox.page import actions
from onelane.sandbox.page.actions import Action, Viewer
from onelane.sandbox.page.project import Project
from onelane.sandbox.slack import App, Channel, Message, Person, SlackError, View
from onelane.sandbox.slack.model import Json
from onelane.sandbox.stage import SEATS, Stage

_MESSAGES_SHOWN = 200
_REFUSALS = {
    "unknown_command": "No app has that command. Try /redmain, /blocker or /allocate.",
    "not_shared": "Slack gives outsiders no slash commands or shortcuts. Use a mention.",
    "dispatch_failed": "That seat's hub is not connected.",
    "operation_timeout": "The hub did not answer within Slack's 3 seconds.",
}


class NotPossible(Exception):
    """Its words are for the person at the page."""


class Playground:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._slack = slack = stage.slack
        self._project = Project(stage.repo)
        self._people = {
            "admin": stage.driver,
            "member": stage.member,
            "bystander": slack.add_person("bystander"),
            "bot": stage.add_bot("lane-1"),
            "outsider": slack.add_person("outsider", team_id="T0ELSEWHERE"),
        }
        slack.invite(stage.board, *self._people.values())
        # The outsider makes the bridge a shared channel, in which no task is shown.
        colleagues = (it for it in stage.board.members if it is not self._people["outsider"])
        self._shop = slack.add_channel("shop", *colleagues)
        self._typed: list[Message] = []  # Slack shows no slash command, but a newcomer needs it

    def seen_by(self, viewer: Viewer) -> Json:
        person, app = self._people[viewer.who], self._app(viewer)
        members = self._stage.board.members
        visible = self._visible(person)
        return {
            "names": {member.user_id: member.name for member in members},
            "people": {it.user_id: it.name for it in members if not isinstance(it, App)},
            "suffix": SEATS[viewer.seat],
            "channel": _conversation(visible, self._stage.board),
            "shop": _conversation(visible, self._shop),
            "direct": _conversation(visible, self._direct(person, app)),
            "home": (home := self._slack.home(person, app)) and home.wire(),
            "modal": (modal := self._slack.modal(person)) and modal.wire(),
            "project": self._project.wire(),
        }

    async def perform(self, action: Action) -> Json:
        try:
            return await self._perform(action, self._people[action.who], self._app(action))
        except SlackError as refusal:
            if refusal.error == "required_field":
                return {"errors": {refusal.body["block_id"]: "This is required."}}
            raise NotPossible(_REFUSALS.get(refusal.error, str(refusal))) from refusal
        except (LookupError, MergeBlocked) as error:
            raise NotPossible(f"That cannot be done: {error}.") from error

    async def _perform(self, action: Action, person: Person, app: App) -> Json:
        match action:
            case actions.Say():
                await self._say(person, app, action)
            case actions.Push():
                self._project.push(passes=action.passes)
            case actions.Propose():
                self._project.propose_fix(person.name)
            case actions.Merge():
                self._project.merge(action.number)
            case _ if isinstance(person, App):
                raise NotPossible("A bot has no buttons, forms or Home. It uses mentions.")
            case actions.Home():
                self._slack.open_home(person, app)
            case actions.Click():
                views = (self._slack.modal(person), self._slack.home(person, app))
                view = next((it for it in views if it and it.id == action.where), None)
                where = view or self._message(person, action.where)
                await self._slack.click(person, where, action.action, action.value)
            case actions.Shortcut():
                [shortcut] = app.setting("features.shortcuts")
                message = self._message(person, action.where)
                await self._slack.shortcut(person, app, message, shortcut["callback_id"])
            case actions.Suggest():
                offered = await self._slack.suggest(
                    self._modal(person), action.action, action.typed
                )
                return {"options": offered}
            case actions.Submit():
                reply = await self._slack.submit(self._modal(person), action.values)
                return {"errors": reply.errors}
            case actions.Close():
                self._slack.close_modal(person)
        return {}

    async def _say(self, person: Person, app: App, said: actions.Say) -> None:
        text, members = said.text.strip(), self._stage.board.members
        escaped = html.escape(text, quote=False)
        parent = self._message(person, said.thread) if said.thread else None
        direct = self._direct(person, app)
        place = {"channel": self._stage.board, "shop": self._shop, "direct": direct}[said.place]
        if (channel := parent.channel if parent else place) is None:
            raise NotPossible("A bot has no direct messages. It uses mentions.")
        if person not in channel.members:
            raise NotPossible("Another organisation shares only #bridge.")
        if not text.startswith("/"):
            mentions = {member.name: member.mention for member in members}
            marked = re.sub(r"(?<!\w)@([\w-]+)", lambda it: mentions.get(it[1], it[0]), escaped)
            self._slack.say(person, channel, marked, thread=parent)
        elif parent or isinstance(person, App):
            whom = "a thread" if parent else "a bot"
            raise NotPossible(f"Slack gives {whom} no slash commands. Try: @{app.name} {text[1:]}")
        else:
            typed = Message(channel, person, f"{time.time():.6f}", escaped, only_for=person)
            await self._slack.command(person, channel, text)
            self._typed.append(typed)

    def _direct(self, person: Person, app: App) -> Channel | None:
        return None if isinstance(person, App) else self._slack.dm(person, app)

    def _visible(self, person: Person) -> list[Message]:
        directs = (self._direct(person, hub.app) for hub in self._stage.hubs.values())
        joined = (it for it in (self._stage.board, self._shop) if person in it.members)
        channels = filter(None, (*joined, *directs))
        posted = (message for channel in channels for message in channel.by_ts.values())
        private = (it for it in (*self._slack.told(person), *self._typed) if it.only_for is person)
        return sorted((it for it in (*posted, *private) if not it.deleted), key=lambda it: it.ts)

    def _message(self, person: Person, ts: str) -> Message:
        for message in self._visible(person):
            if message.ts == ts:
                return message
        raise LookupError("that is no longer on the screen")

    def _modal(self, person: Person) -> View:
        if (modal := self._slack.modal(person)) is None:
            raise LookupError("that form is closed")
        return modal

    def _app(self, viewer: Viewer) -> App:
        if viewer.seat not in SEATS:
            raise NotPossible(f"The seats are {' and '.join(SEATS)}.")
        return self._stage.hubs[viewer.seat].app


def _conversation(visible: list[Message], channel: Channel | None) -> list[Json]:
    threads: dict[str | None, list[Message]] = {}
    for message in visible:
        if message.channel is channel:
            threads.setdefault(message.thread_ts if message.is_reply else None, []).append(message)
    return [
        _wire(message) | {"replies": [*map(_wire, threads.get(message.ts, ()))]}
        for message in threads.get(None, [])[-_MESSAGES_SHOWN:]
    ]


def _wire(message: Message) -> Json:
    return {
        "ts": message.ts,
        "author": message.author.name,
        "app": isinstance(message.author, App),
        "text": message.text,
        "blocks": message.blocks,
        "private": message.only_for is not None,
        "edited": "edited" in message.extras,
    }
