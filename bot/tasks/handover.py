"""What a run leaves on its task, and what a finished task passes to those that wait for it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import ValidationError, convert
from msgspec.structs import replace

from onelane.bot.core.text import shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Attempt, Ending, Task
from onelane.bot.tasks.terms import WRITING, Evidence, Stage
from onelane.bot.tasks.work import NO_WORK, Diff, Prerequisite, VerifyFailure, Work
from onelane.common.api import DIFF, VERIFIED, VERIFY_FAILURE

Inheritance = tuple[tuple[Attempt, ...] | None, Work | None]  # a task's history and work

_LONGEST_HISTORY = 10
_LONGEST_NOTES = 4_000
# What people and reviewers said. Every later run needs all of it, so it is never cut or dropped.
_DIALOGUE = {Ending.CHANGES, Ending.QUESTION, Ending.ANSWERED, Ending.NOTED}
_RESULTS = {Ending.COMPLETED, Ending.NO_CHANGE}
_OF_THE_CHAIN = {*_DIALOGUE, *_RESULTS, Ending.SUPERSEDED, Ending.ACCEPTED}


def record(
    txn: Transaction, task: Task, by: str, ending: Ending, evidence: Evidence | None
) -> Task:
    task = txn.latest(task)
    attempt = Attempt(task.key, by, ending, task.terms.stage, _carried(ending, evidence))
    earlier = task.history or ()
    history = (*earlier, attempt) if ending in _DIALOGUE else _remembering(earlier, [attempt])
    old = task.work or NO_WORK
    work = _with_evidence(old, evidence, ending) if evidence else old
    if ending in (Ending.COMPLETED, Ending.ACCEPTED) and task.chain:
        work = _completed(_with_findings(work, evidence), task.terms.stage, by)
    if work.push and ending in _OF_THE_CHAIN:
        work = replace(work, push=None)
    if work != old:
        return txn.update(task, history=history, work=replace(work, revision=old.revision + 1))
    return txn.update(task, history=history)


def revise(txn: Transaction, task: Task, work: Work) -> Task:
    return txn.update(task, work=replace(work, revision=work.revision + 1))


def show_notes(txn: Transaction, task: Task) -> None:
    """A run is starting. If it is an author's, it can act on the notes that people have left."""
    if task.work and task.work.unseen_notes and task.terms.stage in WRITING:
        revise(txn, task, replace(task.work, unseen_notes=0))


def inherit(txn: Transaction, task: Task, source: Task) -> None:
    """Take what a prerequisite left; or, within a chain, what any other stage knows."""
    if source.history or source.work:
        history, work = _inheritance(txn, task := txn.latest(task), source)
        txn.ensure(task, history=history, work=work)


def bequest(txn: Transaction, source: Task) -> Callable[[Task], Inheritance]:
    """What `inherit` would give each dependent. Those that have nothing yet share one answer."""
    by_project: dict[str, Inheritance] = {}

    def share_of(task: Task) -> Inheritance:
        if not (source.history or source.work):
            return task.history, task.work
        if task.history or task.work or (task.chain and task.chain == source.chain):
            return _inheritance(txn, task, source)
        if (project := task.terms.project) not in by_project:
            by_project[project] = _inheritance(txn, task, source)
        return by_project[project]

    return share_of


def _inheritance(txn: Transaction, task: Task, source: Task) -> Inheritance:
    own, theirs = task.work or NO_WORK, source.work or NO_WORK
    if task.chain and task.chain == source.chain:
        passed = [it for it in source.history or () if it.outcome in _OF_THE_CHAIN]
        work = theirs if theirs.revision > own.revision else own
        needed = (*own.prerequisites, *theirs.prerequisites)
    else:
        passed = _results(source)
        left = _as_prerequisites(source, passed)
        if left and _are_in_different_repositories(txn, task, source):
            left = ()
        work, needed = own, (*own.prerequisites, *left)
    if needed != work.prerequisites:
        work = replace(work, prerequisites=tuple({it.task_id: it for it in needed}.values()))
    return _remembering(task.history or (), passed) or None, None if work is NO_WORK else work


def forget_prerequisites(txn: Transaction, task: Task) -> None:
    if (work := txn.latest(task).work) and work.prerequisites:
        txn.update(task, work=replace(work, prerequisites=()))


def _with_evidence(work: Work, evidence: Evidence, ending: Ending) -> Work:
    if evidence.pr:
        work = replace(work, pr=evidence.pr)
    if evidence.commit:
        return replace(work, commit=evidence.commit, branch=evidence.branch or work.branch)
    if not evidence.branch or evidence.branch == work.branch:
        return work
    if ending is Ending.COMPLETED:  # the work has moved, so the old commit is no longer its head
        return replace(work, commit=None, branch=evidence.branch)
    return work if work.commit else replace(work, branch=evidence.branch)


def _with_findings(work: Work, evidence: Evidence | None) -> Work:
    """What a worker's wrapper saw of the commit. Evidence is free-form, so it may be absent."""
    if not (evidence and evidence.commit and evidence.data):
        return work
    if evidence.data.get(VERIFIED) == evidence.commit:
        work = replace(work, verified=evidence.commit, verify_failure=None)
    with suppress(ValidationError):
        failure = convert(evidence.data.get(VERIFY_FAILURE), VerifyFailure)
        work = replace(work, verify_failure=failure)
    with suppress(ValidationError):
        work = replace(work, diff=convert(evidence.data.get(DIFF), Diff))
    return work


def _completed(work: Work, stage: Stage | None, by: str) -> Work:
    if stage in WRITING:
        return replace(work, author=by, landed=False)
    if stage is Stage.REVIEW:
        return replace(work, approved=work.commit)
    return replace(work, landed=True) if stage is Stage.INTEGRATE else work


def _results(task: Task) -> list[Attempt]:
    """A chain passes on what its earlier stages left; any other task, only its own result."""
    return [
        attempt
        for attempt in task.history or ()
        if attempt.outcome in _RESULTS and (task.chain or attempt.task_id == task.key)
    ]


def _as_prerequisites(task: Task, results: Sequence[Attempt]) -> tuple[Prerequisite, ...]:
    """Its own work contains its prerequisites'. If it left none, theirs is still needed."""
    work = task.work or NO_WORK
    # A task that finished before commits were recorded has its branch only in its history.
    named = (it.evidence.branch for it in results[::-1] if it.evidence and not task.work)
    branch = work.branch or next(filter(None, named), None)
    if work.no_change or not (work.commit or branch):
        return work.prerequisites
    return (Prerequisite(task.key, work.commit, branch, work.landed),)


def _are_in_different_repositories(txn: Transaction, *tasks: Task) -> bool:
    projects = (txn.model[Backlog].project(it.tenant, it.terms.project) for it in tasks)
    return len({it.repository.lower() for it in projects if it and it.repository}) > 1


def _remembering(history: Sequence[Attempt], attempts: Sequence[Attempt]) -> tuple[Attempt, ...]:
    """A run of refused starts must not push out the branch that holds the work."""
    kept = [*(old for old in history if old not in attempts), *attempts]
    others = [it for it in kept[:-1] if it.outcome not in _DIALOGUE]
    for attempt in sorted(others, key=_worth)[: max(len(others) + 1 - _LONGEST_HISTORY, 0)]:
        kept.remove(attempt)
    return tuple(kept)


def _worth(attempt: Attempt) -> int:
    left = attempt.evidence
    if left and (left.branch or left.pr or left.commit):
        return 2
    return attempt.outcome in (Ending.COMPLETED, Ending.FAILED)


def _carried(ending: Ending, evidence: Evidence | None) -> Evidence | None:
    if evidence is None or evidence.notes is None or ending in _DIALOGUE:
        return evidence
    return replace(evidence, notes=shortened(evidence.notes, _LONGEST_NOTES))
