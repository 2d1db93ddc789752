"""Tokens, as the hub keeps them."""

from typing import ClassVar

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
        )


class Access:
    def __init__(self, model: Model) -> None:
        self.tokens = model.tables.add(Token)
        self.by_digest = Index(self.tokens, lambda token: token.digest)
