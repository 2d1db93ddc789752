"""Where one chain stands, and what the reader may do about it."""

from onelane.bot.core import steps
from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.scheduling import rounds
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.terms import Stage
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import actions, inbox, progress
from onelane.handlers.commands.tasks.inbox import OpenDecision


class ChainOptions(Result, frozen=True):
    chain_id: str
    stage: Stage | None  # the one that it has got to
    status: Text
    decision: OpenDecision | None
    actions: list[Button]

    def describe(self) -> Text:
        verbs = (it.verb.removeprefix("allocate ") for it in self.actions)
        may = joined(say("`/allocate {} {}`", it, self.chain_id) for it in dict.fromkeys(verbs))
        return lines(self.status, may and say("You may: {}.", may))


async def listed(txn: Transaction, actor: Actor, id: str) -> ChainOptions:
    task = await lookup.task_named(txn, actor.tenant, id)
    await steps.take(txn, rounds.STEP)
    stages = await lookup.stages_of(txn, txn.latest(task))
    stage = chains.current(stages)
    return ChainOptions(
        chain_id=stages[-1].key,
        stage=stage.terms.stage,
        status=progress.status(txn, stages),
        decision=inbox.decision_on(txn, actor, stage),
        actions=actions.allowed(txn, actor, stages),
    )
