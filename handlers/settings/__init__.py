"""The hub's settings, from the environment or `.env`."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from onelane.bot.core.policy import Policy
from onelane.common.environment import data_folder
from onelane.handlers.settings.base import (
    EVERYONE,
    AppToken,
    FromEnvironment,
    Label,
    Members,
    Positive,
    UserIds,
)
from onelane.handlers.settings.board import BoardSettings
from onelane.handlers.settings.github import GitHubSettings
from onelane.handlers.settings.http import HttpSettings


def _check_webhook(url: SecretStr) -> SecretStr:
    if not re.fullmatch(r"https?://\S+", url.get_secret_value(), re.IGNORECASE):
        raise ValueError("it should start with https://, and have no spaces")
    return url


class DatabaseSettings(FromEnvironment):
    """Enough to find a hub's data, for commands that need no Slack."""

    onelane_seat: Label | None = None
    """This swarm's name on the board."""
    database_url: SecretStr | None = None
    """sqlite:///PATH or postgresql://... By default, a file in the user's data folder."""

    @property
    def database(self) -> str:
        if self.database_url is not None:
            return self.database_url.get_secret_value()
        name = re.sub(r"[^\w.-]", "_", (self.onelane_seat or "").lower())
        return f"sqlite:///{data_folder() / name}.db"


class Settings(DatabaseSettings, BoardSettings, HttpSettings, GitHubSettings):
    slack_app_token: AppToken
    """An app-level token with connections:write, from the Slack app's Basic Information page."""
    onelane_seat: Label
    """This swarm's name on the board."""
    onelane_human: Label
    """The person whom other seats should talk to."""
    onelane_admins: Annotated[UserIds, Field(min_length=1)]
    """Slack user ids, comma-separated (profile, More, Copy member ID). Alarms reach them."""
    onelane_members: Members = ()
    """Who, beside the admins, may give agents work: Slack user ids, or `workspace`."""
    onelane_lease_seconds: Positive = 900.0
    """How long an agent's task lease lasts without a renewal."""
    onelane_retention_days: Positive = 30.0
    """How long finished work and allocation rounds are kept."""
    onelane_alarm_webhook: Annotated[SecretStr, AfterValidator(_check_webhook)] | None = None
    """A URL that is sent each alarm as `{"text": ...}`, for when Slack is the fault."""
    onelane_alarm_channel: str | None = None
    """The id or #name of a channel that is also sent each alarm."""
    onelane_export_dir: Path | None = None
    """A folder in which to keep claim.json, incident.json, status.json and history/."""
    onelane_command_suffix: Annotated[str, Field(pattern=r"^[a-z0-9_-]{0,22}$")] = ""
    """What follows this seat's slash commands: `clara` for /redmain-clara."""

    @property
    def webhook(self) -> str | None:
        return self.onelane_alarm_webhook.get_secret_value() if self.onelane_alarm_webhook else None

    @property
    def policy(self) -> Policy:
        return Policy(
            seat=self.onelane_seat,
            human=self.onelane_human,
            admins=self.onelane_admins,
            members=None if EVERYONE in self.onelane_members else frozenset(self.onelane_members),
            siblings=frozenset(self.onelane_siblings),
            timing=self.timing,
            lease_seconds=self.onelane_lease_seconds,
            retention_seconds=self.onelane_retention_days * 86400,
            has_alarm_webhook=self.onelane_alarm_webhook is not None,
        )
