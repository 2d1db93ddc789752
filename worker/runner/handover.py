"""A lease's work in git: where it starts, and what is passed to the next run, however it ends."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise, takewhile
from pathlib import Path

from onelane.common.api import DIFF, RED_MAIN, VERIFIED, VERIFY_FAILURE
from onelane.worker.client.hub import Answer
from onelane.worker.git import diffs, rescue
from onelane.worker.git.command import Git, Patience
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.queries import is_in_a_checkout, output
from onelane.worker.git.start import PrerequisiteWork, Start
from onelane.worker.git.workspace import Prepared, Saved, WorkerRepository
from onelane.worker.runner.home import CannotWork, LaneHome
from onelane.worker.runner.output import log
from onelane.worker.runner.verdict import (
    SUCCESSES,
    Exit,
    Findings,
    RunOutcome,
    RunVerdict,
    Settled,
    paragraphs,
)

_CHECKPOINT_SECONDS = 60
_NEED_THE_WORK = frozenset({"review", "integrate"})


class WorkerCheckout:
    """Where the worker was started. `worktree` is None to use it only for work that needs it."""

    def __init__(self, home: LaneHome, worktree: bool | None, patience: Patience) -> None:
        self._worktree = worktree
        self._repository: WorkerRepository | None = None
        self._fault: CheckoutFault | None = None
        try:
            self._repository = WorkerRepository.open(Path.cwd(), home.folder, patience)
            for note in self._repository.rescue():
                log("left by an earlier run", note)
        except CheckoutFault as why:
            if worktree:
                raise CannotWork(str(why)) from None
            self._fault = why
            if worktree is None and is_in_a_checkout(Path.cwd()):
                log("no work will be handed over by commit", str(why))

    def handover_for(
        self, task: Answer, slot: int, holds_lease: Callable[[], bool], *, may_edit: bool
    ) -> "Handover | None":
        is_handed_over = (
            task["commit"] or task["prerequisites"] or _NEED_THE_WORK & {*task["stages"]}
        )
        if self._repository and (is_handed_over if self._worktree is None else self._worktree):
            return Handover(self._repository, slot, task, holds_lease, may_edit=may_edit)
        if self._fault and (commit := task["commit"]):
            if task["stage"] == "integrate":
                raise CheckoutFault(f"Nothing here could check that {commit} lands. {self._fault}")
            if task["stage"] == "review" and self._worktree is None:
                raise CheckoutFault(
                    f"This stage needs the commit {commit}. {self._fault}\n"
                    "If the command gets the commit for itself, give --no-worktree."
                )
        return None

    def folder_in(self, worktree: Path) -> Path:
        """A command that was not meant for a worktree keeps the subfolder that it is run from."""
        if self._worktree or self._repository is None:
            return worktree
        same = worktree / Git(Path())("rev-parse", "--show-prefix")
        return same if same.is_dir() and same.resolve() == same else worktree

    def landing_of(self, task: Answer, slot: int) -> Findings:
        """For an integrate stage that ran with no worktree. It blocks on git."""
        if self._repository is None:
            return Findings(is_outside_git=not is_in_a_checkout(Path.cwd()))
        if (commit := task["approved"] or task["commit"]) is None:
            return Findings()
        workspace = self._repository.workspace(slot)
        return Findings(is_landed=workspace.has_landed_elsewhere(start_of(task), commit))


class Handover:
    """These calls block on git, and raise `CheckoutFault` or `TaskFault`."""

    def __init__(
        self,
        repository: WorkerRepository,
        slot: int,
        task: Answer,
        holds_lease: Callable[[], bool],
        *,
        may_edit: bool,
    ) -> None:
        self.workspace = repository.workspace(slot)
        self.rescue = rescue.command(repository, self.workspace, task["fence"])
        self.facts: Answer = {}  # for the command, beside its assignment
        self._task = task
        self._start = start_of(task)._replace(may_edit=may_edit)
        self._holds_lease = holds_lease
        self._commit: str | None = None  # the chain's published work
        self._inherited: str | None = None  # what a stage with no author before it is to land
        self._target_commit = ""
        self._notes: list[str] = []
        self._is_unsaved = False
        self._saving = threading.Lock()
        self._objection: RunVerdict | None = None  # to calling the run a success

    @property
    def evidence(self) -> Answer:
        return {"commit": self._commit, "branch": self._start.branch} if self._commit else {}

    def prepare(self) -> Path:
        """Raises `Settled` if the command is not to run."""
        prepared = self.workspace.prepare(self._start)
        self._commit, self._notes, self._is_unsaved = prepared.work, prepared.notes, True
        self.facts, self._target_commit = _facts(prepared, self._start), prepared.target_commit
        if "author" not in self._task["stages"] and any(
            it.commit for it in self._start.prerequisites
        ):
            self._inherited = prepared.commit
        to_land = self._task["approved"] or prepared.work
        if self._start.integrating and to_land and self.workspace.is_landed(to_land):
            self.save()
            raise Settled(RunVerdict(RunOutcome.COMPLETED, f"It is already in {prepared.target}."))
        if self._start.integrating and self._task["approved"] and prepared.is_resumed:
            self.save()
            why = "An earlier attempt to land it left edits, which no review has seen."
            raise Settled(RunVerdict(RunOutcome.SUPERSEDED, why))
        if _is_unreviewed(self._task, prepared):
            why = f"{self._start.branch} has moved since {self._task['approved']} was approved."
            raise Settled(RunVerdict(RunOutcome.SUPERSEDED, why))
        return prepared.folder

    @contextmanager
    def checkpoints(self) -> Iterator[None]:
        """So that the loss of the whole machine costs little. One in progress delays `save`."""
        is_over = threading.Event()

        def keep_saving() -> None:
            while not is_over.wait(min(self._task["lease_seconds"] / 2, _CHECKPOINT_SECONDS)):
                with self._saving:
                    try:
                        if not is_over.is_set():
                            self.workspace.checkpoint()
                    except CheckoutFault as why:
                        log(self._task["task_id"], f"its work so far could not be pushed. {why}")

        if not self._start.integrating:
            threading.Thread(target=keep_saving, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()

    def save(self, named_branch: str | None = None) -> Findings:
        to_land, self._is_unsaved = self._task["approved"] or self._commit, False
        message = f"{self._task['title']}\n\nOnelane-Task: {self._start.chain_id}"
        with self._saving:
            saved = self.workspace.save(message, self._holds_lease, named_branch)
            self.workspace.release()
        self._commit, self._objection = saved.commit, _objection_to(saved)
        self._notes += saved.notes
        is_landed = None
        to_land = to_land or saved.commit
        if self._start.integrating and (commit := to_land or self._inherited):
            is_landed = self.workspace.is_landed(commit)
        if is_landed:
            self._commit, self._objection = to_land, None
        # An author may find that an earlier attempt has done it all. A fix that failed is no fix.
        is_inherited = saved.commit is not None and RED_MAIN not in self._task["needs"]
        has_work = saved.changed or is_inherited or saved.problem is not None
        return Findings(has_work, is_landed, dropped_edits=saved.dropped_edits)

    def conclude(self, verdict: RunVerdict) -> RunVerdict:
        """Save what a run that was cut short has left, and say what became of it. Never raises."""
        if self._is_unsaved:
            try:
                self.save()
            except CheckoutFault as why:
                self._notes.append(f"Its work is in {self.workspace.folder}. {why}")
        objection = self._objection
        if objection and verdict.outcome in SUCCESSES:
            return objection._replace(
                notes=paragraphs(objection.notes, verdict.notes, *self._notes)
            )
        notes = paragraphs(verdict.notes, objection.notes if objection else None, *self._notes)
        return verdict._replace(notes=notes)

    @property
    def is_next_to_land(self) -> bool:
        stages = self._task["stages"]
        return self._commit is not None and (self._task["stage"], "integrate") in pairwise(stages)

    def return_to_the_work(self) -> None:
        """Once saved, for testing it: a reviewer may leave files, or another commit checked out."""
        if self._commit and not (self._start.may_edit or self._objection):
            git = Git(self.workspace.folder)
            git("reset", "--quiet")
            git("clean", "-ffdq")
            git("checkout", "--quiet", "--detach", self._commit)

    def for_the_approver(self, tested: Exit | None) -> Answer:
        """Evidence of a completed stage, for a person who may be asked to approve its landing."""
        commit, stages = self._commit, self._task["stages"]
        if commit is None or "integrate" not in stages or self._task["stage"] == "integrate":
            return {}
        found: Answer = {VERIFIED: None, VERIFY_FAILURE: None, DIFF: None}
        if tested and tested.code == 0:
            found[VERIFIED] = commit
        elif tested:
            found[VERIFY_FAILURE] = {
                "commit": commit,
                "output": tested.tail or tested.describe("It"),
            }
        if commit != self._task["commit"] or self._task["stage"] == "author":
            try:
                found[DIFF] = diffs.summary(self.workspace.folder, self._target_commit, commit)
            except CheckoutFault as why:
                log(self._task["task_id"], f"its changed files could not be listed. {why}")
        return found

    def completed(self) -> None:
        """Once the hub has recorded it. Until the last stage, the branch keeps the commit."""
        stages = self._task["stages"]
        if self._commit and "integrate" in stages and self._task["stage"] == stages[-1]:
            for note in self.workspace.delete_branch():
                log(self._task["task_id"], note)


def start_of(task: Answer) -> Start:
    prerequisites = [
        PrerequisiteWork(it["task_id"], it["commit"], it["branch"], it["landed"])
        for it in task["prerequisites"]
    ]
    return Start(
        task["chain_id"],
        task["task_id"],
        task["fence"],
        task["commit"],
        None if task["commit"] else _earlier_branch(task),
        task["branch"],
        prerequisites,
        needs_earlier_branch=_is_continued(task) and not _is_after_landing(task),
        integrating=task["stage"] == "integrate",
        reviewing=task["stage"] == "review",
        catching_up=task["stage"] == "author" and _could_not_land(task),
    )


def _could_not_land(task: Answer) -> bool:
    sent_back = (it for it in task["history"] if it["outcome"] == "changes")
    return any(it.get("stage") == "integrate" for it in sent_back)


def _earlier_branch(task: Answer) -> str | None:
    """A person, or a command with no worktree, may name a branch and no commit."""
    others = {None, *(it["branch"] for it in task["prerequisites"])}
    is_continued = _is_continued(task)
    for attempt in reversed(task["history"]):
        is_ours = attempt["task_id"] == task["task_id"] or (is_continued and attempt.get("stage"))
        if is_ours and (branch := (attempt.get("evidence") or {}).get("branch")) not in others:
            return str(branch)
    return None


def _is_continued(task: Answer) -> bool:
    """Whether it works on what another stage, or an earlier round, has left."""
    return task["stage"] not in (None, "author") or task["round"] > 0


def _is_after_landing(task: Answer) -> bool:
    stages = task["stages"]
    return "integrate" in takewhile(lambda it: it != (task["stage"] or "author"), stages)


def _facts(prepared: Prepared, start: Start) -> Answer:
    base = prepared.target_commit
    if prepared.commit != base:
        base = output(prepared.folder, "git", "merge-base", base, prepared.commit) or base
    facts = {"commit": prepared.commit, "base": base, "branch": prepared.target}
    return facts | {"work_branch": start.branch, "conflicts": prepared.conflicts}


def _is_unreviewed(task: Answer, prepared: Prepared) -> bool:
    if task["approved"] in (None, prepared.work) or task["stage"] in (None, "author", "review"):
        return False
    # After landing, what one stage leaves for the next needs no review. A stranger's push does.
    return prepared.is_past or not _is_after_landing(task)


def _objection_to(saved: Saved) -> RunVerdict | None:
    if saved.is_published:
        return RunVerdict(RunOutcome.FAILED, saved.problem) if saved.problem else None
    if saved.problem:
        return RunVerdict(RunOutcome.UNPREPARED, saved.problem, condition="checkout")
    return RunVerdict(RunOutcome.RETURNED, "Its lease ended before its work was handed over.")
