"""The limits of a command that holds a run's credential."""

from collections.abc import Mapping
from typing import Any

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Forbidden, Stale
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import lookup
from onelane.bot.tasks.backlog import Backlog
from onelane.handlers.commands.base.declare import ForRuns, Verb


def require_open(verb: Verb) -> None:
    if verb.for_runs is ForRuns.REFUSED:
        raise Forbidden(
            "`{}` is not for a command that Onelane runs. Its credential can read, report a red, "
            "ask, add follow-ups and end its own lease. Leave the rest to a person.",
            verb.name,
        )


async def require_own_lease(txn: Transaction, actor: Actor, values: Mapping[str, Any]) -> None:
    """`values` name a lease, or else a task or its chain."""
    backlog = txn.model[Backlog]
    if actor.lease is None:
        raise Forbidden("This command was started for a red main, and holds no lease.")
    task = backlog.tasks[backlog.leases[actor.lease].task]
    if "id" in values:
        named = await lookup.task_named(txn, actor.tenant, values["id"])
        is_own = named.id in (task.id, task.chain)
    else:
        is_own = values["lease_id"] == actor.lease
    if not is_own:
        raise Forbidden("This command may speak only for its own task, {}.", lookup.label(task))
    if values.get("fence", actor.lease) != actor.lease:
        raise Stale("Fence {} is not this run's. Give $ONELANE_FENCE.", values["fence"])
