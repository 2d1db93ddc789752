"""Who is one of us. An event does not mark a guest, or a sister workspace on Enterprise Grid."""

import asyncio
import time
from collections.abc import Iterable
from typing import NamedTuple

import structlog
from msgspec.structs import replace
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Unavailable
from onelane.bot.core.policy import Policy
from onelane.bot.messaging.failures import CallFailed
from onelane.handlers.commands.base.declare import Verb
from onelane.handlers.slack.api.client import checked
from onelane.handlers.slack.api.workspace import SlackWorkspace

_FRESH_SECONDS = 600
_ASKING_SECONDS = 1.5  # of the three in which Slack wants an acknowledgement
_BLOCKER_GROUPS = ("redmain", "blocker")

log = structlog.get_logger()


class SlackProfile(NamedTuple):
    name: str | None = None
    zone: str | None = None
    team: str | None = None  # on Enterprise Grid, the organisation
    has_left: bool = False
    is_guest: bool = False


class Colleagues:
    def __init__(self, web: AsyncWebClient, workspace: SlackWorkspace) -> None:
        self._web = web
        self._workspace = workspace
        self._known: dict[str, tuple[SlackProfile, float]] = {}  # with when it was read

    async def profile(self, user: str) -> SlackProfile:
        """Empty if Slack will never say. `CallFailed` means that it may later."""
        if self._workspace.scopes and "users:read" not in self._workspace.scopes:
            return SlackProfile()
        try:
            found = (await checked(self._web.users_info(user=user)))["user"]
        except CallFailed as failure:
            if failure.error not in ("user_not_found", "user_not_visible", "missing_scope"):
                raise
            found = {}
        shown = (found.get("profile") or {}).get("display_name") or found.get("real_name")
        profile = SlackProfile(
            name=shown or found.get("name"),
            zone=found.get("tz"),
            team=(found.get("enterprise_user") or {}).get("enterprise_id") or found.get("team_id"),
            has_left=bool(found.get("deleted")),
            is_guest=bool(found.get("is_restricted") or found.get("is_ultra_restricted")),
        )
        self._known[user] = profile, time.monotonic()
        return profile

    async def vetted(self, policy: Policy, actor: Actor, verb: Verb | None = None) -> Actor:
        """The actor, with the role that their profile gives them, for `verb` if that is known.

        Blockers must work while Slack's API is down. So a guest may act on them as anybody else
        may, and is only kept from reading their causes.
        """
        user, workspace = actor.account[1:], self._workspace
        is_outside = actor.role is Role.READER
        on_blockers = verb is not None and verb.name.startswith(_BLOCKER_GROUPS)
        if is_outside and not workspace.enterprise_id:
            return actor
        is_urgent = on_blockers and not (verb and verb.only_reads)
        if not is_outside and (is_urgent or policy.names(user)):
            return actor
        profile = await self._recent(user)
        if on_blockers and not is_outside:
            return replace(actor, is_overheard=True) if not profile or profile.is_guest else actor
        if profile is None and not is_outside:
            raise Unavailable("Slack did not say whether you are a guest here. Try again.")
        if profile is None or profile.team is None:
            return actor
        is_ours = profile.team in (workspace.team_id, workspace.enterprise_id)
        role = policy.role_of(user) if is_ours and not profile.is_guest else Role.READER
        return replace(actor, role=role)

    async def names(self, users: Iterable[str]) -> dict[str, str]:
        """Those that Slack gives in time."""
        users = list(dict.fromkeys(users))
        found = zip(users, await asyncio.gather(*map(self._recent, users)), strict=True)
        return {user: profile.name for user, profile in found if profile and profile.name}

    async def _recent(self, user: str) -> SlackProfile | None:
        """If Slack does not answer, what it last said, however old."""
        last, read_at = self._known.get(user, (None, 0.0))
        if last is not None and time.monotonic() < read_at + _FRESH_SECONDS:
            return last
        try:
            async with asyncio.timeout(_ASKING_SECONDS):
                return await self.profile(user)
        except (CallFailed, TimeoutError) as failure:
            log.warning("profile_not_read", user=user, error=repr(failure))
            return last
