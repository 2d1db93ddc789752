"""Running commands under permits: renewed while they run, and stopped when one is lost."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from onelane.worker.client.hub import HubUnreachable
from onelane.worker.runner.child import Child, Launch
from onelane.worker.runner.clock import now
from onelane.worker.runner.home import LaneHome
from onelane.worker.runner.permits import Lost, Permit

_POLL_SECONDS = 0.1
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Interrupted(Exception):
    """The wrapper was asked to stop."""


class Overdue(Lost):
    def __init__(self) -> None:
        super().__init__("Its deadline passed with no word from the hub.")


class Exit(NamedTuple):
    code: int
    tail: str

    @property
    def is_refusal(self) -> bool:
        return self.code == os.EX_TEMPFAIL

    def describe(self, what: str) -> str:
        how = f"exited {self.code}" if self.code >= 0 else f"died of signal {-self.code}"
        return f"{what} {how}.\n{self.tail}".strip()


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


class Supervisor:
    def __init__(self, name: str, home: LaneHome, stop: Stop, *permits: Permit) -> None:
        self.permits = list(permits)
        self._name = name
        self._home = home
        self._stop = stop
        self._latest: Child | None = None
        self._renew_at = 0.0
        self._is_cut_off = False

    def run(self, launch: Launch) -> Exit:
        """Raises `Lost` or `Interrupted`, once nothing is left of the child."""
        self.wait_for_permits()
        grace = min(permit.grace for permit in self.permits)
        with Child.running(launch, self._home, self._stop_at, grace) as child:
            self._latest = child
            code = self._follow(child)
        return Exit(code, child.tail)

    @property
    def tail(self) -> str:
        """Of the latest command, however it ended."""
        return self._latest.tail if self._latest else ""

    def wait_for_permits(self) -> None:
        self._renew()
        while not self._may_run or self._is_cut_off:
            self._check(self._stop_at)
            self._stop.sleep(min(self._renew_at - now(), 1))
            self._renew()
        self._check(self._stop_at)

    def renew_soon(self) -> None:
        self._renew_at = 0.0

    def _follow(self, child: Child) -> int:
        while True:
            stop_at, code = self._stop_at, child.wait(_POLL_SECONDS)
            if code is not None and now() < stop_at:  # so it was not the watchdog's doing
                return code
            self._check(stop_at)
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
            for permit in self.permits:
                permit.renew()
        except HubUnreachable as error:
            if not self._is_cut_off:
                log(self._name, str(error))
            self._is_cut_off = True
        else:
            self._is_cut_off = False
        self._renew_at = now() + min(permit.pace for permit in self.permits)

    @property
    def _may_run(self) -> bool:
        return all(permit.may_run for permit in self.permits)

    @property
    def _stop_at(self) -> float:
        return min(permit.deadline - permit.grace for permit in self.permits)


def log(subject: str, news: str) -> None:
    printable = "".join(letter if letter.isprintable() else " " for letter in news)
    sys.stderr.write(f"onelane: {subject}: {printable}\n")
