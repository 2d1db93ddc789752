"""Starts a hub as `onelane serve` does, but on a clock that the suite can step.

`python -m tests.faults.launcher CLOCK_FILE [PATCH...]`. A patch changes this process alone. Most
are sabotages, which break the hub on purpose to show that the checker notices.
"""

import mmap
import sys
import time
from itertools import count
from pathlib import Path

from onelane.bot.scheduling.state import Allocator
from tests.faults.delivery.sabotage import OF_HUBS


class Clock:
    """An offset from the real time, in a file that the driver and its hubs all map."""

    def __init__(self, path):
        self.path = Path(path)
        if not self.path.exists():
            self.path.write_bytes(bytes(8))
        with self.path.open("r+b") as file:
            self._cell = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")

    @property
    def skew(self):
        return self._cell[0]

    def step(self, seconds):
        self._cell[0] += seconds


def _ignore_fences():
    """A result counts against whichever lease its task has now."""
    from onelane.handlers.commands.agents import protocol

    find, check = protocol._lease, protocol.check_fence

    async def present_lease(txn, actor, id):
        lease = await find(txn, actor, id)
        return txn.model[Allocator].lease_of.get(lease.task) or lease

    protocol._lease = present_lease
    protocol.check_fence = lambda lease, fence: check(lease, lease.fence)


def _drop_commits():
    """One transaction in fifty is acknowledged, and then undone."""
    from onelane.storage.sqlite import SqliteDriver

    commit, turns = SqliteDriver.commit, count(1)
    SqliteDriver.commit = lambda it: commit(it) if next(turns) % 50 else it.rollback()


def _ignore_other_seats():
    from onelane.bot.ownership.claims import board

    board.rivals = lambda *_, **__: []


def _shorten_backoff():
    """Or a brief run would spend half its time waiting for a few tasks that expired twice."""
    from onelane.bot.scheduling import leases

    leases._FIRST_BACKOFF /= 10


SABOTAGES = {
    "fence": _ignore_fences,
    "commit": _drop_commits,
    "board": _ignore_other_seats,
}
_PATCHES = SABOTAGES | OF_HUBS | {"haste": _shorten_backoff}

if __name__ == "__main__":
    clock, real_time = Clock(sys.argv[1]), time.time
    time.time = lambda: real_time() + clock.skew
    for name in sys.argv[2:]:
        _PATCHES[name]()

    from onelane.handlers.serve.process import serve

    serve(dotenv=False)
