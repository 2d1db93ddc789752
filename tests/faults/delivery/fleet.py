"""Origin, and workers and landers that each have a home and a clone, and are always restarted."""

import asyncio
import shlex
import signal
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path

from onelane.sandbox.hubs import ONELANE, send_signal
from tests.faults.delivery import command, sabotage
from tests.faults.delivery.origin import MAIN
from tests.faults.delivery.scripts import COMMAND, LANDER
from tests.support.machine import Machine

_ROOT = Path(__file__).parents[3]
_CLONES = {0: ["--depth=1"], 1: ["--single-branch"]}
_STOP_SECONDS = 60
# It holds a lander's push to main until the driver has seen the cue, or for a minute at most.
_HOOK = """#!/bin/sh
[ -n "$FAULTS_LANDER" ] && grep -q ' refs/heads/{main}$' || exit 0
cue={cues}/"{moment} $FAULTS_LANDER $$"
: > "$cue"
for _ in $(seq 1200); do [ -e "$cue" ] || break; sleep 0.05; done
"""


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
    for hook, moment in ("pre-receive", "before"), ("post-receive", "after"):
        script = _HOOK.format(main=MAIN, cues=shlex.quote(str(folder / "pushes")), moment=moment)
        (origin / "hooks" / hook).write_text(script)
        (origin / "hooks" / hook).chmod(0o755)
    return origin


class Colleague:
    """A person who pushes straight to main, unknown to the hub."""

    def __init__(self, origin):
        self._machine = machine = _machine(origin.parent / "colleague")
        self._clone = machine.folder / "clone"
        self._marks = (f"colleague/{n}" for n in count())
        machine.git(machine.folder, "clone", origin, "clone")

    async def push(self):
        """Return whether it got there first."""
        return await asyncio.to_thread(self._push, next(self._marks))

    def _push(self, mark):
        git, path = partial(self._machine.git, self._clone), self._clone / command.WORK / mark
        git("pull", "--rebase")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{mark}\n")
        git("add", "--all")
        git("commit", "-m", "Push without asking")
        pushing = {"cwd": self._clone, "env": self._machine.environment, "capture_output": True}
        return subprocess.run(["git", "push"], **pushing).returncode == 0


class Service:
    """Take `lock` to harm it, so that one fault is mended before the next."""

    kind: str
    _sabotages: dict

    def __init__(self, number, origin, seat, plan):
        self.name = f"{self.kind}-{number}"
        self.lock = asyncio.Lock()
        self._machine = machine = _machine(origin.parent / self.name)
        machine.git(machine.folder, "clone", *_CLONES.get(number, ()), origin.as_uri(), "clone")
        machine.environment |= {"ONELANE_URL": seat.hubs[0].url, "ONELANE_TOKEN": seat.token}
        program = ONELANE
        if plan.sabotage in self._sabotages:
            machine.environment["PYTHONPATH"] = str(_ROOT)
            program = (sys.executable, "-m", sabotage.__name__, plan.sabotage)
        self._command = (*program, *self._arguments(origin, plan))
        self._process = None
        self.log = machine.folder / "output.log"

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


class Wrapper(Service):
    kind, _sabotages = "wrapper", sabotage.OF_WORKERS

    def _arguments(self, origin, plan):
        options = ("--name", self.name, "--can", COMMAND, "--timeout", str(plan.timeout))
        actor = (sys.executable, "-I", command.__file__, origin.parent)
        return ("work", *options, "--worktree", "--", *actor)


class Lander(Service):
    kind, _sabotages = "lander", sabotage.OF_LANDERS

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._machine.environment["FAULTS_LANDER"] = self.name

    def _arguments(self, origin, plan):
        verify = f"sleep {plan.verify_seconds}; {command.VERIFY}"
        return ("land", "--name", self.name, "--can", LANDER, "--slots", "2", "--verify", verify)


def _machine(folder):
    folder.mkdir()
    return Machine(folder)
