"""Tasks that a run adds. They are linked to it, and past a bound they wait for a person."""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.errors import Stale
from onelane.bot.core.text import say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.asking import escalation
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import HoldKind, Parent, Tally, Task
from onelane.bot.tasks.terms import LANDING, Stage

MOST_FROM_A_RUN = 10
DEEPEST = 3


class FollowUps:
    """What one run adds in one transaction. Make it before anything is written."""

    def __init__(self, txn: Transaction, lease_id: int) -> None:
        self._txn, self._backlog = txn, txn.model[Backlog]
        if (lease := self._backlog.leases.rows.get(lease_id)) is None:
            raise Stale("Lease {} has ended. Stop work on it.", lease_id)
        task = self._task = self._backlog.tasks[lease.task]
        depth = task.parent.depth + 1 if task.parent else 1
        self._parent = Parent(task.key, lease_id, depth, escalation.person_for(txn, task))

    def admit(self, draft: Task, stages: Sequence[Stage | None]) -> Task:
        """Count a task, or a chain with these stages still to run, and return it as it arrives."""
        task = self._txn.latest(self._task)
        tally = task.tally or Tally()
        if tally.run != self._parent.lease_id:
            tally = replace(tally, run=self._parent.lease_id, added=0, held=0)
        why = self._objection(tally, draft, stages)
        tally = replace(tally, added=tally.added + 1, held=tally.held + bool(why))
        self._txn.update(task, tally=tally)
        draft = replace(draft, parent=self._parent)
        if why is None:
            return draft
        if tally.held == 1:
            text = say(
                "{} added “{}”, which is held: {}. `/allocate list --held` shows it, and any more "
                "from this run. `/allocate approve ID` lets one run, and `cancel` drops it.",
                *(label(task), shortened(draft.title, 80), why),
            )
            escalation.tell(self._txn, task, text)
        return replace(draft, hold=HoldKind.APPROVAL, hold_reason=why)

    def _objection(self, tally: Tally, draft: Task, stages: Sequence[Stage | None]) -> str | None:
        if tally.added >= MOST_FROM_A_RUN:
            return f"one run of {self._task.key} has added more than {MOST_FROM_A_RUN} tasks"
        if self._parent.depth > DEEPEST:
            return f"tasks have added tasks more than {DEEPEST} deep"
        project = self._backlog.project(draft.tenant, draft.terms.project)
        if project and project.task_budget and (draft.budget or 0) > project.task_budget:
            return f"a run of {self._task.key} gave it a larger budget than its project's"
        first = next((it for it in stages if it is Stage.REVIEW or it in LANDING), None)
        if first in LANDING and self._expects_review(draft):
            return f"a run of {self._task.key} added it, and it would land with no review"
        return None

    def _expects_review(self, draft: Task) -> bool:
        project = self._backlog.project(draft.tenant, draft.terms.project)
        usual = [word.partition(":")[0] for word in (project and project.stages) or ()]
        return Stage.REVIEW in (*usual, *(self._task.work.stages if self._task.work else ()))
