"""A process that stops a command when its wrapper cannot: killed, frozen or stuck in a call.

It starts first. Its standard input gives the command's process id, and then each new deadline.
There is one for each command, so it is run as a script, and imports next to nothing until it acts.
"""

import io
import os
import select
import sys

_WRAPPERS_TURN_SECONDS = 1


def command_line(mark: int, grace: float, deadline: float, rescue: list[str]) -> list[str]:
    facts = map(str, (mark, grace, deadline, os.pathsep.join(sys.path)))
    return [sys.executable, "-IS", __file__, *facts, *rescue]


def _watch(leader: int, mark: int, grace: float, deadline: float, rescue: list[str]) -> None:
    from onelane.worker.runner.clock import now

    while (left := deadline - now()) > 0:
        if select.select([0], [], [], min(left, 1))[0]:
            if not (deadlines := os.read(0, 65536).split()):
                break
            deadline = float(deadlines[-1])
    last_moment = now() + grace

    from onelane.worker.runner.process_tree import ProcessTree

    ProcessTree(mark, leader).stop(last_moment)
    if rescue:
        # A wrapper that is well kills us now, and saves the work itself. A dead one's pipe is shut.
        select.select([0], [], [], _WRAPPERS_TURN_SECONDS)
        os.posix_spawn(rescue[0], rescue, os.environ)


if __name__ == "__main__":
    _, mark, grace, deadline, path, *rescue = sys.argv
    sys.path = path.split(os.pathsep)
    # Unbuffered, so that no deadline is read along with it.
    if announced := io.FileIO(0, closefd=False).readline():
        _watch(int(announced), int(mark), float(grace), float(deadline), rescue)
