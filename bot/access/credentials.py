"""Credentials: what a command holds in place of its worker's token, for as long as it may run."""

from msgspec.structs import replace

from onelane.bot.access.rows import Access, Credential, Token
from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Invalid
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import Blockers, Reporter
from onelane.bot.scheduling import expiry
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Lease


def for_lease(txn: Transaction, token: Token, digest: str, lane: str, lease: Lease) -> None:
    _issue(txn, Credential(0, digest, token.id, lane, slot=lease.slot, lease=lease.id))


def for_owner(txn: Transaction, token: Token, digest: str, owner: Reporter) -> None:
    _issue(txn, Credential(0, digest, token.id, owner.lane, reporter=owner.id))


def actor_of(txn: Transaction, credential: Credential) -> Actor | None:
    """None once it is dead. Nothing watches for that, so leases without one pay nothing."""
    if (token := txn.model[Access].tokens.rows.get(credential.token)) is None:
        return None
    role = min(token.role, Role.MEMBER)
    actor = replace(token.actor, role=role, lane=credential.lane, is_run=True)
    if credential.lease is None:
        owners = [tenure.reporter_id for tenure in txn.model[Blockers].tenures]
        return actor if credential.reporter in owners else None
    expiry.STEP.require(txn)
    if (lease := txn.model[Backlog].leases.rows.get(credential.lease)) is None:
        return None
    # It does what its task's text says, so it is trusted no further than that text's author.
    demand = txn.model[Backlog].tasks[lease.task].terms.demand
    confinement = demand.confinement or token.confinement
    return replace(
        actor, tenant=lease.tenant, lease=lease.id, trust=demand.trust, confinement=confinement
    )


async def prune(txn: Transaction) -> bool:
    leases, reporters = txn.model[Backlog].leases.rows, txn.model[Blockers].reporters.rows
    for credential in txn.model[Access].credentials:
        if credential.lease not in leases and credential.reporter not in reporters:
            txn.delete(credential)
    return False


def _issue(txn: Transaction, draft: Credential) -> None:
    access = txn.model[Access]
    if (known := access.credential_by_digest.get(draft.digest)) is not None:
        if replace(draft, id=known.id, statement=known.statement) != known:
            raise Invalid("That digest is in use. Make a new secret for each run.")
        return
    if earlier := access.credential_in.get(draft.place) or access.credential_of.get(draft.lease):
        txn.delete(earlier)
    txn.insert(replace(draft, id=txn.next_id(Credential)))
