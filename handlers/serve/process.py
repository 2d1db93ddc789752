"""The hub as a process: logs, signals and the event loop."""

import asyncio
import gc
import os
import signal
import sys

import uvloop

from onelane.handlers.hub import logs
from onelane.handlers.serve import wiring, without_slack
from onelane.handlers.settings import Settings


def serve(*, dotenv: bool) -> None:
    settings = Settings.load(dotenv=dotenv)
    # Bolt reads these for itself: it would switch to OAuth, and warn of being given two tokens.
    for name in ("SLACK_CLIENT_SECRET", "SLACK_BOT_TOKEN"):
        os.environ.pop(name, None)
    logs.configure(settings)
    tune_interpreter()
    uvloop.run(_until_signalled(settings))


def tune_interpreter() -> None:
    gc.set_threshold(5_000)  # a large batch's objects are gone before anything walks them
    sys.setswitchinterval(0.0001)  # or SQLite's thread waits 5 ms for each of its statements


async def _until_signalled(settings: Settings) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with wiring.running(settings) as hub:
        if hub.slack is None:
            print(without_slack.welcome(hub), flush=True)
        gc.freeze()  # or each full collection walks all that was imported, and stalls the hub
        await stopping.wait()
