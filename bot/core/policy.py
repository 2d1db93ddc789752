"""The settings that decisions depend on."""

from msgspec import Struct

from onelane.bot.core.actors import Role


class Timing(Struct, frozen=True):
    """The claim protocol's intervals, in seconds."""

    ttl: float = 900.0
    settle: float = 5.0

    @property
    def beat(self) -> float:
        return self.ttl / 15

    @property
    def margin(self) -> float:
        return self.ttl / 15

    @property
    def turn(self) -> float:
        """Long enough for one lane to accept an offer and win its election."""
        return 2 * self.beat + 5 * self.settle


class Policy(Struct, frozen=True, kw_only=True):
    seat: str
    human: str
    admins: tuple[str, ...]
    members: frozenset[str] | None = frozenset()  # beside the admins; None is the whole workspace
    siblings: frozenset[str] = frozenset()
    timing: Timing = Timing()
    lease_seconds: float = 900.0
    silence_seconds: float = 90.0  # an agent that is unheard for this long is given nothing new
    round_limit: int = 5_000  # leases in one round
    retention_seconds: float = 30 * 86400.0
    escalation_seconds: float = 4 * 3600.0  # for which a decision waits for one person alone
    revert_seconds: float = 900.0  # for which a red may have no fix before a revert is offered
    reverts_unasked: bool = False
    has_alarm_webhook: bool = False
    alarm_channel: str | None = None

    def names(self, user: str) -> bool:
        return user in self.admins or user in (self.members or ())

    def role_of(self, user: str) -> Role:
        """Of somebody in our own Slack workspace."""
        if user in self.admins:
            return Role.ADMIN
        return Role.MEMBER if self.members is None or user in self.members else Role.REPORTER
