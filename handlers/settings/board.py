"""The settings of the claim protocol."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from onelane.bot.core.policy import Timing
from onelane.handlers.settings.base import BotToken, FromEnvironment, Positive, UserIds


class ClaimSettings(FromEnvironment):
    onelane_siblings: UserIds = ()
    """People whose own CLAIM posts count, as Slack user ids."""
    claim_ttl_ms: Annotated[int, Field(ge=2_000, le=86_400_000)] = 900_000
    """How long a claim lives without a beat. Every seat on a board must use the same."""
    onelane_settle_seconds: Positive = 5.0
    """How long an election waits for other seats' claims to show."""
    onelane_slack_api_url: Annotated[str, Field(pattern=r"^https?://")] = "https://slack.com/api/"
    """Slack's base URL."""
    onelane_sandbox_speedup: Annotated[float, Field(ge=1)] = 1.0
    """How many times faster than Slack's a sandbox's rate limits run. Refused with Slack itself."""

    @property
    def timing(self) -> Timing:
        return Timing(self.claim_ttl_ms / 1000, self.onelane_settle_seconds)

    @model_validator(mode="after")
    def _election_fits_in_a_claim(self) -> Self:
        if 2 * self.timing.settle > self.timing.ttl:
            raise ValueError(
                "A claim would expire during its own election. "
                "Make CLAIM_TTL_MS at least twice as long as ONELANE_SETTLE_SECONDS."
            )
        return self

    @model_validator(mode="after")
    def _only_a_sandbox_runs_fast(self) -> Self:
        is_sandbox = self.onelane_slack_api_url.startswith("http://127.0.0.1:")
        if self.onelane_sandbox_speedup != 1 and not is_sandbox:
            raise ValueError(
                "ONELANE_SANDBOX_SPEEDUP would exceed Slack's rate limits. "
                "Unset it, unless ONELANE_SLACK_API_URL is a sandbox on 127.0.0.1."
            )
        return self


class BoardSettings(ClaimSettings):
    """All that it takes to read the board."""

    slack_bot_token: BotToken
    """The Bot User OAuth Token, from the Slack app's OAuth & Permissions page."""
    slack_bridge_channel: str
    """The id or #name of the channel where seats post their claims."""
