"""An agent's machine: a home of its own, git checkouts, and real `onelane` processes."""

import asyncio
import json
import signal
import subprocess
from contextlib import suppress
from typing import NamedTuple

from onelane.sandbox.hubs import ONELANE, clean_environment
from onelane.worker.client.hub import HubClient
from tests.support.world import SHA


class Ran(NamedTuple):
    code: int
    out: str
    err: str


class Background:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    @property
    def log(self):
        return self._log.read_text()

    async def says(self, words):
        await until(lambda: words in self.log, lambda: self.log)

    def send(self, number):
        with suppress(ProcessLookupError):
            self.process.send_signal(number)

    async def exit_code(self):
        return await asyncio.wait_for(self.process.wait(), 60)


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {
            name: value
            for name, value in clean_environment().items()
            if not name.startswith(("GIT_", "CLAUDE", "XDG_"))
        } | {
            "HOME": str(folder),
            "XDG_DATA_HOME": str(folder / "data"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "MARKS": str(folder),
        }
        (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self._started = []

    async def run(self, *command, cwd=None, stdin="", **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(
            *command, cwd=cwd or self.folder, env=self.environment | variables, **pipes
        )
        out, err = await process.communicate(stdin.encode())
        return Ran(process.returncode, out.decode(), err.decode())

    async def onelane(self, *arguments, **options):
        return await self.run(*ONELANE, *arguments, **options)

    async def hook(self, event, cwd, *, lane=None, **fields):
        payload = {"hook_event_name": event, "session_id": "AB12cd34-0", "cwd": str(cwd), **fields}
        variables = {"ONELANE_LANE": lane} if lane else {}
        return await self.onelane("guard", "claude", stdin=json.dumps(payload), **variables)

    async def start(self, *arguments, cwd=None):
        log = self.folder / f"process-{len(self._started)}.log"
        with log.open("wb") as file:
            process = await asyncio.create_subprocess_exec(
                *(*ONELANE, *arguments),
                cwd=cwd or self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        self._started.append(Background(process, log))
        return self._started[-1]

    async def stop(self):
        for started in self._started:
            started.send(signal.SIGCONT)
            started.send(signal.SIGTERM)
        for started in self._started:
            try:
                await started.exit_code()
            finally:
                started.send(signal.SIGKILL)

    def git(self, cwd, *arguments):
        done = subprocess.run(
            ["git", *arguments], cwd=cwd, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def clone(self, name="checkout"):
        """A checkout of a repository in this folder, which has one commit on main."""
        if not (self.folder / "origin.git").exists():
            self.git(self.folder, "init", "-q", "-b", "main", "seed")
            self.git(self.folder / "seed", "commit", "-q", "--allow-empty", "-m", "Start")
            self.git(self.folder, "clone", "-q", "--bare", "seed", "origin.git")
        self.git(self.folder, "clone", "-q", "origin.git", name)
        return self.folder / name

    async def call(self, verb, /, **arguments):
        return await asyncio.to_thread(HubClient.find().call, verb, **arguments)

    async def add(self, title="task", **fields):
        return (await self.call("task add", title=title, **fields))["id"]

    async def task(self, id, state):
        async def in_that_state():
            shown = await self.call("task show", id=id)
            return shown if shown["state"] == state else None

        return await until(in_that_state, lambda: [it.log for it in self._started])

    async def own(self, lane):
        ruling = await self.call("redmain report", sha=SHA, lane=lane, wait=30)
        assert ruling["verdict"] == "yours"
        return ruling

    async def pid(self, name):
        """The process id that a child has written to $MARKS/NAME."""
        path = self.folder / name
        await until(
            lambda: path.exists() and path.read_text().endswith("\n"),
            lambda: [it.log for it in self._started],
        )
        return int(path.read_text())


def state_of(pid):
    """As `ps` gives it: T is paused. One that is gone, or a zombie, has none."""
    command = ["ps", "-o", "stat=", "-p", str(pid)]
    letter = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return letter[:1].replace("Z", "")


async def until(condition, explain=lambda: "", timeout=60):
    deadline = asyncio.get_running_loop().time() + timeout
    while True:
        found = condition()
        if found := await found if asyncio.iscoroutine(found) else found:
            return found
        assert asyncio.get_running_loop().time() < deadline, explain()
        await asyncio.sleep(0.03)
