"""Running commands under permits: renewed while they run, and stopped when one is lost.

# Stopping a command

It gets SIGTERM, and SIGKILL after 10 s or a tenth of its lease. So does everything that it started,
even if orphaned, and whatever it leaves running when it exits. Out of reach are other users'
processes, what a service such as Docker starts, and on macOS an orphan that has left both its
session and its environment.

- A cancelled task's command is stopped within 10 s.
- If the hub is unreachable, the command runs on, and is stopped before its lease expires.
- If the worker is killed or frozen, a watchdog stops the command and pushes its work. A restarted
  worker pushes whatever is still unsaved.
- A second worker with the same name is refused on the same machine. On another it takes over, and
  the first exits 5 within 10 s.
- `work --once` exits 0 if the task was completed, 5 if its lease was lost, 6 if its result was not
  delivered, and otherwise 1.
"""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import TypeVar

from onelane.worker.client.hub import HubUnreachable
from onelane.worker.runner.child import Child, Dialogue, Launch
from onelane.worker.runner.clock import now
from onelane.worker.runner.home import LaneHome
from onelane.worker.runner.output import Transcript, log
from onelane.worker.runner.permits import Lost, Permit
from onelane.worker.runner.verdict import Exit

T = TypeVar("T")

_POLL_SECONDS = 0.1
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Interrupted(Exception):
    """The wrapper was asked to stop."""


class Overdue(Lost):
    def __init__(self) -> None:
        super().__init__("Its deadline passed with no word from the hub.")


class TimedOut(Exception):
    """The run has used all of its time."""


class Stop:
    """A plain flag, since a signal handler must not take a lock."""

    requested = False

    @classmethod
    @contextmanager
    def on_signals(cls) -> Iterator["Stop"]:
        stop = cls()
        # Under nohup, a hang-up is meant to be ignored.
        heeded = [it for it in _SIGNALS if signal.getsignal(it) is not signal.SIG_IGN]
        earlier = {number: signal.signal(number, stop.request) for number in heeded}
        try:
            yield stop
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def request(self, *_: object) -> None:
        self.requested = True

    def sleep(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        wake_at = now() + seconds
        while not (self.requested or until()) and (left := wake_at - now()) > 0:
            time.sleep(min(left, _POLL_SECONDS))

    def outlasting_outages(self, call: Callable[[], T]) -> T:
        """Raises `HubUnreachable` only if the wrapper is asked to stop meanwhile."""
        while True:
            try:
                return call()
            except HubUnreachable:
                if self.requested:
                    raise
                self.sleep(1)


class Supervisor:
    """One run's. `timeout` is for all of its commands together, from the start of the first."""

    def __init__(
        self, name: str, home: LaneHome, stop: Stop, transcript: Transcript, timeout: float
    ) -> None:
        self._permits: list[Permit] = []
        self._name = name
        self._home = home
        self._stop = stop
        self.transcript = transcript
        self._timeout = timeout
        self._timeout_at = math.inf
        self._renew_at = 0.0
        self._is_cut_off = False

    def run(self, launch: Launch) -> Exit:
        """Raises `Lost`, `Interrupted` or `TimedOut`, once nothing is left of the command."""
        self.wait_for_permits()
        self._timeout_at = min(self._timeout_at, now() + self._timeout)
        grace = min(permit.grace for permit in self._permits)
        self.transcript.forget_tail()
        with Child.running(launch, self._home, self.transcript, self._stop_at, grace) as child:
            code = self._follow(child, launch.dialogue)
        return Exit(code, self.transcript.tail)

    def renewing(self, job: Callable[[], T]) -> T:
        """Do something slow that must not be cut short, and keep the permits if they can be."""
        future: Future[T] = Future()

        def work() -> None:
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        with suppress(Lost):  # a renewal stays due, so whatever needs a permit next hears of it
            while not wait([future], max(self._renew_at - now(), _POLL_SECONDS)).done:
                self._renew()
        return future.result()

    def require(self, permit: Permit) -> None:
        self._permits.append(permit)
        self.renew_soon()

    def wait_for_permits(self) -> None:
        if now() >= self._renew_at:
            self._renew()
        while not self._may_run or self._is_cut_off:
            self._check(self._stop_at)
            self._stop.sleep(min(self._renew_at - now(), 1))
            self._renew()
        self._check(self._stop_at)

    def renew_soon(self) -> None:
        self._renew_at = 0.0

    def _follow(self, child: Child, dialogue: Dialogue | None) -> int:
        while True:
            stop_at, code = self._stop_at, child.wait(_POLL_SECONDS)
            if code is not None and now() < stop_at:  # so it was not the watchdog's doing
                return code
            self._check(stop_at)
            if dialogue and dialogue.is_over(is_paused=not self._may_run):
                return -signal.SIGTERM
            if now() >= self._timeout_at:
                raise TimedOut(f"Stopped after {self._timeout:,g} s, its worker's --timeout.")
            if now() >= self._renew_at:
                could_run = self._may_run
                self._renew()
                child.set_paused(not self._may_run)
                child.allow_until(self._stop_at)
                if could_run != self._may_run:
                    log(self._name, "resumed" if self._may_run else "paused: see `redmain status`")
                if now() >= stop_at:
                    raise Overdue

    def _check(self, stop_at: float) -> None:
        if now() >= stop_at:
            raise Overdue
        if self._stop.requested:
            raise Interrupted

    def _renew(self) -> None:
        try:
            for permit in self._permits:
                permit.renew()
        except HubUnreachable as error:
            if not self._is_cut_off:
                log(self._name, str(error))
            self._is_cut_off = True
        else:
            self._is_cut_off = False
        self._renew_at = now() + min(permit.pace for permit in self._permits)

    @property
    def _may_run(self) -> bool:
        return all(permit.may_run for permit in self._permits)

    @property
    def _stop_at(self) -> float:
        return min(permit.deadline - permit.grace for permit in self._permits)
