"""Working out what a command left, wherever in its repository it left it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from onelane.worker.git import history, origin, snapshot, submodules
from onelane.worker.git.clone import KEPT
from onelane.worker.git.command import Git, GitFailed
from onelane.worker.git.run_record import RunRecord
from onelane.worker.git.screening import screened

_LEFT_A_DETACHED_HEAD = re.compile(r"^checkout: moving from ([0-9a-f]{40,64}) to ", re.MULTILINE)
_MARKED = ("diff-tree", "-r", "--name-only", "--diff-filter=d", "-G^<{7} HEAD")


@dataclass
class Gathered:
    """Every commit here is fit to push."""

    commit: str
    strays: list[str] = field(default_factory=list)  # stashes, and commits on the side
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    dropped_edits: str = ""  # a patch, of a run that may not edit


class Gatherer:
    def __init__(self, git: Git, record: RunRecord, message: str) -> None:
        self._git = git
        self._record = record
        self._message = message
        self._found = Gathered(record.basis.commit)

    def gather(self, named_branch: str | None = None) -> Gathered:
        git, record, found = self._git, self._record, self._found
        refs = git.refs()
        first = record.basis.commit
        target = refs.get(origin.TRACKING + record.target_branch, record.basis.target)
        on_branch = refs.get(f"refs/heads/{record.start.branch}", first)
        here = self._snapshot(git, record.withheld)
        strays = self._side_commits(refs)

        if any(git.path_of(it).exists() for it in ("rebase-merge", "rebase-apply")):
            found.problems.append("The command left a rebase half done.")
            work = on_branch
        elif git.ask("symbolic-ref", "--quiet", "HEAD") == f"refs/heads/{record.start.branch}":
            work = here
        else:
            work = self._combined(on_branch, here, target)
        if named := refs.get(f"refs/heads/{named_branch}"):
            work = self._combined(work, named, target)
        if work == first and not (record.start.reviewing or record.start.integrating):
            # Then the latest commits on the side are what it did.
            work = next((self._combined(first, it, target) for it in strays), first)
        if not history.is_ancestor(git, first, work) and history.is_ancestor(git, work, target):
            work = first  # going back to the target is no reason to drop the chain's work
        if record.start.integrating and history.is_replay(git, work, first, target):
            strays, here, on_branch, work = [], first, first, first
        if not record.start.may_edit:  # new files are left out, since most are a test run's litter
            found.dropped_edits = git("diff-tree", "-p", "--diff-filter=a", first, work)
            work = first

        if record.start.catching_up and (marked := git.fields(*_MARKED, target, work)):
            found.problems.append(f"Conflict markers are left in {', '.join(marked[:20])}.")

        stashes = git.lines("rev-list", "-g", "refs/stash") if "refs/stash" in refs else []
        aside = [here, on_branch, *strays, *(snapshot.stash_as_commit(git, it) for it in stashes)]
        public = [*record.public, *_tracked(refs)]
        found.commit = self._fit(git, work, public, record.withheld)
        for stray in git.lines("merge-base", "--independent", *aside):
            if self._is_new(stray, target) and not history.contains(git, work, stray):
                found.strays.append(self._fit(git, stray, public, record.withheld))
        return found

    def _combined(self, ours: str, theirs: str, target: str) -> str:
        """When they conflict, `theirs` is the later word, and `ours` is kept as a stray."""
        git = self._git
        if history.is_ancestor(git, ours, theirs):
            return theirs
        if not self._is_new(theirs, target):
            return ours
        if history.contains(git, theirs, ours):
            return theirs
        joined = history.joined(git, ours, theirs, self._message)
        return theirs if isinstance(joined, history.Merge) else joined

    def _is_new(self, commit: str, target: str) -> bool:
        known = [self._record.basis.commit, target, *self._record.public]
        walk = "\n".join([commit, *(f"^{it}" for it in known), ""])
        return bool(self._git("rev-list", "-1", "--ignore-missing", "--stdin", stdin=walk))

    def _side_commits(self, refs: dict[str, str]) -> list[str]:
        """New commits on any branch, or left behind on a detached HEAD, the latest first."""
        git, record = self._git, self._record
        moves = git.run("log", "-g", "--format=%gs", "HEAD", "--").out
        tips = [commit for name, commit in refs.items() if name.startswith("refs/heads/")]
        candidates = dict.fromkeys([*_LEFT_A_DETACHED_HEAD.findall(moves), *tips])
        new = [it for it in candidates if self._is_new(it, record.basis.target)]
        heads = git.lines("merge-base", "--independent", *new) if new else []
        return git.lines("rev-list", "--no-walk", *heads) if heads else []

    def _snapshot(self, git: Git, withheld: Mapping[str, str]) -> str:
        links = {path: self._submodule(git, path) for path in submodules.present(git)}
        tree = snapshot.working_tree(git, withheld, links)
        unmerged = {it.partition("\t")[2] for it in git.fields("ls-files", "--unmerged")}
        if git is self._git and unmerged and (conflicted := self._record.conflicted):
            if tree == conflicted:  # the merge is ours, and the command has done nothing
                return git("rev-parse", "HEAD")
            # Editing a file is enough, since a command need not be able to run git.
            unmerged -= {it.path for it in snapshot.changes(git, conflicted, tree)}
        if git is self._git and (set_up := self._record.set_up):
            edits = snapshot.changes(git, git.commit_at("HEAD") or tree, tree)
            tree = snapshot.without(
                git, tree, [it for it in edits if set_up.get(it.path) == it.new_entry]
            )
        if unmerged:
            files = ", ".join(sorted(unmerged)[:20])
            self._found.problems.append(f"The command left conflicts unresolved in {files}.")
        parents = [it for it in map(git.commit_at, ("HEAD", "MERGE_HEAD")) if it]
        return snapshot.committed(git, tree, parents or [self._record.basis.commit], self._message)

    def _submodule(self, parent: Git, path: str) -> str:
        """Its commit. A new one is pushed to its own origin, so that others can have it."""
        git = parent.inside(path)
        prefix = f"{git.folder.relative_to(self._git.folder)}/"
        copied = self._record.withheld.items()
        withheld = {k.removeprefix(prefix): it for k, it in copied if k.startswith(prefix)}
        began = git.commit_at(submodules.BEGAN) or git("rev-parse", "HEAD")
        commit = self._snapshot(git, withheld)
        commit = self._fit(git, commit, [began, *_tracked(git.refs())], withheld)
        if not git("rev-list", "-1", commit, "--not", began, "--remotes=origin"):
            return commit
        branch = self._record.start.kept_branch(commit)
        try:
            origin.push(git, {f"refs/heads/{branch}": commit})
        except GitFailed as why:
            git.set_refs({f"{KEPT}withheld/{commit}": commit})
            self._found.problems.append(
                f"The edits in the submodule {path} could not be pushed to its origin. They are "
                f"the commit {commit} in {git.folder}. {why}"
            )
            return began
        self._found.notes.append(f"The edits in {path} are on {branch} in that submodule's origin.")
        return commit

    def _fit(self, git: Git, commit: str, public: list[str], withheld: Mapping[str, str]) -> str:
        fit, secrets = screened(git, commit, public, withheld)
        if fit == commit:
            return commit
        git.set_refs({f"{KEPT}withheld/{commit}": commit})
        original = f"The original is the commit {commit} in {git.folder}."
        if secrets:
            files = ", ".join(f"{path} holds {kind}" for path, kind in list(secrets.items())[:20])
            self._found.problems.append(
                f"Some edits were not pushed, because {files}. Make them again without the "
                f"secret. {original}"
            )
        else:
            self._found.notes.append(
                "The command's commits were squashed, to leave out a secret or a file that was "
                f"copied in. {original}"
            )
        return fit


def _tracked(refs: Mapping[str, str]) -> list[str]:
    return [commit for name, commit in refs.items() if name.startswith(origin.TRACKING)]
