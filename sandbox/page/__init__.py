"""`onelane sandbox`: real hubs and workers on a loopback Slack, behind one page."""

import asyncio
import signal
import socket
import sys
from contextlib import suppress

from onelane.sandbox.page import curious_agent
from onelane.sandbox.page.playground import Playground
from onelane.sandbox.page.server import serving
from onelane.sandbox.stage import staged

# Half the usual claim lifetime: a beat every 30 s, and a minute to accept an offer.
_TTL_SECONDS = 450
_SETTLE_SECONDS = 1
_POLL_SECONDS = 1
_SECONDS_PER_TASK = 6
_SECONDS_PER_STAGE = 2


def main(listener: socket.socket) -> None:
    with suppress(asyncio.CancelledError):
        asyncio.run(_serve(listener))
    print("Stopped. Nothing was kept.")


async def _serve(listener: socket.socket) -> None:
    _cancel_on_signal()
    print("Starting a loopback Slack and GitHub, and the hubs of two seats...", flush=True)
    async with staged(ttl=_TTL_SECONDS, settle=_SETTLE_SECONDS, poll=_POLL_SECONDS) as stage:
        await stage.add_worker("clara", "clara-coder", "python", _SECONDS_PER_TASK)
        agent = (sys.executable, "-I", curious_agent.__file__, str(_SECONDS_PER_STAGE))
        await stage.add_pipeline("smith", *agent)
        async with serving(Playground(stage), listener) as url:
            print(f"Open {url} in a browser. It is not Slack. Ctrl-C stops it.", flush=True)
            await asyncio.Event().wait()


def _cancel_on_signal() -> None:
    """Only once, so that a second Ctrl-C cannot cut short the stopping of the children."""
    task = asyncio.current_task()
    assert task is not None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        task.get_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
