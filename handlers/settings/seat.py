"""Which seat this is, and where its data is."""

from pathlib import Path
from typing import Self

from pydantic import SecretStr, model_validator

from onelane.common.api import UNNAMED_SEAT
from onelane.handlers.settings.base import FromEnvironment, Label
from onelane.worker.client import endpoint


def database_file(seat: str) -> Path:
    return endpoint.file_for(seat).with_suffix(".db")


def no_slack_mark(seat: str) -> Path:
    """It exists while the seat's last start on this machine was with no Slack."""
    return endpoint.file_for(seat).with_suffix(".no-slack")


def last_ran_with_slack(seat: str) -> bool:
    return endpoint.file_for(seat).exists() and not no_slack_mark(seat).exists()


class DatabaseSettings(FromEnvironment):
    """Enough to find a hub's data, for commands that call no Slack."""

    slack_bridge_channel: str | None = None
    """Slack needs the id or #name of the channel where seats post their claims."""
    onelane_seat: Label = UNNAMED_SEAT
    """This swarm's name. Slack needs one of your own, which other seats will see."""
    database_url: SecretStr | None = None
    """sqlite:///PATH or postgresql://... By default, a file in the user's data folder."""

    @property
    def has_slack(self) -> bool:
        return self.slack_bridge_channel is not None

    @property
    def database(self) -> str:
        if self.database_url is not None:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.file_before_slack or database_file(self.onelane_seat)}"

    @property
    def file_before_slack(self) -> Path | None:
        """The unnamed hub's database, which a seat that has none takes over when it adds Slack."""
        is_new = self.database_url is None and not database_file(self.onelane_seat).exists()
        earlier = database_file(UNNAMED_SEAT)
        is_spare = earlier.exists() and not last_ran_with_slack(UNNAMED_SEAT)
        return earlier if self.has_slack and is_new and is_spare else None

    @property
    def wrong_folder(self) -> str | None:
        """With no seat named, a seat that has run here is more likely meant than a new one."""
        if self.has_slack or "onelane_seat" in self.model_fields_set:
            return None
        ours = endpoint.file_for(UNNAMED_SEAT)
        others = sorted(it for it in ours.parent.glob(f"*{ours.suffix}") if it != ours)
        if not others:
            return None
        return (
            f"No seat is named here, but seat {others[0].stem} has run under this account, and a "
            "second hub could name a second owner. Run this in the folder of that seat's .env. "
            f"For a separate hub, set ONELANE_SEAT. If that seat is retired, delete {others[0]}."
        )

    @model_validator(mode="after")
    def _means_the_unnamed_seat(self) -> Self:
        if self.database_url is None and (doubt := self.wrong_folder):
            raise ValueError(doubt)
        return self
