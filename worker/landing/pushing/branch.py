"""One branch's queue: it asks the planner what to do, and does it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile

from onelane.worker.git import history
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.origin import Swap
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.pushing import notes
from onelane.worker.landing.pushing.head import HeadWatch
from onelane.worker.landing.pushing.planner import Layer, Planner, VerifyPlan
from onelane.worker.landing.pushing.stacker import Patch, Stacker
from onelane.worker.landing.pushing.verifier import Subject, Verifier
from onelane.worker.runner.clock import now
from onelane.worker.runner.output import log

Ending = tuple[Change, Conclusion]

_PUSH_PAUSES = (0.5, 2.0)  # after each refusal but the last
_ASK_AGAIN_SECONDS = 0.5
_MOST_NAMED = 3


class BranchQueue:
    """Its methods raise `CheckoutFault`."""

    def __init__(
        self,
        name: str,
        stacker: Stacker,
        verifier: Verifier,
        held: HeldLeases,
        conclude: Callable[[Sequence[Ending]], None],
    ) -> None:
        self.name = name
        self.changes: Mapping[Patch, Change] = {}  # in the allocator's order
        self.plan: VerifyPlan[Patch] = VerifyPlan()
        self._stacker = stacker
        self._verifier = verifier
        self._held = held
        self._conclude = conclude
        self._planner = Planner(
            partial(stacker.stacked, name), verifier.evidence, verifier.rules.slots
        )
        self._watch = HeadWatch(name, verifier.evidence, held, stacker)
        self._refused: set[Patch] = set()  # each goes by itself, to find which one origin minds
        self._refusals = 0
        self._push_at = 0.0
        self._in_doubt: list[tuple[Patch, Change]] = []  # their push had no answer
        self._doubted_at = 0.0

    @property
    def head(self) -> str:
        return self._stacker.tips[self.name]

    @property
    def is_watched(self) -> bool:
        """Whether a new head would be news, even with nothing waiting."""
        return self._held.is_red or self._watch.is_broken or bool(self._in_doubt)

    @property
    def may_push(self) -> bool:
        return bool(self.plan.landable) and now() >= self._push_at

    def order(self) -> list[int]:
        patches = dict.fromkeys([*(it.change for it in self._planner.stack), *self.changes])
        return [self.changes[it].lease_id for it in patches if it in self.changes]

    def decide(self) -> None:
        self._refused &= {*self.changes}
        waiting = [it for it, change in self.changes.items() if change.is_fix]
        are_fixes, waiting = bool(waiting), waiting or list(self.changes)
        waiting = [it for it in waiting if it in self._refused][:1] or waiting
        self._watch.expire(self.head)
        self.plan = self._planner.decide(
            self.head, waiting, are_fixes=are_fixes, check_head=self.is_watched
        )

    def start_runs(self) -> None:
        for commit in self.plan.start:
            self._verifier.start(self._subject(commit))

    def settle(self) -> None:
        """End the leases that the plan has decided, other than by landing."""
        self._watch.report(self._stacker.seen(self.name), is_broken=self.plan.is_head_broken)
        self._conclude([*self._found_landed(), *self._misfits(), *self._culprits()])

    def push(self) -> None:
        """The stacker has just fetched, and the plan was made after that."""
        layers, head = self.plan.landable, self.head
        pushed = [(it.change, self.changes[it.change]) for it in layers]
        commit = layers[-1].commit
        deadline = self._held.begin([change for _, change in pushed], commit)
        if deadline is None or now() >= deadline:
            self._push_at = now() + _ASK_AGAIN_SECONDS
            return
        try:
            self._stacker.swap({self.name: Swap(head, commit)})
        except CheckoutFault as why:
            self._in_doubt, self._doubted_at = pushed, now()
            self._stacker.fetch_again()
            if self._stacker.tips.get(self.name) == head:
                self._note_refusal(pushed, str(why))
            self._held.news.set()
            return
        self._refusals = 0
        log(self.name, f"moved to {commit[:10]}, with {_count(len(layers))}")
        self._share_output(layers)
        self._conclude(
            [
                (change, notes.landed(layer.change.commit, self.name, layer.commit, commit))
                for layer, (_, change) in zip(layers, pushed, strict=True)
            ]
        )
        if any(change.is_fix for _, change in pushed):
            self._watch.mended(self._stacker.seen(self.name))

    def _note_refusal(self, pushed: Sequence[tuple[Patch, Change]], why: str) -> None:
        if self._refusals < len(_PUSH_PAUSES):
            log(self.name, f"the push will be tried again. {why}")
            self._push_at = now() + _PUSH_PAUSES[self._refusals]
            self._refusals += 1
        elif len(pushed) > 1:
            log(self.name, "origin refuses these together, so each will be tried by itself")
            self._refused.update(patch for patch, _ in pushed)
        else:
            self._conclude([(pushed[0][1], notes.refused(self.name, why))])
            self._push_at = now() + _PUSH_PAUSES[-1]

    def _found_landed(self) -> Iterator[Ending]:
        """The hub is owed word of these even if their leases have gone."""
        landed = self._stacker.landings(self.name).commits
        for patch, change in self._in_doubt:
            if patch.commit in landed:
                yield change, notes.landed(patch.commit, self.name, landed[patch.commit])
        if self._stacker.fetched_at > self._doubted_at:
            self._in_doubt = []

    def _misfits(self) -> Iterator[Ending]:
        for patch, misfit in self.plan.misfits.items():
            git, change = self._stacker.git, self.changes[patch]
            # A person may have merged it, and somebody have edited its lines since.
            if misfit.conflicts and not history.contains(git, self.head, patch.commit):
                yield change, notes.conflict(self.name, self.head, misfit.conflicts)
            else:
                yield change, notes.landed(patch.commit, self.name, self.head)

    def _culprits(self) -> Iterator[Ending]:
        for patch, parent, commit in self.plan.culprits:
            change, ending = self.changes[patch], self._verifier.evidence[commit].ending
            assert ending is not None
            yield change, notes.breakage(change, self.name, parent, ending)

    def _share_output(self, layers: Sequence[Layer[Patch]]) -> None:
        """The last change's log has all of the run that passed. The others get its end."""
        *others, last = layers
        ending = self._verifier.evidence[last.commit].ending
        text = (
            f"onelane: passed as part of {last.commit[:10]}. The whole output is in the log of "
            f"{last.change.chain}.\n{ending.output if ending else ''}\n"
        )
        for layer in others:
            self._held.end_log_with(self.changes[layer.change], text.encode())

    def _subject(self, commit: str) -> Subject:
        stack = self._planner.stack
        if any(it.commit == commit for it in stack):
            below = sum(1 for _ in takewhile(lambda it: it.commit != commit, stack))
            patches = [it.change for it in stack[: below + 1]]
        else:
            patches = [self.plan.singles[commit]] if commit in self.plan.singles else []
        names = [it.chain for it in patches]
        if len(names) > _MOST_NAMED:
            what = f"{_count(len(names))}, up to {names[-1]}"
        else:
            what = " + ".join(names) or f"{self.name} itself"
        changes = [self.changes[it] for it in patches]
        return Subject(commit, self.name, self.head, changes, f"{commit[:10]} ({what})")


def _count(changes: int) -> str:
    return f"{changes} change{'s' * (changes != 1)}"
