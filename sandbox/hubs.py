"""Real hubs, as child processes on the loopback Slack. They are run as a user would run them."""

import asyncio
import os
import signal
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Self

from onelane.sandbox.slack import App, Channel, Slack

ONELANE = (sys.executable, "-m", "onelane")

_OURS = ("ONELANE_", "SLACK_", "GITHUB_", "CLAIM_TTL_MS", "DATABASE_URL", "DYNO", "PORT")
_SESSIONS = ("CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_CLI")
_START_SECONDS = 60
_CONNECTED = b"event=slack_connected"


def clean_environment() -> dict[str, str]:
    """This process's environment, less any real hub's settings, agent's session and proxy."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(_OURS + _SESSIONS) and not name.lower().endswith("_proxy")
    }


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


async def output_of(*arguments: str, folder: Path, environment: Mapping[str, str]) -> bytes:
    """What a command of the CLI prints. Its errors go to our own stderr."""
    process = await asyncio.create_subprocess_exec(
        *ONELANE, *arguments, env=environment, cwd=folder, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await process.communicate()
    return output


def send_signal(process: asyncio.subprocess.Process, number: signal.Signals) -> None:
    # It may just have ended, and its own `send_signal` would then reap it behind asyncio's back.
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.kill(process.pid, number)


def settings_for(slack: Slack, app: App, board: Channel, seat: str, folder: Path) -> dict[str, str]:
    """What ties a hub to the sandbox. The caller adds ONELANE_HUMAN and ONELANE_ADMINS."""
    return {
        "SLACK_BOT_TOKEN": app.bot_token,
        "SLACK_APP_TOKEN": app.app_token,
        "SLACK_BRIDGE_CHANNEL": board.id,
        "ONELANE_SLACK_API_URL": slack.api_url,
        "ONELANE_SANDBOX_SPEEDUP": str(slack.limits.speedup),
        "ONELANE_SEAT": seat,
        "ONELANE_LISTEN": f"127.0.0.1:{free_port()}",
        "DATABASE_URL": f"sqlite:///{folder / seat}.db",
    }


class HubProcess:
    def __init__(self, slack: Slack, app: App, folder: Path, settings: Mapping[str, str]) -> None:
        self.app = app
        self.folder = folder
        # Its own home keeps it out of the user's data folder.
        home = {"HOME": str(folder), "XDG_DATA_HOME": str(folder / "data")}
        self.environment = clean_environment() | home | dict(settings)
        self.log = _new_log(folder, settings["ONELANE_SEAT"])
        self.slack = slack
        self._process: asyncio.subprocess.Process | None = None

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def url(self) -> str:
        return f"http://{self.environment['ONELANE_LISTEN']}"

    async def start(self) -> None:
        """Return once the hub has connected, or raise with its log."""
        connections = self.log.read_bytes().count(_CONNECTED)
        with self.log.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *ONELANE, "serve", env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        # Replicas share an app, so only its own log can say that this one is connected.
        deadline = time.monotonic() + _START_SECONDS
        while self.log.read_bytes().count(_CONNECTED) == connections:
            if self._process.returncode is not None or time.monotonic() > deadline:
                await self.stop(signal.SIGKILL)
                raise RuntimeError(f"The hub did not start:\n{self.log.read_text()}")
            await asyncio.sleep(0.02)

    def send(self, number: signal.Signals) -> None:
        if self._process is not None:
            send_signal(self._process, number)

    async def stop(self, number: signal.Signals = signal.SIGTERM) -> int | None:
        self.send(number)
        self.send(signal.SIGCONT)  # a frozen process would never act on it
        return None if self._process is None else await self._process.wait()


def _new_log(folder: Path, seat: str) -> Path:
    names = (f"{seat}.log" if n == 1 else f"{seat}-{n}.log" for n in count(1))
    log = next(folder / name for name in names if not (folder / name).exists())
    log.touch()
    return log
