"""A lander's leases: fetched, renewed and ended on threads that git never delays."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from onelane.common.exit_codes import Outcome
from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import Answer, HubRefused, HubUnreachable
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.mode import Progress
from onelane.worker.runner.clock import now
from onelane.worker.runner.log_shipper import LogShipper
from onelane.worker.runner.output import log
from onelane.worker.runner.permits import QuickClient
from onelane.worker.runner.supervisor import Stop
from onelane.worker.runner.verdict import RunOutcome

_MOST_HELD = 200
_POLL_SECONDS = 25
_RENEWAL_SECONDS = (0.1, 2.0)  # the shortest and the longest gap
_RESULTS_A_CALL = 50
_TITLE_LETTERS = 50


class SeenHead(NamedTuple):
    commit: str
    branch: str | None  # None is origin's default branch
    seen_at: float


class HeldLeases:
    def __init__(
        self, hub: Endpoint, name: str, repo: str | None, offer: Mapping[str, object], stop: Stop
    ) -> None:
        self.name = name
        self.client = QuickClient(hub)  # for the thread that advances the modes
        self.news = threading.Event()  # set it to have the modes advanced at once
        self.is_red = False  # or unknown: either way, only a fix may land
        self.exit_code = Outcome.OK
        self.finish: Callable[[Change, Conclusion], Conclusion] = lambda change, said: said
        self._repo = repo
        self._offer: Answer = {"stages": ["integrate"], "lands": True, "slots": _MOST_HELD}
        self._offer |= {**offer, "repositories": repo or ""}
        self._me = {"agent": name, "generation": os.urandom(8).hex()}
        self._stop = stop
        self._lock = threading.Lock()
        self._changes: dict[int, Change] = {}
        self._known: set[int] = set()  # a lease leaves only when the hub says that it has ended
        self._unsent: dict[int, tuple[Change, Conclusion]] = {}
        self._concluded: deque[int] = deque(maxlen=2 * _MOST_HELD)
        self._logs: dict[int, LogShipper] = {}
        self._log_endings: dict[int, bytes] = {}
        self._seen_red: frozenset[int] = frozenset()
        self._progress = Progress()
        self._is_draining = False
        self._is_closing = False
        self._to_renew, self._to_send = threading.Event(), threading.Event()

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Raises `HubRefused` or `HubUnreachable` if it cannot join."""
        silence = self._heartbeat(self.client)["silence_seconds"]
        self._start(self._keep_fetching)
        self._start(lambda: self._keep_renewing(silence / 3))
        sender = self._start(self._keep_sending)
        try:
            yield
        finally:
            self._stop.request()
            self._is_closing = True
            self._to_send.set()
            sender.join()
            try:
                self.client.call("agent leave", **self._me)
            except (HubRefused, HubUnreachable) as error:
                log(self.name, f"could not sign off. {error}")

    @property
    def is_drained(self) -> bool:
        return self._is_draining and not self._changes

    def changes(self) -> list[Change]:
        """In the allocator's order."""
        with self._lock:
            return sorted(self._changes.values(), key=lambda it: (-it.task["order"], it.lease_id))

    def stopped_by_red(self) -> list[Change]:
        """Not one that came after the hub last said red, since its coming may mean green."""
        return [it for it in self.changes() if it.lease_id in self._seen_red]

    def holds(self, change: Change) -> bool:
        return change.lease_id in self._changes

    def show(self, progress: Progress) -> None:
        if progress != self._progress:
            self._progress = progress
            self._to_renew.set()

    def begin(self, changes: Sequence[Change], commit: str) -> float | None:
        """Ask to move a branch. Return the time on `clock.now` to do it by, or None for no."""
        leases = [{k: it.task[k] for k in ("lease_id", "fence", "version")} for it in changes]
        asked_at = now()
        try:
            ruling = self.client.call("landing begin", **self._me, leases=leases, commit=commit)
            self._hear(self.client, ruling)
        except HubUnreachable:
            return None
        except HubRefused as refusal:
            self._give_up(refusal)
            return None
        self._to_renew.set()
        return asked_at + float(ruling["seconds"]) if ruling["granted"] else None

    def checked(self, head: SeenHead, passed: bool, notes: str, suspects: Answer) -> str:
        """Say what verify made of a branch's own head, and return the hub's answer."""
        found: Answer = {
            "sha": head.commit,
            "branch": head.branch,
            "passed": passed,
            "notes": notes,
            **suspects,
        }
        found["age_ms"] = round((now() - head.seen_at) * 1000)
        ruling = self.client.call("redmain checked", **found, lane=self.name, repo=self._repo)
        self._to_renew.set()
        return str(ruling["message"])

    def write_log(self, change: Change, scrubbed: bytes) -> None:
        """For `task logs`. Any thread may call this, and it never waits for the hub."""
        with self._lock:
            if change.lease_id in self._changes:
                if change.lease_id not in self._logs:
                    self._logs[change.lease_id] = LogShipper(self.client, change.task)
                self._logs[change.lease_id].write(scrubbed)

    def end_log_with(self, change: Change, scrubbed: bytes) -> None:
        """For many changes that are about to be concluded: they are sent one after another."""
        self._log_endings[change.lease_id] = scrubbed

    def conclude(self, change: Change, conclusion: Conclusion) -> None:
        """End its lease. The hub is told as soon as it can be, even if the lease has been lost."""
        conclusion = self.finish(change, conclusion)
        with self._lock:
            if change.lease_id in self._concluded:
                return
            self._concluded.append(change.lease_id)
            self._changes.pop(change.lease_id, None)
            self._unsent[change.lease_id] = change, conclusion
        news = conclusion.notes.partition("\n")[0]
        log(change.name, f"{news} ({change.task['title'][:_TITLE_LETTERS]})")
        self._to_send.set()
        self.news.set()

    def _heartbeat(self, client: QuickClient) -> Answer:
        with self._lock:
            active = sorted(self._known)
        return client.call("agent heartbeat", **self._me, **self._offer, active=active)

    def _keep_fetching(self) -> None:
        client, is_cut_off = QuickClient(self.client.endpoint), False
        while not self._stop.requested:
            with self._lock:
                known = sorted(self._known)
            try:
                wait = 0 if is_cut_off else _POLL_SECONDS
                fetched = client.call("agent fetch", **self._me, known=known, wait=wait)
            except HubUnreachable as error:
                if not is_cut_off:
                    log(self.name, f"nothing lands until the hub is back. {error}")
                is_cut_off = True
                self._stop.sleep(1)
                continue
            if is_cut_off:
                log(self.name, "the hub is back")
            is_cut_off, self._is_draining = False, fetched["draining"]
            self._forget(fetched["lost"])
            with self._lock:
                self._known.difference_update(fetched["lost"])
                for task in fetched["assignments"]:
                    self._known.add(task["lease_id"])
                    self._changes[task["lease_id"]] = Change(task)
            self._to_renew.set()
            self.news.set()

    def _keep_renewing(self, beat_seconds: float) -> None:
        client, beat_at = QuickClient(self.client.endpoint), now() + beat_seconds
        shortest, pace = _RENEWAL_SECONDS
        while not self._stop.requested:
            self._to_renew.clear()
            with suppress(HubUnreachable):  # the fetching thread says so, once
                pace = min(self._report(client) / 5, _RENEWAL_SECONDS[1], beat_seconds)
                if now() >= beat_at:
                    self._heartbeat(client)
                    beat_at = now() + beat_seconds
            self._stop.sleep(shortest)
            self._to_renew.wait(pace - shortest)

    def _report(self, client: QuickClient) -> float:
        """Return how long a lease lasts."""
        stacked, verifying = self._progress
        with self._lock:
            held = dict.fromkeys([*self._changes, *self._unsent])
        queue = list(dict.fromkeys([*filter(held.__contains__, stacked), *held]))
        answer = client.call("landing report", **self._me, queue=queue, verifying=verifying)
        self._seen_red = frozenset(answer["blocked"])
        if answer["red"] != self.is_red or self.stopped_by_red():
            self.is_red = answer["red"]
            self.news.set()
        self._hear(client, answer)
        return float(answer["lease_seconds"])

    def _hear(self, client: QuickClient, answer: Answer) -> None:
        self._forget(answer["lost"])
        for id in answer["edited"]:
            if change := self._changes.get(id):
                try:
                    renewed = client.call("lease renew", lease_id=id, fence=change.task["fence"])
                except HubRefused:
                    continue  # it has ended since, as the next report will say
                with self._lock:
                    if id in self._changes:
                        self._changes[id] = Change(renewed["assignment"])
                log(change.name, "was edited, and is taken as it now stands")
                self.news.set()

    def _forget(self, lost: Sequence[int]) -> None:
        with self._lock:
            gone = [self._changes.pop(id) for id in lost if id in self._changes]
        for change in gone:
            log(change.name, "left the queue: it was cancelled or held, or its lease ran out")
            self._to_send.set()
            self.news.set()

    def _keep_sending(self) -> None:
        client = QuickClient(self.client.endpoint)
        while True:
            self._to_send.clear()
            is_last_try = self._is_closing
            try:
                self._send(client)
            except HubUnreachable:
                if is_last_try:
                    log(self.name, "some results were not delivered. The next lander finds them")
                    return
                self._to_send.wait(1)
                continue
            if is_last_try:
                return
            self._to_send.wait()

    def _send(self, client: QuickClient) -> None:
        while True:
            with self._lock:
                batch = list(self._unsent.values())[:_RESULTS_A_CALL]
                ended = [id for id in self._logs if self._is_closing or id not in self._changes]
                logs = {id: self._logs.pop(id) for id in ended}
            for change, _ in batch:
                if ending := self._log_endings.pop(change.lease_id, None):
                    shipper = logs.pop(change.lease_id, None) or LogShipper(client, change.task)
                    shipper.write(ending)
                    shipper.close(lambda: not self._is_closing)
            for shipper in logs.values():
                shipper.close(lambda: not self._is_closing)
            if not batch:
                return
            results = [
                {"lease_id": it.lease_id, "fence": it.task["fence"], **said._asdict()}
                for it, said in batch
            ]
            receipts = client.call("agent fetch", **self._me, results=results)["results"]
            for (change, said), receipt in zip(batch, receipts, strict=True):
                is_moot = said.outcome is RunOutcome.BLOCKED  # the hub may have taken it first
                if receipt.get("message") and not is_moot:
                    log(change.name, f"the hub answered: {receipt['message']}")
                with self._lock:
                    del self._unsent[change.lease_id]

    def _give_up(self, refusal: HubRefused) -> None:
        if not self._stop.requested:
            log(self.name, refusal.message)
            self.exit_code = Outcome.LOST if refusal.code == "stale" else Outcome.ERROR
            self._stop.request()

    def _start(self, job: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                job()
            except HubRefused as refusal:
                self._give_up(refusal)
            except Exception:
                # Better to hand everything back than to look alive with a thread missing.
                self.exit_code = Outcome.ERROR
                self._stop.request()
                raise

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread
