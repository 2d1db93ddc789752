"""Issuing, checking and revoking tokens. Only a secret's digest ever enters a transaction."""

import hashlib
import re
import secrets

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.access import credentials
from onelane.bot.access.rows import Access, Token
from onelane.bot.core.actors import DEFAULT_TENANT, Actor, Role
from onelane.bot.core.errors import Invalid, NotFound, Refusal
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.scheduling import agents
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator

LOCAL = "local"

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


class Unauthorized(Refusal):
    code = "unauthorized"


class Grant(Struct, frozen=True):
    """What a token is bound to."""

    role: Role = Role.MEMBER
    tenant: str = DEFAULT_TENANT
    trust: int = 0
    confinement: str | None = None
    names: tuple[str, ...] | None = None


def new_secret() -> str:
    return f"onelane_{secrets.token_hex(32)}"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def authenticate(txn: Transaction, digest: str) -> tuple[Token, Actor]:
    """Who has this token or credential. A credential comes with its worker's token."""
    access = txn.model[Access]
    if token := access.by_digest.get(digest):
        return token, token.actor
    if credential := access.credential_by_digest.get(digest):
        if actor := credentials.actor_of(txn, credential):
            return access.tokens[credential.token], actor
        raise Unauthorized("This run is over, and so is its credential. Stop work.")
    raise Unauthorized(
        "The token is missing, unknown or revoked, or was for a run that is over. Get one with "
        "`onelane token create NAME` on the hub's machine, and send it as "
        "`Authorization: Bearer TOKEN` or set ONELANE_TOKEN."
    )


def issue(txn: Transaction, name: str, digest: str, grant: Grant) -> Token:
    if not _NAME.fullmatch(name):
        raise Invalid("A token's name has up to 64 letters, digits, dots, hyphens and underscores.")
    if name == LOCAL:
        raise Invalid("`{}` is the name of the hub's own token. Choose another.", LOCAL)
    if grant.role is Role.ADMIN and grant.names:
        raise Invalid("An admin's token may act as any agent. Drop --admin or --names.")
    if _named(txn, grant.tenant, name):
        raise Refusal(
            "There is a token `{}` already. Choose another name, or first run "
            "`onelane token revoke {}`.",
            *(name, name),
        )
    if grant.role is Role.ADMIN or grant.trust or grant.confinement:
        _announce(txn, name, grant)
    token = _insert(txn, name, digest, grant, origin="")
    for agent in _agents_of(txn, token):  # its predecessor's, which must not keep what that had
        if not agent.vetted:
            profile = replace(agent.profile, trust=grant.trust, confinement=grant.confinement)
            agents.entrust(txn, agent, profile, token.actor.account)
    return token


def keep_local(txn: Transaction, origin: str, known: str, fresh: str) -> bool:
    """Whether the token in the hub's file still stands. If not, `fresh` takes its place."""
    token = txn.model[Access].by_digest.get(known)
    if token is not None and token.name == LOCAL:
        return True
    for stale in _named(txn, DEFAULT_TENANT, LOCAL):
        if stale.origin == origin:
            txn.update(stale, revoked_at=txn.now)
    _insert(txn, LOCAL, fresh, Grant(), origin)
    return False


def revoke(txn: Transaction, tenant: str, name: str) -> None:
    if not (found := _named(txn, tenant, name)):
        raise NotFound("There is no token `{}`. `onelane token list` shows them.", name)
    for token in found:
        txn.update(token, revoked_at=txn.now)
    # They cannot fetch anything new. What they hold may yet be finished under the next token.
    for agent in _agents_of(txn, found[0]):
        txn.ensure(agent, fresh=False)


def _agents_of(txn: Transaction, token: Token) -> list[Agent]:
    account, fleet = token.actor.account, txn.model[Allocator].pools[token.tenant].fleet
    return [agent for agent in fleet.agents.values() if agent.account == account]


def _named(txn: Transaction, tenant: str, name: str) -> list[Token]:
    return [it for it in txn.model[Access].tokens if (it.tenant, it.name) == (tenant, name)]


def _insert(txn: Transaction, name: str, digest: str, grant: Grant, origin: str) -> Token:
    bound_to = grant.role, grant.tenant, grant.trust, grant.confinement, grant.names
    return txn.insert(Token(txn.next_id(Token), name, digest, *bound_to, origin, txn.now))


def _announce(txn: Transaction, name: str, grant: Grant) -> None:
    """Whoever shares the hub's account can mint a token, so none gets power quietly."""
    standing = f"trust {grant.trust} and confinement {grant.confinement or 'none'}"
    power = "an admin's rights" if grant.role is Role.ADMIN else standing
    text = say(
        "The token `{}` was created on the hub's machine, with {}. "
        "If nobody meant that, run `onelane token revoke {} --tenant {}` there.",
        *(name, power, name, grant.tenant),
    )
    notices.tell_admins(txn, text)
