"""Steps: what every transaction does around its operations, and what happens when one fails.

A step that fails is set aside, and its transaction runs again without it. Until a retry works,
whatever depends on it is refused with `StepIsAside`, which every door reads as "hold". The rest of
the hub goes on.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from onelane.bot.core.errors import StepIsAside
from onelane.bot.core.model import Part
from onelane.bot.core.store import StoreError
from onelane.bot.core.transaction import Transaction

Action = Callable[[Transaction], Awaitable[None]]

_FIRST_RETRY_SECONDS = 5
_LONGEST_RETRY_SECONDS = 300  # a retry that fails costs a reload of the model


@dataclass(frozen=True, slots=True)
class Step:
    name: str  # for people. Steps with one name are set aside together
    run: Action | None
    needs: tuple["Step", ...] = ()  # it is left out while any of these is
    upholds: Part | None = None  # a part of the model that nothing may read while it is aside
    while_barred: Action | None = None  # in place of `run`, during a bulk change

    def is_aside(self, txn: Transaction) -> bool:
        return self.name in txn.faults or any(step.is_aside(txn) for step in self.needs)

    def require(self, txn: Transaction) -> None:
        """For an operation that would be wrong unless this step runs."""
        if txn.faults and self.is_aside(txn):
            raise StepIsAside(self.name)


async def take(txn: Transaction, *steps: Step) -> None:
    for step in steps:
        run = step.while_barred if txn.is_barred else step.run
        if run is None or (txn.faults and step.is_aside(txn)):
            continue
        writes = txn.writes
        try:
            await run(txn)
            if txn.unfinished:
                await txn.finish()
        except StoreError:
            raise
        except Exception as error:
            raise StepFailed(step.name, error) from error
        if txn.writes != writes:
            txn.last_step_to_write = step.name


class StepFailed(Exception):
    def __init__(self, name: str, error: Exception) -> None:
        super().__init__(name)
        self.name = name
        self.error = error


class _Failure(NamedTuple):
    cause: str
    pause: float
    retry_at: float


class Routine:
    """A writer's steps, and its memory of those that have failed."""

    def __init__(self, before: Sequence[Step], after: Sequence[Step]) -> None:
        self.before = before
        self.after = after
        self.failures: dict[str, _Failure] = {}
        self._unreported: set[str] = set()

    def begin(self, txn: Transaction) -> None:
        """Leave out the steps that have failed, unless it is time to try them again."""
        if self.failures or txn.model.withheld:
            # One that has just failed stays out, however long the model took to reload.
            txn.faults = {
                name: failure.cause
                for name, failure in self.failures.items()
                if name in self._unreported or not txn.due(failure.retry_at)
            }
            txn.new_faults = set(self._unreported)
            aside = (step for step in (*self.before, *self.after) if step.name in txn.faults)
            txn.model.withhold({step.upholds: step.name for step in aside if step.upholds})

    def set_aside(self, failed: StepFailed, now: float) -> None:
        earlier = self.failures.get(failed.name)
        pause = min(2 * earlier.pause, _LONGEST_RETRY_SECONDS) if earlier else _FIRST_RETRY_SECONDS
        self.failures[failed.name] = _Failure(type(failed.error).__name__, pause, now + pause)
        self._unreported.add(failed.name)

    def committed(self, txn: Transaction) -> None:
        """A failure is remembered for a while, so that one which comes and goes still backs off."""
        if not self.failures:
            return
        self._unreported.clear()
        for name, failure in list(self.failures.items()):
            if txn.due(failure.retry_at) and txn.now > failure.retry_at + _LONGEST_RETRY_SECONDS:
                del self.failures[name]
