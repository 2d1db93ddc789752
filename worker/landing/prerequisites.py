"""A change may hold another task's work. It must not be a way round that task's own landing."""

from collections.abc import Iterator, Sequence

from onelane.worker.client.hub import Answer, HubRefused, HubUnreachable
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.runner.clock import now
from onelane.worker.runner.output import log
from onelane.worker.runner.verdict import RunOutcome

_ASK_AGAIN_SECONDS = 1


class _Awaited(Exception):
    """Names a chain that has yet to land."""


class _Dropped(Exception):
    """Names a chain that will not land, and says what became of it."""


class PrerequisiteGate:
    def __init__(self, held: HeldLeases) -> None:
        self._held = held
        self._cleared: dict[int, dict[str, str]] = {}  # by lease
        self._waiting: dict[int, float] = {}  # when to ask again

    def cleared(self, changes: Sequence[Change]) -> list[Change]:
        """Those that may land now, each with its `landed_before`."""
        live = {it.lease_id for it in changes}
        self._cleared = {id: it for id, it in self._cleared.items() if id in live}
        self._waiting = {id: it for id, it in self._waiting.items() if id in live}
        for change in changes:
            if change.lease_id not in self._cleared:
                self._ask(change)
        return [
            it._replace(landed_before=self._cleared[it.lease_id])
            for it in changes
            if it.lease_id in self._cleared
        ]

    def _ask(self, change: Change) -> None:
        if now() < self._waiting.get(change.lease_id, 0):
            return
        try:
            self._cleared[change.lease_id] = dict(self._landed(change.task["prerequisites"]))
        except (_Awaited, HubUnreachable) as awaited:
            if change.lease_id not in self._waiting and isinstance(awaited, _Awaited):
                log(change.name, f"waits for {awaited} to land, since it holds that task's work")
            self._waiting[change.lease_id] = now() + _ASK_AGAIN_SECONDS
        except _Dropped as dropped:
            notes = (
                f"Not landed, because it holds the work of {dropped}. Retry that task and then "
                "answer this, or cancel this one."
            )
            self._held.conclude(change, Conclusion(RunOutcome.QUESTION, notes))

    def _landed(self, prerequisites: Sequence[Answer]) -> Iterator[tuple[str, str]]:
        for prerequisite in prerequisites:
            try:
                shown = self._held.client.call("task show", id=prerequisite["task_id"])
            except HubRefused as refusal:
                if prerequisite["landed"]:
                    continue
                raise _Dropped(f"{prerequisite['task_id']}. {refusal.message[:-1]}") from None
            chain = shown["work"].get("chain_id") or shown["id"]
            states = {it["stage"]: it["state"] for it in shown["stages"]}
            if "integrate" not in states:  # its work lands only as part of what comes after it
                yield from self._landed(shown["work"].get("prerequisites", ()))
            elif ended := {"failed", "cancelled"} & {*states.values()}:
                if states["integrate"] != "done":
                    raise _Dropped(f"{chain}, which is {min(ended)}")
            elif states["integrate"] != "done":
                raise _Awaited(chain)
            if states.get("integrate") == "done" and prerequisite["commit"]:
                yield chain, prerequisite["commit"]
