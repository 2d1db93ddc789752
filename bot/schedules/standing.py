"""A schedule may do only what its owner could do by hand today."""

from msgspec.structs import replace

from onelane.bot.access import tokens
from onelane.bot.access.rows import Access
from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.transaction import Transaction
from onelane.bot.schedules.rows import Schedule
from onelane.bot.scheduling.state import Allocator


def owner_of(txn: Transaction, schedule: Schedule) -> Actor:
    """With their present rights. It refuses if those no longer cover the task."""
    owner = replace(schedule.owner, role=_role_of(txn, schedule.owner))
    name = owner.account.removeprefix("token:")
    is_revoked = owner.token is not None and owner.token not in txn.model[Access].tokens.rows
    if is_revoked and name != tokens.LOCAL:  # which the hub replaces by itself
        raise Forbidden("The token `{}`, which added it, has been revoked.", name)
    txn.model[Allocator].clearance(owner).require_for(schedule.draft)
    return owner


def needs_approval(txn: Transaction, schedule: Schedule) -> bool:
    return _role_of(txn, schedule.owner) < Role.MEMBER


def _role_of(txn: Transaction, owner: Actor) -> Role:
    return txn.policy.role_of(owner.account[1:]) if owner.account.startswith("@") else owner.role
