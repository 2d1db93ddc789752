"""A process that stops a child's group when its wrapper cannot: killed, frozen or stuck in a call.

It starts first. Its standard input gives the child's group, and then each new deadline. There is
one per child, so it is run as a script and imports next to nothing.
"""

import io
import os
import select
import signal
import sys
import time

# Shared by every process on the machine, and still counting while a laptop sleeps.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_POLL_SECONDS = 0.02


def now() -> float:
    return time.clock_gettime(_CLOCK)


def send(group: int, number: int) -> bool:
    """Return whether the group still exists."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
        return False
    return True


def ask_to_stop(group: int) -> None:
    send(group, signal.SIGTERM)
    send(group, signal.SIGCONT)  # a paused child could not act on it


def _stop(group: int, grace: float) -> None:
    last_moment = now() + grace
    ask_to_stop(group)
    while send(group, 0):
        if now() >= last_moment:
            send(group, signal.SIGKILL)
            return
        time.sleep(_POLL_SECONDS)


def _watch(group: int, grace: float, deadline: float) -> None:
    while (left := deadline - now()) > 0:
        if select.select([0], [], [], min(left, 1))[0]:
            if not (deadlines := os.read(0, 65536).split()):
                break
            deadline = float(deadlines[-1])
    _stop(group, grace)


if __name__ == "__main__":
    # Unbuffered, so that no deadline is read along with it.
    if announced := io.FileIO(0, closefd=False).readline():
        _watch(int(announced), float(sys.argv[1]), float(sys.argv[2]))
