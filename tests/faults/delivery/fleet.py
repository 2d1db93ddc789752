"""Origin, and workers that each have a home and a clone, and are restarted as services are."""

import asyncio
import signal
import subprocess
import sys
from pathlib import Path

from onelane.sandbox.hubs import ONELANE, send_signal
from tests.faults.delivery import command, sabotage
from tests.faults.delivery.origin import MAIN
from tests.support.machine import Machine

_ROOT = Path(__file__).parents[3]
_CLONES = {0: ["--depth=1"], 1: ["--single-branch"]}
_STOP_SECONDS = 60


def create_origin(folder):
    machine, origin = _machine(folder / "founder"), folder / "origin.git"
    machine.git(folder, "init", "--bare", "-b", MAIN, origin)
    for name, value in ("core.logAllRefUpdates", "true"), ("receive.autoGC", "false"):
        machine.git(origin, "config", name, value)
    machine.git(machine.folder, "init", "-b", MAIN, "project")
    for message in ("Start", "Give a shallow clone something to lack"):
        (machine.folder / "project" / "README").write_text(f"{message}\n")
        machine.git(machine.folder / "project", "add", "README")
        machine.git(machine.folder / "project", "commit", "-m", message)
    machine.git(machine.folder / "project", "push", origin, MAIN)
    return origin


class Wrapper:
    """One `onelane work`. Take `lock` to harm it, so that one fault is mended before the next."""

    def __init__(self, number, origin, seat, plan):
        self.name = f"worker-{number}"
        self.lock = asyncio.Lock()
        self._machine = machine = _machine(origin.parent / self.name)
        machine.git(machine.folder, "clone", *_CLONES.get(number, ()), origin.as_uri(), "clone")
        machine.environment |= {"ONELANE_URL": seat.hubs[0].url, "ONELANE_TOKEN": seat.token}
        program = ONELANE
        if plan.sabotage in sabotage.OF_WORKERS:
            machine.environment["PYTHONPATH"] = str(_ROOT)
            program = (sys.executable, "-m", sabotage.__name__, plan.sabotage)
        options = ("--name", self.name, "--worktree", "--timeout", str(plan.timeout))
        actor = (sys.executable, "-I", command.__file__, origin.parent)
        self._command = (*program, "work", *options, "--", *actor)
        self._process = None
        self.log = machine.folder / "work.log"

    async def keep_running(self):
        """It exits if it starts while the hub is down."""
        while True:
            with self.log.open("ab") as log:
                self._process = await asyncio.create_subprocess_exec(
                    *self._command,
                    cwd=self._machine.folder / "clone",
                    env=self._machine.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            await self._process.wait()
            await asyncio.sleep(0.2)

    def send(self, number):
        if self._process is not None:
            send_signal(self._process, number)

    async def stop(self):
        self.send(signal.SIGTERM)
        self.send(signal.SIGCONT)
        try:
            if self._process is not None:
                await asyncio.wait_for(self._process.wait(), _STOP_SECONDS)
        finally:
            self.send(signal.SIGKILL)


def _machine(folder):
    folder.mkdir()
    return Machine(folder)
