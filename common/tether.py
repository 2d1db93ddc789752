"""How a process that `onelane up` started ends with it, even if it is killed."""

import os
import signal
import threading

# File descriptors: a pipe to watch, and then any that are to stay open for as long as we live.
VARIABLE = "ONELANE_TETHER"


def follow() -> None:
    """Stop, as on SIGTERM, once nobody holds the other end of the pipe."""
    watched, *held = map(int, os.environ.pop(VARIABLE).split())
    for descriptor in (watched, *held):
        os.set_inheritable(descriptor, False)

    def wait() -> None:
        os.read(watched, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
