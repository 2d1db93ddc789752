"""The branch that pull requests are for, as it was last read from GitHub and from git."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onelane.worker.git import history
from onelane.worker.git.clone import SlotClone
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.origin import Origin, Swap
from onelane.worker.landing.change import Change
from onelane.worker.landing.pulls.api import PullsApi
from onelane.worker.landing.pulls.checks import Checks
from onelane.worker.landing.pulls.payloads import Proposal
from onelane.worker.landing.pulls.rules import BranchRules, read_rules
from onelane.worker.landing.pushing.intake import branches_for
from onelane.worker.runner.handover import start_of


class PullSettings(NamedTuple):
    gate: str  # the name of Onelane's own status
    poll_seconds: float
    patience: float  # how long to wait for people, or for a check that is running
    secrets: Sequence[str]


class PullTarget:
    rules: BranchRules

    def __init__(self, name: str, api: PullsApi, clone: SlotClone, settings: PullSettings) -> None:
        self.name = name
        self.api = api
        self.settings = settings
        self.checks = Checks(api, settings.gate, settings.secrets)
        self.git = clone.git
        self.tips: dict[str, str] = {}
        self.listed: dict[int, Proposal] = {}
        self.queued: set[int] = set()
        self.refused_methods: set[str] = set()
        self._origin = Origin(clone)

    @property
    def tip(self) -> str:
        return self.tips[self.name]

    def survey(self) -> None:
        """A few calls for the whole branch, which say whether a pull request is worth a look."""
        self.rules = read_rules(self.api, self.name)
        self.listed = {it.number: it for it in self.api.open_pulls(self.name)}
        self.queued = (self.rules.has_queue and self.api.queued(self.name)) or set()
        self.fetch()

    def fetch(self) -> None:
        tips = self._origin.fetch(["onelane/", self.name])
        if self.name not in tips:
            raise CheckoutFault(f"origin has no branch {self.name}.")
        if not self.tips:
            self._origin.deepen()
        self.tips = tips

    def obtain(self, commit: str) -> bool:
        return self._origin.obtain(commit)

    def holds(self, commit: str, work: str) -> bool:
        """Whether all of `work` is in `commit`, however it got there."""
        if commit == work:
            return True
        return (
            self.obtain(commit) and self.obtain(work) and history.contains(self.git, commit, work)
        )

    def is_in(self, commit: str) -> bool:
        return self.precedes(commit, self.tip)

    def precedes(self, older: str, newer: str) -> bool:
        is_here = self.obtain(older) and self.obtain(newer)
        return is_here and history.is_ancestor(self.git, older, newer)

    def is_ahead_of(self, head: str) -> bool:
        return not history.is_ancestor(self.git, self.tip, head)

    def is_only_an_update(self, head: str, approved: str) -> bool:
        return self.obtain(approved) and history.is_replay(self.git, head, approved, self.tip)

    def conflicts_with(self, head: str) -> list[str]:
        return history.merge(self.git, self.tip, head).conflicts

    def tip_left_by(self, change: Change) -> str:
        """For work that was reported by its branch alone. It is empty if there is none."""
        named = start_of(change.task).earlier_branch or change.branch
        return self._origin.fetch([change.branch, *branches_for([change])]).get(named, "")

    def swap(self, changes: Mapping[str, Swap]) -> None:
        if changes:
            self._origin.swap(changes)
            self.fetch()
