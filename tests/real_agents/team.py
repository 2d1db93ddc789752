"""One clone with an origin, a hub, and the agent under test, which asks the scripted model."""

import asyncio
import signal
import subprocess
from contextlib import contextmanager

from onelane.sandbox.hubs import free_port
from onelane.sandbox.model import Say
from tests.support.machine import until

_PATIENCE_SECONDS = 300  # four runs of an agent, on a busy machine


def ends(outcome, summary):
    return Say(f"{summary}\n\nOUTCOME: {outcome}")


class Team:
    def __init__(self, machine, agent):
        self.machine = machine
        self.checkout = machine.clone()
        self.choice = ("--agent", agent)
        self.log = ""  # of the last command that was run to its end
        self._workers = []

    @contextmanager
    def remote_origin(self):
        """Origin is reached over the network, as a real one is, and as a sandbox may not."""
        port = free_port()
        daemon = ["git", "daemon", "--listen=127.0.0.1", f"--port={port}", "--export-all"]
        daemon += ["--enable=receive-pack", f"--base-path={self.machine.folder}"]
        url = f"git://127.0.0.1:{port}/origin.git"
        self.machine.git(self.checkout, "remote", "set-url", "origin", url)
        with subprocess.Popen(daemon, env=self.machine.environment) as process:
            try:
                yield
            finally:
                process.terminate()

    async def serve(self):
        hub = await self.machine.start("serve")

        async def answers():
            return (await self.machine.onelane("agent", "list")).code == 0

        await until(answers, lambda: hub.log)

    async def run(self, *command, then=()):
        """A command of the CLI that takes --agent, to its exit code."""
        running = await self.start(*command, then=then)
        try:
            return await asyncio.wait_for(running.process.wait(), _PATIENCE_SECONDS)
        finally:
            self.log = running.log
            print(self.log)  # pytest shows it if the test fails

    async def work_once(self, *options):
        return await self.run("work", "--name", "ada", "--once", then=options)

    async def start(self, *command, then=()):
        started = await self.machine.start(*command, *self.choice, *then, cwd=self.checkout)
        self._workers.append(started)
        return started

    async def stop(self):
        """The workers first, since they would wait for a hub to sign off with."""
        for worker in self._workers:
            worker.send(signal.SIGTERM)
            await worker.exit_code()
        await self.machine.stop()

    async def sees(self, process, words):
        await until(lambda: words in process.log, lambda: process.log, _PATIENCE_SECONDS)

    async def show(self, id):
        return await self.machine.call("task show", id=id)

    def on_origin(self, *arguments):
        return self.machine.git(self.machine.folder / "origin.git", *arguments)
