"""Secrets that stand in for a token, for a command or a browser. The hub is given their digests."""

from onelane.bot.access import credentials, sessions
from onelane.bot.access.rows import Access, Token
from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Forbidden, Invalid, NotFound
from onelane.bot.core.text import Text, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import ownership
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.rows import Agent
from onelane.bot.tasks import lookup
from onelane.bot.tasks.rows import Lease
from onelane.handlers.commands.access.statements import Stated
from onelane.handlers.commands.agents.protocol import check_fence
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.blockers.target import open_episode
from onelane.handlers.commands.tasks import holders

_DIGEST_LENGTH = 64


class Issued(Result, frozen=True):
    def describe(self) -> Text:
        return say("The secret with that digest now works as ONELANE_TOKEN, for this run alone.")


class LinkOffered(Result, frozen=True):
    expires_at: float

    def describe(self) -> Text:
        return say("The secret with that digest signs in once, until {}.", moment(self.expires_at))


async def for_page(txn: Transaction, actor: Actor, digest: str) -> LinkOffered:
    offered = sessions.offer(txn, _token_of(txn, actor), _whole(digest))
    return LinkOffered(expires_at=offered.expires_at)


async def for_lease(
    txn: Transaction, actor: Actor, lease_id: int, fence: int, digest: str
) -> Issued:
    lease, agent = await own_lease(txn, actor, lease_id)
    check_fence(lease, fence)
    credentials.for_lease(txn, _token_of(txn, actor), _whole(digest), agent.name, lease)
    return Issued()


async def for_red_main(
    txn: Transaction, actor: Actor, digest: str, fence: int | None = None, repo: str | None = None
) -> Issued:
    tenure = ownership.require(txn, open_episode(txn, actor, None, repo, fence), actor, fence)
    owner = txn.model[Blockers].reporters[tenure.reporter_id]
    credentials.for_owner(txn, _token_of(txn, actor), _whole(digest), owner)
    return Issued()


async def statement(txn: Transaction, actor: Actor, lease_id: int) -> Stated:
    lease, _ = await own_lease(txn, actor, lease_id)
    credential = txn.model[Access].credential_of.get(lease.id)
    return Stated(credential.statement if credential else None)


async def own_lease(txn: Transaction, actor: Actor, id: int) -> tuple[Lease, Agent]:
    """It may have ended."""
    lease = (await lookup.by_id(txn, Lease, [id])).get(id)
    if lease is None or lease.tenant != actor.tenant:
        raise NotFound("There is no lease {}.", id)
    agent = (await lookup.by_id(txn, Agent, [lease.agent]))[lease.agent]
    holders.require_owner(actor, agent)
    return lease, agent


def _token_of(txn: Transaction, actor: Actor) -> Token:
    if actor.token is None:
        raise Forbidden("A credential stands in for a token, so ask for it over HTTP, with one.")
    return txn.model[Access].tokens[actor.token]


def _whole(digest: str) -> str:
    if len(digest) != _DIGEST_LENGTH:
        raise Invalid("--digest must be the SHA-256 of the secret: {} hex digits.", _DIGEST_LENGTH)
    return digest
