"""`onelane work`: heartbeats on the main thread, a long poll on another, and one per lease."""

import math
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from onelane.common import open_files
from onelane.common.exit_codes import Outcome
from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import Answer, HubClient, HubRefused, HubUnreachable
from onelane.worker.git.queries import is_in_a_checkout
from onelane.worker.runner import environment, hooks
from onelane.worker.runner.attempt import Result, RunRules, TaskRun, WorkerContext
from onelane.worker.runner.briefing import RunFiles
from onelane.worker.runner.clock import now
from onelane.worker.runner.command import CommandChoice
from onelane.worker.runner.handover import WorkerCheckout
from onelane.worker.runner.home import CannotWork, LaneHome
from onelane.worker.runner.output import log
from onelane.worker.runner.permits import QuickClient
from onelane.worker.runner.result_file import BadReport
from onelane.worker.runner.slots import Slot, SlotPool
from onelane.worker.runner.supervisor import Stop, Supervisor
from onelane.worker.runner.verdict import SUCCESSES, RunOutcome, paragraphs

_POLL_SECONDS = 25
_SHORTEST_BEAT = 0.2
_FIRST_REST, _LONGEST_REST = 5.0, 300.0  # it doubles for as long as starts are refused
_LEAST_GIT_SECONDS = 60
_PARTING_GIT_SECONDS = 10
_OWN_FILES = 32
_FILES_A_SLOT = 12  # pipes, locks and connections to the hub


class WorkOptions(NamedTuple):
    name: str
    command: CommandChoice
    slots: int
    offer: Mapping[str, object]  # the rest of a heartbeat
    rules: RunRules
    worktree: bool | None  # None: for the tasks that hand work over
    once: bool


def work(hub: Endpoint, options: WorkOptions) -> int:
    """Raises `CannotWork`, `HubRefused` or `HubUnreachable` if it cannot join."""
    command, worktree = options.command.ready(), options.worktree
    if advice := options.command.advice:
        log(options.name, advice)
    if worktree is None and options.command.adapter and is_in_a_checkout(Path.cwd()):
        worktree = True  # an agent that may edit is kept out of the user's own files
    _reserve_files(options.slots)
    hooks.renew_outdated()
    with LaneHome.taken(hub.url, options.name) as home, Stop.on_signals() as stop:
        checkout = WorkerCheckout(home, worktree, lambda: _patience(stop, options.rules))
        secrets = environment.secrets(hub.token)
        context = WorkerContext(
            hub,
            options.name,
            command,
            options.rules,
            checkout,
            secrets,
            home,
            stop,
            hooks.CheckoutGuard(),
        )
        return _Worker(context, options).run()


def _patience(stop: Stop, rules: RunRules) -> float:
    """With origin. What cannot be pushed in time stays in its slot, and is pushed later."""
    return _PARTING_GIT_SECONDS if stop.requested else max(rules.timeout, _LEAST_GIT_SECONDS)


def _without_evidence(result: Result, objection: str) -> Result:
    """A rejection or a question stands without it. Anything else is a failed attempt."""
    stands = result["outcome"] in (RunOutcome.CHANGES, RunOutcome.QUESTION)
    notes = paragraphs(str(BadReport(objection)), result["notes"])
    spent: Result = {name: result[name] for name in ("usage", "conversation") if name in result}
    return {"outcome": result["outcome"] if stands else RunOutcome.FAILED, "notes": notes, **spent}


def _reserve_files(slots: int) -> None:
    """No more than is needed, since commands inherit the limit."""
    needed = _OWN_FILES + slots * _FILES_A_SLOT
    if (allowed := open_files.raise_limit(needed)) < needed:
        raise CannotWork(
            f"--slots {slots} needs {needed} open files, and the hard limit is {allowed}. "
            "Use fewer slots, or raise the limit (ulimit -Hn)."
        )


class _Worker:
    def __init__(self, context: WorkerContext, options: WorkOptions) -> None:
        self._context = context
        self._options = options
        self._stop = context.stop
        self._me = {"agent": options.name, "generation": os.urandom(8).hex()}
        self._client = HubClient(context.hub)
        self._beating = threading.Lock()
        self._starting = threading.Lock()
        self._slots = SlotPool([Slot(it, QuickClient(context.hub)) for it in range(options.slots)])
        self._known: frozenset[int] = frozenset()  # a lease leaves only when the hub says it ended
        self._threads: dict[str, threading.Thread] = {}  # by task
        self._supervisors: dict[int, Supervisor] = {}  # by lease
        self._rest, self._rest_until = 0.0, 0.0
        self._said_healthy = True
        self._is_draining = False
        self._outcome = Outcome.OK

    def run(self) -> int:
        agent = self._heartbeat()
        log(self._options.name, agent["message"])
        self._thread(self._poll).start()
        try:
            self._keep_beating(agent["silence_seconds"] / 3)
        finally:
            self._shut_down()
        return self._outcome

    def _heartbeat(self) -> Answer:
        with self._beating:
            self._said_healthy = not self._stop.requested and self._is_rested()
            was_idle = self._slots.is_idle
            agent = self._client.call(
                "agent heartbeat",
                **self._me,
                **self._options.offer,
                slots=self._options.slots,
                active=sorted(self._known),
                healthy=self._said_healthy,
            )
        self._is_draining = agent["draining"]
        if self._is_draining and was_idle and not agent["load"]:
            log(self._options.name, "drained, and leaving")
            self._stop.request()
        return agent

    def _is_rested(self) -> bool:
        return now() >= self._rest_until

    def _keep_beating(self, interval: float) -> None:
        def has_news() -> bool:
            return self._is_rested() != self._said_healthy or (
                self._is_draining and self._slots.is_idle
            )

        while not self._stop.requested:
            self._stop.sleep(_SHORTEST_BEAT)
            self._stop.sleep(interval - _SHORTEST_BEAT, until=has_news)
            self._try_heartbeat()

    def _try_heartbeat(self) -> None:
        try:
            self._heartbeat()
        except HubUnreachable:
            pass  # the poll says so, once
        except HubRefused as refusal:
            self._give_up(refusal)

    def _give_up(self, refusal: HubRefused) -> None:
        if not self._stop.requested:
            log(self._options.name, refusal.message)
            self._outcome = Outcome.LOST if refusal.code == "stale" else Outcome.ERROR
            self._stop.request()

    def _poll(self) -> None:
        client, is_cut_off = QuickClient(self._context.hub), False
        while not self._stop.requested:
            try:
                known = sorted(self._known)
                self._take(client.call("agent fetch", **self._me, known=known, wait=_POLL_SECONDS))
                if is_cut_off:
                    log(self._options.name, "the hub is back")
                    self._try_heartbeat()
                is_cut_off = False
            except HubRefused as refusal:
                self._give_up(refusal)
            except HubUnreachable as error:
                if not is_cut_off:
                    log(self._options.name, str(error))
                is_cut_off = True
                self._stop.sleep(1)

    def _take(self, fetched: Answer) -> None:
        self._is_draining = fetched["draining"]
        self._known -= set(fetched["lost"])
        for id in fetched["lost"]:
            if supervisor := self._supervisors.get(id):
                supervisor.renew_soon()
        with self._starting:
            self._threads = {key: it for key, it in self._threads.items() if it.is_alive()}
            if self._stop.requested:
                return
            for task in fetched["assignments"]:
                self._known |= {task["lease_id"]}
                self._start(task, self._threads.get(task["task_id"]))

    def _start(self, task: Answer, earlier: threading.Thread | None) -> None:
        def serve() -> None:
            if earlier is not None:
                earlier.join()  # its child may still be stopping
            with self._slots.taken_for(task["task_id"]) as slot:
                if not self._stop.requested:
                    self._serve(task, slot)

        self._threads[task["task_id"]] = thread = self._thread(serve)
        thread.start()

    def _serve(self, task: Answer, slot: Slot) -> None:
        stage = f"{task['stage']}, " if task["stage"] else ""
        log(task["task_id"], f"{task['title']} ({stage}fence {task['fence']})")
        with self._context.home.scratch() as folder:
            attempt = TaskRun(self._context, task, slot, RunFiles(folder))
            self._supervisors[task["lease_id"]] = attempt.supervisor
            result = attempt.run()
            del self._supervisors[task["lease_id"]]
            self._pace(result["outcome"])
        outcome = self._report(slot.client, task, result, attempt.saved_work)
        if outcome is Outcome.OK and attempt.handover:
            attempt.handover.completed()
        if self._options.once:
            self._outcome = outcome
            self._stop.request()

    def _pace(self, outcome: RunOutcome) -> None:
        """A machine that has no room for one task has none for the next."""
        longer = min(max(2 * self._rest, _FIRST_REST), _LONGEST_REST)
        self._rest = longer if outcome is RunOutcome.REFUSED else 0.0
        if self._options.once:  # or its result would be answered with a lease that it will not run
            self._rest_until = math.inf
            self._try_heartbeat()
        elif self._rest:
            self._rest_until = max(self._rest_until, now() + self._rest)
            log(self._options.name, f"taking nothing new for {self._rest:.0f} s")
            self._try_heartbeat()

    def _report(self, client: HubClient, task: Answer, result: Result, saved: Result) -> Outcome:
        subject = task["task_id"]
        try:
            receipt = self._deliver(client, task, result)
            if receipt["outcome"] in ("invalid", "too_large"):  # for what the command put in it
                result = _without_evidence(result, receipt["message"]) | saved
                receipt = self._deliver(client, task, result)
        except HubUnreachable as error:
            log(subject, f"its result ({result['outcome']}) was not delivered. {error}")
            return Outcome.COULD_NOT_CHECK
        if not receipt["accepted"]:
            log(subject, f"its result was refused. {receipt['message']}")
            return Outcome.LOST
        is_success = receipt["outcome"] in SUCCESSES
        why = receipt.get("message") or ("" if is_success else result["notes"].partition("\n")[0])
        log(subject, f"{receipt['outcome']}. {why}".strip())
        return Outcome.OK if is_success else Outcome.ERROR

    def _deliver(self, client: HubClient, task: Answer, result: Result) -> Answer:
        """Return the hub's receipt."""
        fenced = {"lease_id": task["lease_id"], "fence": task["fence"], **result}
        try:
            fetched = self._stop.outlasting_outages(
                lambda: client.call("agent fetch", **self._me, results=[fenced])
            )
        except HubRefused as refusal:
            return {"accepted": False, "outcome": refusal.code, "message": refusal.message}
        self._is_draining = fetched["draining"]
        return dict(fetched["results"][0])

    def _shut_down(self) -> None:
        self._stop.request()
        with self._starting:
            threads = list(self._threads.values())
        for thread in threads:
            thread.join()
        try:
            self._client.call("agent leave", **self._me)
        except (HubRefused, HubUnreachable) as error:
            log(self._options.name, f"could not sign off. {error}")

    def _thread(self, target: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                target()
            except Exception:
                # Better to hand everything back than to look alive with a thread missing.
                self._outcome = Outcome.ERROR
                self._stop.request()
                raise

        return threading.Thread(target=guarded, daemon=True)
