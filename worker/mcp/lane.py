"""The lane that an MCP session is. It renews what it holds, since models forget to."""

import os
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import anyio
import anyio.abc
import anyio.to_thread

from onelane.worker.client import endpoint, sessions
from onelane.worker.client.hub import Answer, HubClient, HubRefused, HubUnreachable

ATTENDED_SECONDS = 3600  # after the last tool call; a forgotten session must not hold work for ever

_LONGEST_PAUSE = 30.0

Schema = dict[str, Any]  # JSON Schema
VerbSchemas = Mapping[str, Schema]  # of each verb's arguments, by its spelling
# A verb that renews something, and the arguments that say what.
Renewal = tuple[str, tuple[tuple[str, object], ...]]


class SessionLane:
    def __init__(self, name: str | None, verbs: VerbSchemas) -> None:
        self.verbs = verbs
        self.name = name or sessions.surrounding_lane() or f"mcp-{os.urandom(4).hex()}"
        self.is_named = name is not None
        self.has_joined = False
        self._renewals: set[Renewal] = set()
        self._pause = _LONGEST_PAUSE
        self._has_more = anyio.Event()
        self._news: list[str] = []
        self._attended_at = time.monotonic()

    async def call(self, verb_name: str, /, **arguments: object) -> Answer:
        takes = self.verbs[verb_name]["properties"]
        if "lane" in takes:
            arguments["lane"] = self.name
        if "repo" in takes and arguments.get("repo") is None:
            arguments["repo"] = endpoint.setting("ONELANE_REPO")
        # Found afresh, so that the session may start before the hub does.
        send = partial(HubClient.find().send, verb_name, arguments)
        return await anyio.to_thread.run_sync(send, abandon_on_cancel=True)

    def adopt(self, name: str) -> None:
        is_settled = self.is_named or self.has_joined or bool(self._renewals)
        if is_settled and name.lower() != self.name.lower():
            raise HubRefused("invalid", f"This session is the lane {self.name}. Leave `lane` out.")
        self.name, self.is_named = name, True

    def attend(self) -> list[str]:
        """Note that the model is there, and return the losses and edits since it last was."""
        self._attended_at = time.monotonic()
        news, self._news = self._news, []
        return news

    def keep(self, verb_name: str, lasts: float | None, **arguments: object) -> None:
        self._renewals.add((verb_name, tuple(arguments.items())))
        self._pause = min(self._pause, max(lasts / 4, 0.1) if lasts else _LONGEST_PAUSE)
        self._has_more.set()

    def let_go(self, verb_name: str, **arguments: object) -> None:
        self._renewals -= {
            (verb, kept)
            for verb, kept in self._renewals
            if verb == verb_name and all(item in kept for item in arguments.items())
        }

    async def keep_renewing(self) -> None:
        while True:
            with anyio.move_on_after(self._pause):
                await self._has_more.wait()
            self._has_more = anyio.Event()
            if time.monotonic() - self._attended_at < ATTENDED_SECONDS:
                for renewal in list(self._renewals):
                    await self._renew(renewal)

    async def _renew(self, renewal: Renewal) -> None:
        try:
            answer = await self.call(renewal[0], **dict(renewal[1]))
        except HubUnreachable:
            return  # tried again after the pause; the model's own calls say so meanwhile
        except HubRefused as refusal:
            if renewal in self._renewals:
                self._renewals.remove(renewal)
                self._news.append(refusal.message)
            return
        if answer.get("edited"):
            self._news.append(answer["message"])


class SessionLanes:
    """One server may outlast a session, as after `/clear`, or serve several at once."""

    def __init__(self, name: str | None, verbs: VerbSchemas, tasks: anyio.abc.TaskGroup) -> None:
        self.verbs = verbs
        self.all: list[SessionLane] = []
        self._is_fixed = name is not None
        self._tasks = tasks
        self._latest = self._add(name)

    def speaking(self, name: str | None) -> SessionLane:
        """The lane that a call names, or else the one that called last."""
        if name and not self._is_fixed and sessions.is_a_sessions(name):
            known = next((it for it in self.all if it.name == name), None)
            self._latest = known or self._add(None)
            self._latest.name = name
        elif name:
            self._latest.adopt(name)
        return self._latest

    def for_session(self, agent: str, session: str | None) -> str | None:
        return sessions.lane_of(agent, session) if session and not self._is_fixed else None

    def _add(self, name: str | None) -> SessionLane:
        self.all.append(lane := SessionLane(name, self.verbs))
        self._tasks.start_soon(lane.keep_renewing)
        return lane
