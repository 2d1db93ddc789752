"""Who is asking, and where to answer them later."""

from enum import IntEnum

from msgspec import Struct

DEFAULT_TENANT = "default"
THE_HUB = "onelane"  # who did what nobody asked for


class Role(IntEnum):
    """Each role may do all that the ones below it may."""

    READER = 0  # from another organisation, in a shared channel
    REPORTER = 1  # anyone in the workspace
    MEMBER = 2
    ADMIN = 3


class Address(Struct, frozen=True, omit_defaults=True):
    """Where to reach somebody. With only a `user`, it is their direct messages, or the log."""

    user: str | None = None
    channel: str | None = None
    thread_ts: str | None = None
    response_url: str | None = None
    is_program: bool = False  # it may look nowhere but in this thread


class Actor(Struct, frozen=True, kw_only=True):
    """An account acting as a lane. Many lanes may share one account."""

    account: str  # `@U123` in Slack, `token:NAME` over HTTP
    role: Role
    lane: str | None = None  # as named by the caller
    is_person: bool = False
    tenant: str = DEFAULT_TENANT
    address: Address | None = None
    # What the hub grants to the account. Agents that it registers get its trust and confinement.
    trust: int = 0
    confinement: str | None = None
    agents: tuple[str, ...] | None = None  # patterns for the names that it may use; None is any
    token: int | None = None  # the id of the token behind it, over HTTP
    is_run: bool = False  # a command that a wrapper started, speaking with its run's credential
    lease: int | None = None  # that run's, unless it was started for a red main
    alias: str = ""  # what Slack calls the account, as one word, if it said
    is_overheard: bool = False  # it is answered where another organisation may be reading

    @property
    def name(self) -> str:
        return self.lane or self.account
