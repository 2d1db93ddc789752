"""The commits of a revert: one that undoes a change, and one that gives it back to its author.

Each is the same commit whenever it is made, so a lander that was killed leaves nothing to recover.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from onelane.common.api import RESTORED
from onelane.worker.git import history
from onelane.worker.git.command import Git
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.origin import Swap
from onelane.worker.git.source import SourceCheckout
from onelane.worker.git.start import Start
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.pushing import notes
from onelane.worker.landing.pushing.stacker import Stacker
from onelane.worker.runner.output import log
from onelane.worker.runner.verdict import RunOutcome


class Reverter:
    def __init__(self, source: SourceCheckout, folder: Path, held: HeldLeases) -> None:
        self._source = source
        self._folder = folder
        self._held = held
        self._made: dict[tuple[int, int], str] = {}  # by lease and version

    def prepared(self, changes: Sequence[Change]) -> Iterator[Change]:
        """The changes, each revert with its commit, which is on its branch like any other's."""
        for change in changes:
            key = change.lease_id, change.task["version"]
            if not change.task["reverts"]:
                yield change
            elif isinstance(found := self._made.get(key) or self._prepare(change), Conclusion):
                self._held.conclude(change, found)
            else:
                self._made[key] = found
                yield change._replace(task=change.task | {"commit": found})

    def finish(self, change: Change, conclusion: Conclusion) -> Conclusion:
        """Once a revert has landed or failed, and before the hub hears so."""
        reverts, evidence = change.task["reverts"], conclusion.evidence or {}
        if not reverts or conclusion.outcome not in (RunOutcome.COMPLETED, RunOutcome.CHANGES):
            return conclusion
        try:
            self._stacker.fetch([change.target] if change.target else [])
            if reverts["chain_id"] and (landed := evidence.get("landed")):
                restored = {RESTORED: self._restore(change, landed)}
                conclusion = conclusion._replace(evidence=evidence | restored)
            self._delete_branch(change)
        except CheckoutFault as why:
            log(change.name, f"branches could not be put in order after the revert. {why}")
        return conclusion

    @cached_property
    def _stacker(self) -> Stacker:
        return Stacker(self._source, self._folder)

    def _prepare(self, change: Change) -> str | Conclusion:
        try:
            return self._publish(change)
        except CheckoutFault as why:
            return _impossible(f"git failed. {why}")

    def _publish(self, change: Change) -> str | Conclusion:
        stacker, culprit = self._stacker, change.task["reverts"]["commit"]
        stacker.fetch([change.target] if change.target else [])
        git, branch = stacker.git, change.target or stacker.default or "HEAD"
        tip = stacker.tips.get(branch)
        if not (tip and stacker.has(culprit) and history.is_ancestor(git, culprit, tip)):
            return _impossible(f"it is no longer in {branch}.")
        before = git.commit_at(f"{culprit}^")  # of a merge, the branch as it was
        if before is None or (tree := history.tree_of(git, before)) == history.tree_of(
            git, culprit
        ):
            return _impossible("it is the first commit, or changes no file.")
        # As the culprit's child, it does what `git revert` would, however it is merged.
        message = f"{change.task['title']}\n\n{change.task['body']}"
        commit = history.commit_tree(self._as_of(culprit), tree, [culprit], message)
        if landed := stacker.landings(branch).commits.get(commit):
            return notes.landed(commit, branch, landed)
        if not change.is_fix:
            if history.contains(git, tip, commit):
                return notes.landed(commit, branch, tip)
            return _impossible("it is no longer the fix of a red.")
        if change.branch not in stacker.tips:
            stacker.swap({change.branch: Swap(None, commit)})
        return stacker.tips[change.branch]

    def _restore(self, change: Change, landed: str) -> str | None:
        """The culprit's changes on top of the revert, so that nothing takes them for landed."""
        stacker, reverts = self._stacker, change.task["reverts"]
        git, culprit = self._as_of(landed), reverts["commit"]
        # Both sides are set on the culprit's parent, which makes the merge a cherry-pick.
        ours, theirs = (
            history.commit_tree(git, history.tree_of(git, it), [f"{culprit}^"], "Side")
            for it in (landed, culprit)
        )
        if (merged := history.merge(git, ours, theirs)).conflicts:
            return None
        name, email, subject = git("log", "-1", "--format=%an%n%ae%n%s", culprit).split("\n", 2)
        writer = git.using({"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email})
        commit = history.commit_tree(writer, merged.tree, [landed], subject)
        chain = Start(reverts["chain_id"], reverts["chain_id"], 0)
        if (old := stacker.tips.get(chain.branch)) != commit:
            is_unkept = old and chain.kept_branch(old) not in stacker.tips
            kept = {chain.kept_branch(old): Swap(None, old)} if old and is_unkept else {}
            stacker.swap({chain.branch: Swap(old, commit), **kept})
        return commit

    def _delete_branch(self, change: Change) -> None:
        """That also closes its pull request. A branch that somebody has added to is kept."""
        tip = self._stacker.tips.get(change.branch)
        if tip and self._stacker.git.commit_at(f"{tip}^") == change.task["reverts"]["commit"]:
            self._stacker.swap({change.branch: Swap(tip, None)})

    def _as_of(self, commit: str) -> Git:
        date = self._stacker.git("log", "-1", "--format=%cI", commit)
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), date)
        return self._stacker.clone.author().using(dates)


def _impossible(why: str) -> Conclusion:
    return Conclusion(RunOutcome.CHANGES, f"The commit cannot be reverted: {why}")
