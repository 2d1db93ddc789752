"""A task whose commit has been reverted goes back to its author, and its dependants wait again."""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.text import Text, count, joined, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.fixing.rows import Revert
from onelane.bot.scheduling.results import verdicts
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, graph, handover, lifecycle, lookup
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.events import Reopened
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Edge, Ending, State, Task
from onelane.bot.tasks.terms import Evidence, Stage
from onelane.bot.tasks.work import NO_WORK
from onelane.common.api import RESTORED


async def reopen(txn: Transaction, revert: Revert, reverting: Task) -> None:
    """`reverting` is the stage that landed the revert."""
    name, sha = revert.suspect.task, revert.suspect.sha[:9]
    if not name or not (task := (await lookup.exactly(txn, reverting.tenant, [name])).get(name)):
        return
    stages = await lookup.stages_of(txn, task)
    landed = [it for it in stages if it.terms.stage is Stage.INTEGRATE and it.state is State.DONE]
    news = say("{} was reverted, since main was red with its commit {}.", label(task), sha)
    # The fix of an earlier red is not wanted again as it stands.
    if not (landed and verdicts.since_author(landed[-1], stages)) or stages[0].terms.fixes:
        escalation.tell(txn, task, say("{} It has no author to go back to.", news))
        return
    onward = stages[stages.index(landed[-1]) :]
    evidence = _handed_back(revert, reverting, task.chain_id)
    await _send_back(txn, stages, onward, revert.asker, evidence)
    back = say("{} asked for that. It is back with its author.", who(revert.asker))
    escalation.tell(txn, task, joined([news, back, await _recall_dependants(txn, stages)], " "))


async def tell_its_author(txn: Transaction, tenant: str, revert: Revert, news: Text) -> None:
    name = revert.suspect.task
    if name and (task := (await lookup.exactly(txn, tenant, [name])).get(name)):
        escalation.tell(txn, task, say("{}: {}", label(task), news))


def _handed_back(revert: Revert, reverting: Task, chain_id: str) -> Evidence:
    """The lander has made its work again on top of the revert, as a commit that never landed."""
    left = (it.evidence.data for it in reverting.history or () if it.evidence)
    restored = next((str(it[RESTORED]) for it in left if it and it.get(RESTORED)), None)
    sha = revert.suspect.sha
    start = "You start from your own work, on top of the revert."
    if restored is None:
        start = f"You start without your work. Bring it back with `git cherry-pick -m 1 {sha}`."
    notes = f"It landed as {sha[:9]}, main went red, and it was reverted. {start} Mend this:"
    commit = restored or (reverting.work or NO_WORK).landed_as
    return Evidence(f"onelane/{chain_id}", None, f"{notes}\n\n{revert.failure}", None, commit)


async def _send_back(
    txn: Transaction, stages: Sequence[Task], onward: Sequence[Task], by: str, evidence: Evidence
) -> None:
    """`onward` are the stage that landed it, and any after that."""
    for stage in onward:
        if lease := txn.model[Allocator].lease_of.get(stage.id):
            leases.take(txn, lease, Ending.REVOKED, THE_HUB)
    onward = [txn.latest(it) for it in onward]
    ended = [it for it in onward if it.state in (State.DONE, State.FAILED)]
    again = [(it, Reopened(it.id, by, Ending.CHANGES, evidence.notes)) for it in ended]
    await lifecycle.reopen(txn, again, *(it for it in onward if it.resident))
    newest = chains.newest_work(map(txn.latest, stages))
    unlanded = replace(newest, landed=False, landed_as=None, pr=None, approved=None)
    handover.revise(txn, txn.latest(onward[0]), unlanded)
    landing = handover.record(txn, onward[0], by, Ending.CHANGES, evidence)
    await verdicts.send_back(txn, landing, [txn.latest(it) for it in stages], by, evidence.notes)
    for stage in onward[1:]:  # the chain goes by its last stage, which must not say "landed"
        handover.inherit(txn, stage, txn.latest(landing))


async def _recall_dependants(txn: Transaction, stages: Sequence[Task]) -> Text:
    """One that has already begun carries on, and the lander keeps it until this has landed."""
    ours = {it.id: txn.latest(it) for it in stages}
    touching = await txn.current(
        Edge, lambda it: it.prerequisite in ours, "edges_touching", list(ours)
    )
    edges = [it for it in touching if it.prerequisite in ours and it.task not in ours]
    dependants = await lookup.by_id(txn, Task, (it.task for it in edges))
    for edge in edges:
        txn.ensure(edge, wait=graph.wait_for(dependants[edge.task], ours[edge.prerequisite]))
    ends = await lookup.by_id(txn, Task, (it.chain or it.id for it in dependants.values()))
    done = sum(it.state is State.DONE for it in ends.values())
    return (
        say("{} built on it and finished, and will stay.", count(done, "task")) if done else Text()
    )
