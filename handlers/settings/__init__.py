"""The hub's settings, from the environment or `.env`."""

import re
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from onelane.bot.core.policy import Policy
from onelane.handlers.settings.base import (
    EVERYONE,
    NOT_SET,
    AppToken,
    BotToken,
    Label,
    Members,
    Positive,
    UserIds,
)
from onelane.handlers.settings.board import ClaimSettings
from onelane.handlers.settings.github import GitHubSettings
from onelane.handlers.settings.http import HttpSettings
from onelane.handlers.settings.seat import DatabaseSettings

__all__ = ["NEEDED_WITH_SLACK", "DatabaseSettings", "Settings", "SlackAccess"]

OPERATOR = "operator"  # the one admin of a hub with no Slack, whose messages go to its log

_SLACK = ("slack_bot_token", "slack_app_token", "slack_bridge_channel")
NEEDED_WITH_SLACK = (*_SLACK, "onelane_seat", "onelane_human", "onelane_admins")


def _check_webhook(url: SecretStr) -> SecretStr:
    if not re.fullmatch(r"https?://\S+", url.get_secret_value(), re.IGNORECASE):
        raise ValueError("it should start with https://, and have no spaces")
    return url


class SlackAccess(NamedTuple):
    bot_token: str
    app_token: str
    channel: str

    def __repr__(self) -> str:
        return f"SlackAccess({self.channel!r})"


class Settings(DatabaseSettings, ClaimSettings, HttpSettings, GitHubSettings):
    slack_bot_token: BotToken | None = None
    """Slack needs the Bot User OAuth Token, from the app's OAuth & Permissions page."""
    slack_app_token: AppToken | None = None
    """Slack needs an app-level token with connections:write, from the app's Basic Information."""
    onelane_human: Label = OPERATOR
    """The person whom other seats should talk to. Slack needs it."""
    onelane_admins: UserIds = Field((), min_length=1, validate_default=False)
    """Slack needs user ids, comma-separated (profile, More, Copy member ID). Alarms reach them."""
    onelane_members: Members = ()
    """Who, beside the admins, may give agents work: Slack user ids, or `workspace`."""
    onelane_lease_seconds: Positive = 900.0
    """How long an agent's task lease lasts without a renewal."""
    onelane_retention_days: Positive = 30.0
    """How long finished work and allocation rounds are kept."""
    onelane_escalation_hours: Positive = 4.0
    """How long a question or an approval waits for its person before the admins are asked too."""
    onelane_revert_minutes: Positive = 15.0
    """How long main may be red with no fix in sight before a revert is offered."""
    onelane_revert_unasked: bool = False
    """Whether a lone suspect is then reverted without asking anybody."""
    onelane_alarm_webhook: Annotated[SecretStr, AfterValidator(_check_webhook)] | None = None
    """A URL that is sent each alarm as `{"text": ...}`, for when Slack is the fault."""
    onelane_alarm_channel: str | None = None
    """The id or #name of a channel that is also sent each alarm."""
    onelane_export_dir: Path | None = None
    """A folder in which to keep claim.json, incident.json, status.json and history/."""
    onelane_command_suffix: Annotated[str, Field(pattern=r"^[a-z0-9_-]{0,22}$")] = ""
    """What follows this seat's slash commands: `clara` for /redmain-clara."""

    @model_validator(mode="before")
    @classmethod
    def _all_of_slack_or_none(cls, given: dict[str, object]) -> dict[str, object]:
        if any(given.get(name) is not None for name in _SLACK):
            return dict.fromkeys(NEEDED_WITH_SLACK, NOT_SET) | given
        return given

    @model_validator(mode="after")
    def _no_channel_without_slack(self) -> Self:
        named = [f"{it.name} has a `channel` in onelane.toml" for it in self.watched if it.channel]
        named += ["ONELANE_ALARM_CHANNEL is set"] if self.onelane_alarm_channel else []
        if named and not self.has_slack:
            raise ValueError(
                f"{named[0]}, but Slack is not. Set SLACK_BOT_TOKEN, SLACK_APP_TOKEN and "
                "SLACK_BRIDGE_CHANNEL, or remove that."
            )
        return self

    @property
    def slack(self) -> SlackAccess | None:
        bot, app, channel = self.slack_bot_token, self.slack_app_token, self.slack_bridge_channel
        if bot is None or app is None or channel is None:
            return None
        return SlackAccess(bot.get_secret_value(), app.get_secret_value(), channel)

    @property
    def webhook(self) -> str | None:
        return self.onelane_alarm_webhook.get_secret_value() if self.onelane_alarm_webhook else None

    @property
    def policy(self) -> Policy:
        return Policy(
            seat=self.onelane_seat,
            human=self.onelane_human,
            admins=self.onelane_admins if self.has_slack else (OPERATOR,),
            members=None if EVERYONE in self.onelane_members else frozenset(self.onelane_members),
            siblings=frozenset(self.onelane_siblings),
            timing=self.timing,
            lease_seconds=self.onelane_lease_seconds,
            retention_seconds=self.onelane_retention_days * 86400,
            escalation_seconds=self.onelane_escalation_hours * 3600,
            revert_seconds=self.onelane_revert_minutes * 60,
            reverts_unasked=self.onelane_revert_unasked,
            has_alarm_webhook=self.onelane_alarm_webhook is not None,
        )
