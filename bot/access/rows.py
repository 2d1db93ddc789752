"""Tokens and credentials, as the hub keeps them."""

from typing import Any, ClassVar

from msgspec import Struct

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Index, Row


class Token(Row, frozen=True):
    table: ClassVar[str] = "tokens"
    name: str
    digest: str
    role: Role
    tenant: str
    trust: int
    confinement: str | None
    names: tuple[str, ...] | None  # patterns for the agents and lanes that it may be; None is any
    origin: str  # for a hub's local token, the machine and file that hold it
    created_at: float
    revoked_at: float | None = None

    @property
    def resident(self) -> bool:
        return self.revoked_at is None

    @property
    def actor(self) -> Actor:
        """A new token under a revoked one's name carries on with its agents and claims."""
        return Actor(
            account=f"token:{self.name}",
            role=self.role,
            tenant=self.tenant,
            trust=self.trust,
            confinement=self.confinement,
            agents=self.names,
            token=self.id,
        )


class RunStatement(Struct, frozen=True, omit_defaults=True):
    """How a command said that its run ended. The fields are those of a result file."""

    outcome: str
    notes: str | None = None
    branch: str | None = None
    pr: int | None = None
    evidence: dict[str, Any] | None = None
    final: bool = False
    condition: str | None = None


class Credential(Row, frozen=True):
    """It is for a lease, or else for the lane that owns a red main."""

    table: ClassVar[str] = "credentials"
    digest: str
    token: int  # its worker's
    lane: str
    slot: int | None = None
    lease: int | None = None
    reporter: int | None = None
    statement: RunStatement | None = None

    @property
    def place(self) -> tuple[int, str, int | None, int | None]:
        """The next run in the same place replaces it, so dead ones do not pile up."""
        return self.token, self.lane, self.slot, self.reporter


class PageSession(Row, frozen=True):
    """A browser that stands in for a token. Until it signs in, `digest` is its link's."""

    table: ClassVar[str] = "page_sessions"
    digest: str
    token: int
    expires_at: float
    is_signed_in: bool


class Access:
    def __init__(self, model: Model) -> None:
        self.tokens = model.tables.add(Token)
        self.by_digest = Index(self.tokens, lambda token: token.digest)
        self.credentials = model.tables.add(Credential)
        self.credential_by_digest = Index(self.credentials, lambda it: it.digest)
        self.credential_in = Index(self.credentials, lambda it: it.place)
        self.credential_of: Index[int | None, Credential] = Index(
            self.credentials, lambda it: it.lease
        )
        self.sessions = model.tables.add(PageSession)
        self.session_by_digest = Index(self.sessions, lambda it: it.digest)
