"""A member's note on work that is under way. Every later run of its chain is given it."""

from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, Refusal, TooLarge
from onelane.bot.core.text import Text, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import leases
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, handover, lifecycle, lookup
from onelane.bot.tasks.events import Noted
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Ending, State
from onelane.bot.tasks.terms import WRITING, Evidence, Stage
from onelane.bot.tasks.work import NO_WORK
from onelane.common.redaction import redacted
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.views import Brief, brief

_MOST_NOTES = 50


class NoteAdded(Result, frozen=True):
    chain_id: str
    task: Brief  # the stage that the chain has got to
    holder: str | None  # who is running that stage, and began without the note
    has_next_run: bool  # as things stand

    def describe(self) -> Text:
        if self.task.stage is Stage.INTEGRATE and not self.has_next_run:
            return say(
                "Noted, but `{}` has only its landing left, so no agent will act on it. "
                "`/allocate changes {} TEXT` sends it back to its author.",
                *(self.chain_id, self.chain_id),
            )
        if not self.holder:
            return say("Noted. The next run of `{}` gets it.", self.chain_id)
        key = self.chain_id
        if self.task.stage is None or self.task.stage in WRITING:
            remedy = say("`/allocate cancel {}` and then `/allocate retry {}`", key, key)
        else:
            remedy = say("`/allocate changes {} TEXT`", key)
        return say(
            "Noted, but {} began without it. The next run of `{}` gets it{}. For its author to act "
            "on it now, say {}.",
            *(who(self.holder), key),
            ", and may not act on it" if self.has_next_run else ", if there is one",
            remedy,
        )


async def note(txn: Transaction, actor: Actor, id: str, text: str) -> NoteAdded:
    if not (text := redacted(text.strip())):
        raise Invalid("The note is empty.")
    task = await lookup.task_named(txn, actor.tenant, id)
    stages = await lookup.stages_of(txn, task)
    if (stage := chains.current(stages)).state is State.DONE:
        raise Refusal("{} is done, so no run would get a note. Add a new task.", label(task))
    ahead = [it for it in stages if it.state is not State.DONE]
    for it in ahead:
        holders.clearance(txn, actor).require_for(it)
    if sum(it.outcome is Ending.NOTED for it in stage.history or ()) >= _MOST_NOTES:
        raise TooLarge(
            "{} has {} notes, which is the limit. `/allocate edit {} --body TEXT` rewrites it.",
            *(label(task), _MOST_NOTES, task.chain_id),
        )
    lifecycle.note(txn, stage, Noted(stage.id, actor.name, text))
    stage = handover.record(txn, stage, actor.name, Ending.NOTED, Evidence(notes=text))
    state, work = txn.model[Allocator], stage.work or NO_WORK
    lease = state.lease_of.get(stage.id)
    holder = state.agents[lease.agent] if lease else None
    if holder and holder.is_person:
        if holder.account != actor.account:
            news = say("{} added a note to {}: {}", who(actor.name), label(stage), text)
            leases.tell(txn, holder.account, news)
        holder = None
    else:
        stage = handover.revise(txn, stage, replace(work, unseen_notes=work.unseen_notes + 1))
    to_come = ahead[1:] if holder else ahead
    return NoteAdded(
        chain_id=task.chain_id,
        task=brief(txn, stage),
        holder=holder.name if holder else None,
        has_next_run=any(it.terms.stage is not Stage.INTEGRATE for it in to_come),
    )
