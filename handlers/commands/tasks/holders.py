"""Who may speak for an agent. Identity is the lane, since many lanes may share one account."""

from fnmatch import fnmatchcase

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid, NotFound
from onelane.bot.core.text import who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.rows import Agent
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Lease, Task
from onelane.bot.tasks.trust import Clearance


def name_of(actor: Actor, named: str | None) -> str:
    if named is None and actor.lane is None and not actor.account.startswith("@"):
        raise Invalid("Say which agent you are: give its name, or set ONELANE_LANE.")
    return named or actor.name


def find(txn: Transaction, actor: Actor, name: str) -> Agent | None:
    return txn.model[Allocator].pools[actor.tenant].fleet.named.get(name)


def clearance(txn: Transaction, actor: Actor) -> Clearance:
    return txn.model[Allocator].clearance(actor)


def joined(txn: Transaction, actor: Actor, name: str) -> Agent:
    if (agent := find(txn, actor, name)) is None:
        raise NotFound("{} has not joined. Send a heartbeat, or `/allocate join`.", who(name))
    return agent


def own_agent(txn: Transaction, actor: Actor, named: str | None) -> Agent:
    agent = joined(txn, actor, name_of(actor, named))
    require_owner(actor, agent)
    return agent


def may_use(actor: Actor, name: str) -> bool:
    if name.startswith("@"):
        return name == actor.account
    is_allowed = actor.agents is None or any(fnmatchcase(name, it) for it in actor.agents)
    return is_allowed and actor.lane in (None, name)


def is_holder(actor: Actor, agent: Agent) -> bool:
    return (agent.name, agent.account) == (actor.name, actor.account) and may_use(actor, agent.name)


def require_owner(actor: Actor, agent: Agent) -> None:
    if actor.role < Role.ADMIN and not (
        agent.account == actor.account and may_use(actor, agent.name)
    ):
        raise Forbidden("{} is someone else's agent. Use a name of your own.", who(agent.name))


def is_creator(actor: Actor, task: Task) -> bool:
    """By account, since a lane is only what its speaker says that it is."""
    return task.creator == actor.account or bool(
        task.parent and task.parent.person == actor.account
    )


def require_right_to_stop(txn: Transaction, actor: Actor, task: Task, lease: Lease) -> None:
    holder = txn.model[Allocator].agents[lease.agent]
    if actor.role < Role.ADMIN and not (is_creator(actor, task) or is_holder(actor, holder)):
        raise Forbidden(
            "{} is with {}. Only an admin, or {}, who added it, may stop it.",
            *(label(task), who(holder.name), who(task.creator)),
        )
