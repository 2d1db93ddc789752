"""A slot's warm worktree, from the commit that a run starts from to the commit that it leaves.

For each run: `prepare`, `disregard_setup` if there was a setup, `begin_merge`, any number of
`checkpoint`s, `save` and `release`. Calls block, and may come from any thread. Nothing here knows
of the hub.

# Worktrees

A worker in a checkout uses a worktree for a chain with a review or integrate stage, and for a task
that starts from another's work. With `--worktree`, `--agent` or `--acp` it always does, and the
command starts at the top of the tree. Outside a checkout, it integrates nothing, and reviews only
with `--no-worktree`.

Each slot is a clone in Onelane's data folder, with your checkout's settings and hooks. Shallow and
partial clones, submodules and Git LFS work, and a sparse checkout gets the whole tree. A checkout
with no `origin` stands in for one. Between tasks a slot keeps ignored files and nothing else. Files
that `--setup` creates are never committed. The worker's git never prompts or signs.

A run starts from the chain's last commit, or a descendant that somebody pushed, even if the branch
was rewritten. A killed attempt's work is carried on. A prerequisite that has not landed is merged
in, and a conflict with it fails the task. Work that a lander sent back starts with the target
merged in and any conflicts in the files: edit them, or run `git merge --abort` to rebase.

Edits, amended commits and work on a detached HEAD all reach the chain's branch. Unresolved
conflicts are saved, and fail the attempt. Edits in a submodule go to a branch on its origin. If
origin refuses a push, the work stays in the slot, and is tried again before each later task.

- `onelane/CHAIN` has the chain's work, until it lands. Somebody else's push there is merged in, and
  still needs a review.
- `onelane/CHAIN-unfinished/…` has a checkpoint from each minute, and killed runs' work.
- `onelane/CHAIN-kept/…` has stashes, side commits and pushes that conflicted. It stays until its
  work lands or you delete it.

Work has landed when the target has all of it, by a merge, a clean rebase or a squash.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from onelane.worker.git import history, includes, publishing, snapshot, submodules
from onelane.worker.git.basis import BasisFinder, branches_wanted
from onelane.worker.git.clone import SlotClone
from onelane.worker.git.command import GitFailed, Patience, full_patience, without_redirections
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.gathering import Gathered, Gatherer
from onelane.worker.git.origin import Origin, Swap
from onelane.worker.git.publishing import Publisher
from onelane.worker.git.run_record import RunRecord
from onelane.worker.git.source import SourceCheckout
from onelane.worker.git.start import Start


class Prepared(NamedTuple):
    folder: Path
    commit: str  # what is checked out
    work: str | None  # the chain's own published work, which may be reported. None if it has none
    is_past: bool  # `work` is newer than the commit that was asked for
    notes: list[str]
    target: str  # the branch that the work lands on
    target_commit: str
    is_resumed: bool  # `commit` has an unfinished attempt's work, which is not yet in `work`
    conflicts: Sequence[str]  # the files that `begin_merge` leaves to be resolved


class Saved(NamedTuple):
    commit: str | None  # the chain's own published work, which may be reported
    changed: bool  # by this run, or by an unfinished attempt that it resumed
    notes: list[str]
    problem: str | None = None  # why this is not all of the run's work, which is then not done
    is_published: bool = True  # False if the lease had gone, or origin would not take it
    dropped_edits: str = ""


class WorkerRepository:
    """The worker's checkout, and the slots that are kept for it under `home`."""

    def __init__(self, source: SourceCheckout, home: Path, patience: Patience) -> None:
        self.source = source
        self._patience = patience
        self._home = home.resolve() / "slots"
        self._name = sha256(bytes(source.folder)).hexdigest()[:8]
        self._workspaces: dict[int, Workspace] = {}

    @classmethod
    def open(
        cls, folder: Path, home: Path, patience: Patience = full_patience
    ) -> "WorkerRepository":
        """Raises `CheckoutFault`."""
        return cls(SourceCheckout.around(folder), home, patience)

    def workspace(self, slot: int) -> "Workspace":
        home = self._home / f"{self._name}-{slot}"
        return self._workspaces.setdefault(slot, Workspace(self.source, home, self._patience))

    def rescue(self) -> list[str]:
        """Before any run, save what a killed wrapper left in any slot. Return notes."""
        homes = self._home.glob(f"{self._name}-*")
        workspaces = (Workspace(self.source, home, self._patience) for home in homes)
        return [note for workspace in workspaces for note in workspace.rescue()]


class Workspace:
    def __init__(
        self, source: SourceCheckout, home: Path, patience: Patience = full_patience
    ) -> None:
        self.home = home
        self._source = source
        self._clone = SlotClone(source, home, patience)
        self._origin = Origin(self._clone)
        self._record_file = home / ".run.json"
        self._copied_file = home / ".copied.json"
        self._lock = FileLock(home / ".lock")
        self._record: RunRecord
        self._publisher: Publisher
        self._last: Gathered | None = None
        self._is_saved = False
        self._has_landed = False

    @property
    def folder(self) -> Path:
        return self._clone.folder

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """For a command that runs here, with nothing that leads to the user's own checkout."""
        environment = without_redirections(inherited)
        environment.pop("OLDPWD", None)
        return environment | {"PWD": str(self.folder)}

    def prepare(self, start: Start) -> Prepared:
        """Raises `CheckoutFault` or `TaskFault`."""
        with self._alone():
            notes = self.rescue()
            try:
                prepared = self._prepare(start)
            except GitFailed:
                if not self._clone.is_damaged():
                    raise
                self._clone.abandon()
                self._origin = Origin(self._clone)
                prepared = self._prepare(start)
            return prepared._replace(notes=notes + prepared.notes)

    def begin_setup(self) -> None:
        """Until `disregard_setup`, there is no work here for anyone to rescue."""
        self._record_file.unlink()

    def disregard_setup(self) -> None:
        """Its new files are ignored, and a file that it edited is saved only if edited again."""
        with self._alone():
            git, record = self._clone.git, self._record
            includes.hide(self._clone, git.fields("ls-files", "--others", "--exclude-standard"))
            tree = snapshot.working_tree(git, record.withheld, {})
            record.set_up = {it.path: it.new_entry for it in snapshot.changes(git, "HEAD", tree)}
            record.write(self._record_file)

    def begin_merge(self) -> None:
        """Leave the target's conflicts in the files, for the command to resolve.

        It comes after any setup, which they might break.
        """
        with self._alone():
            git, record = self._clone.author(), self._record
            if record.basis.conflicts:
                git.run("merge", "--no-commit", "--no-ff", "--no-autostash", record.basis.target)
                if git.commit_at("MERGE_HEAD"):
                    record.conflicted = snapshot.working_tree(git, record.withheld, {})
                    record.write(self._record_file)

    def checkpoint(self) -> None:
        """Put the work so far where the task's next attempt finds it, on whatever machine.

        The command is not disturbed, and there is nothing to report. Raises `CheckoutFault`.
        """
        with self._alone():
            if not self._clone.is_untouched():
                self._set_aside(self._gather(f"Unfinished work on {self._record.start.task_id}"))

    def save(
        self, message: str, holds_lease: Callable[[], bool], named_branch: str | None = None
    ) -> Saved:
        """Commit what the run left, and publish it. It may be called again after more edits.

        `holds_lease` is asked before each push to the chain's branch. `named_branch` is one that
        the command says its work is on. Raises `CheckoutFault` if the work cannot be read, and
        then it stays where it is.
        """
        with self._alone():
            self._is_saved = False
            record, publisher = self._record, self._publisher
            if self._clone.is_untouched():
                found = Gathered(record.basis.commit)
            else:
                self._clone.restore_origin()
                found = self._gather(message, named_branch)
            changed = found.commit != record.basis.fresh
            try:
                is_published = self._publish(found, changed, holds_lease)
            except CheckoutFault as why:
                is_published = False
                found.problems.append(f"The work could not be pushed. {why}")
            if is_published:
                found.notes += self._tidy()
            found.notes += self._keep_the_rest(found, changed and not is_published)
            self._is_saved = True
            problem = "\n".join(dict.fromkeys(found.problems)) or None
            return Saved(
                publisher.published,
                changed,
                found.notes,
                problem,
                is_published,
                found.dropped_edits,
            )

    def is_landed(self, commit: str) -> bool:
        """Whether all of its work is in the target on origin now. Raises `CheckoutFault`."""
        with self._alone():
            return self._is_landed(self._record.start, commit)

    def has_landed_elsewhere(self, start: Start, commit: str) -> bool:
        """The same, for a run that was not prepared here, and whose commit may be unpushed."""
        with self._alone():
            self.rescue()
            self._clone.reset(self._source.habits())
            self._origin.obtain_local(self._source.git.commit_at(commit))
            return self._is_landed(start, commit)

    def delete_branch(self) -> list[str]:
        """Delete those of the chain's branches that hold only what has landed. Return notes."""
        with self._alone():
            git, start = self._clone.git, self._record.start
            self._has_landed = True
            try:
                tips = self._origin.fetch(branches_wanted(start))
                target = tips.get(start.target or "HEAD")
                ours = {name: tip for name, tip in tips.items() if start.owns(name)}
                landed = {
                    name: Swap(tip, None)
                    for name, tip in ours.items()
                    if name in self._publisher.superseded
                    or (target and history.contains(git, target, tip))
                }
                if landed:
                    self._origin.swap(landed)
            except CheckoutFault as why:
                return [f"{start.branch} could not be deleted. {why}"]
            self._publisher.superseded.clear()
            return [f"{it} is kept: not all of it has landed." for it in ours if it not in landed]

    def release(self) -> None:
        """The run is over. Unless it was saved or has landed, the next `prepare` rescues it."""
        if self._is_saved or self._has_landed:
            self._record_file.unlink(missing_ok=True)

    def rescue(self, fence: int | None = None) -> list[str]:
        """Save the work of a run that was never released, as a checkpoint would. Return notes.

        With `fence`, only that run's: a restarted wrapper may have begun another here.
        """
        with self._alone():
            if not self._record_file.exists():
                return []
            record = self._record = RunRecord.read(self._record_file)
            if fence not in (None, record.start.fence):
                return []
            try:
                self._clone.restore_origin()
                found = self._gather(f"Unfinished work on {record.start.task_id}")
                notes = self._keep_the_rest(found, found.commit != record.basis.commit)
                notes = [*found.problems, *notes]
            except (CheckoutFault, OSError) as why:
                kept = self._clone.abandon()
                notes = [
                    f"What {record.start.task_id} left could not be read, and is in {kept}. {why}"
                ]
            self._record_file.unlink()
            return notes

    def _prepare(self, start: Start) -> Prepared:
        clone, wanted = self._clone, branches_wanted(start)
        habits = self._source.habits()
        clone.reset(habits)
        if self._copied_file.exists():
            includes.remove(clone, json.loads(self._copied_file.read_bytes()))
        with ThreadPoolExecutor() as pool:
            in_place = pool.submit(clone.tidy)  # while origin is being asked
            notes = self._push_overdue()
            tips = self._origin.fetch(["", *wanted] if habits.follows_every_branch else wanted)
        basis = BasisFinder(clone, self._origin, start, tips).find()
        target_branch = start.target or self._origin.default or "HEAD"
        targets = {it: tips[it] for it in (self._origin.default, start.target) if it and it in tips}
        clone.switch(start.branch, basis.commit, targets, in_place.result())
        notes += basis.notes + submodules.update(clone.git, self._source)
        listed = includes.listed(self._source)
        self._copied_file.write_text(json.dumps(listed))
        copied = includes.copy_in(clone, listed)
        public = [*{*tips.values(), *filter(None, [start.commit])}]
        self._record = RunRecord(start, basis, target_branch, public, copied)
        self._record.write(self._record_file)
        self._publisher = Publisher(clone, self._origin, self._record)
        self._last, self._is_saved, self._has_landed = None, False, False
        clone.mark()
        is_past = start.commit is not None and basis.position != start.commit
        return Prepared(
            self.folder,
            basis.commit,
            self._publisher.published,
            is_past,
            notes,
            target_branch,
            basis.target,
            basis.commit != basis.fresh,
            basis.conflicts,
        )

    def _is_landed(self, start: Start, commit: str) -> bool:
        git = self._clone.git
        target = self._origin.fetch(branches_wanted(start)).get(start.target or "HEAD")
        if target is None or not self._origin.obtain(commit):
            return False
        return history.contains(git, target, commit) or (
            self._origin.deepen() and history.contains(git, target, commit)
        )

    def _gather(self, message: str, named_branch: str | None = None) -> Gathered:
        return Gatherer(self._clone.author(), self._record, message).gather(named_branch)

    def _publish(self, found: Gathered, changed: bool, holds_lease: Callable[[], bool]) -> bool:
        git, basis, publisher = self._clone.git, self._record.basis, self._publisher
        commit = found.commit if changed else basis.position
        if commit is None or self._has_landed:
            return True
        if not changed and commit != basis.tip and history.contains(git, basis.target, commit):
            return True  # its branch went when it landed
        if changed and (last := publisher.published) and history.is_twin(git, commit, last):
            commit = last
        if (notes := publisher.publish(commit, holds_lease)) is None:
            return not changed
        found.notes += notes
        return True

    def _tidy(self) -> list[str]:
        """Checkpoints, and the work that was resumed, are part of what has been published."""
        publishing.forget_overdue(self._clone.git, self._record.unfinished_branch)
        self._last = None
        try:
            self._publisher.drop_superseded()
        except CheckoutFault as why:
            return [f"A branch of unfinished work could not be deleted. {why}"]
        return []

    def _set_aside(self, found: Gathered) -> None:
        git, record, last = self._clone.git, self._record, self._last
        if last and history.is_twin(git, found.commit, last.commit):
            return
        if last or found.commit != record.basis.commit:
            publishing.set_aside(git, {record.unfinished_branch: found.commit})
            self._publisher.superseded[record.unfinished_branch] = found.commit
            self._last = found

    def _keep_the_rest(self, found: Gathered, is_unfinished: bool) -> list[str]:
        git, record = self._clone.git, self._record
        branches = {record.start.kept_branch(it): it for it in found.strays}
        notes = [f"A stash or commits left on the side are on the branch {it}." for it in branches]
        if is_unfinished:
            branches[record.unfinished_branch] = found.commit
            notes.append(f"The work is on the branch {record.unfinished_branch}.")
        try:
            publishing.set_aside(git, branches)
        except CheckoutFault as why:
            commits = ", ".join(branches.values())
            return [
                f"The work is safe in {self.folder}, as {commits}. It will be pushed before this "
                f"worker's next task. {why}"
            ]
        return notes

    def _push_overdue(self) -> list[str]:
        """For every slot, since a task's next attempt may come to another."""
        notes = []
        for home in self.home.parent.glob(f"{self.home.name.rpartition('-')[0]}-*"):
            clone = SlotClone(self._source, home, self._clone.git.patience)
            try:
                publishing.push_overdue(clone.git)
            except CheckoutFault as why:
                notes.append(f"Earlier work in {clone.folder} still cannot be pushed. {why}")
        return notes

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Other threads, and a process that is rescuing this slot, wait."""
        try:
            with self._lock:
                yield
        except OSError as error:
            raise CheckoutFault(f"The worktree {self.folder} cannot be used: {error}") from None
