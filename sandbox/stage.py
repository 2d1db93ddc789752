"""Two real hubs and their workers, on a loopback Slack and GitHub."""

import asyncio
import json
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from onelane.sandbox import legacy
from onelane.sandbox.github import GitHub, Repository
from onelane.sandbox.hubs import (
    ONELANE,
    HubProcess,
    clean_environment,
    output_of,
    send_signal,
    settings_for,
)
from onelane.sandbox.shop import Shop
from onelane.sandbox.slack import App, Channel, Person, Slack

SEATS = {"smith": "", "clara": "clara"}  # and the suffix of each one's slash commands

_UP_SECONDS = 90
# What a worker runs in place of a coding agent.
_PRETEND_TO_WORK = "import sys, time; time.sleep(float(sys.argv[1])); print('Done.')"


@dataclass
class Stage:
    slack: Slack
    github: GitHub
    repo: Repository
    board: Channel
    driver: Person  # the admin of both seats
    member: Person  # who may give agents work on both
    folder: Path
    stack: AsyncExitStack
    hubs: dict[str, HubProcess] = field(default_factory=dict)

    def add_bot(self, name: str) -> App:
        app = self.slack.install(legacy.MANIFEST, name)
        self.slack.invite(self.board, app)
        return app

    def add_sibling(self, ttl: float) -> legacy.LegacySeat:
        token = self.add_bot("sibling").bot_token
        return legacy.LegacySeat(self.slack.api_url, token, self.board.id, ttl=ttl)

    async def ask(self, seat: str, *arguments: str) -> dict[str, Any]:
        """Run a command of the CLI against a seat's hub."""
        environment = self.hubs[seat].environment
        output = await output_of(*arguments, "--json", folder=self.folder, environment=environment)
        return dict(json.loads(output))

    async def add_worker(self, seat: str, name: str, can: str, seconds_per_task: float) -> None:
        """Start a real `onelane work`, which finds its hub as it would on the hub's machine."""
        command = (sys.executable, "-c", _PRETEND_TO_WORK, str(seconds_per_task))
        with (self.folder / f"{name}.log").open("ab") as log:
            worker = await asyncio.create_subprocess_exec(
                *(*ONELANE, "work", "--name", name, "--can", can, "--", *command),
                env=self.hubs[seat].environment,
                cwd=self.folder,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.stack.push_async_callback(_stop, worker)

    async def add_pipeline(self, seat: str, *agent: str) -> None:
        """Start a real `onelane up` on a new repository, and wait until it takes tasks."""
        shop = await asyncio.to_thread(Shop, self.hubs[seat])
        with (log := self.folder / "up.log").open("ab") as output:
            up = await shop.up("--", *agent, output=output)
        self.stack.push_async_callback(_stop, up)
        await self.slack.until(
            lambda: up.returncode is not None or b"Onelane is up" in log.read_bytes(), _UP_SECONDS
        )
        if up.returncode is not None:
            raise RuntimeError(f"`onelane up` did not start:\n{log.read_text()}")
        # Its author offers to fix a red main, but the page's is in another repository.
        for worker in (await self.ask(seat, "agent", "list"))["agents"]:
            if worker["name"].startswith("author-"):
                await self.ask(seat, "agent", "join", worker["name"], "--can", "python")

    def logs(self) -> str:
        return "\n".join(f"{log.name}:\n{log.read_text()}" for log in self.folder.glob("*.log"))


@asynccontextmanager
async def staged(*, ttl: float, settle: float, poll: float = 0.2) -> AsyncIterator[Stage]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="onelane-")))
        slack = await stack.enter_async_context(Slack())
        github = await stack.enter_async_context(GitHub())
        repo = github.add_repository("example/shop")
        driver, member = slack.add_person("driver"), slack.add_person("member")
        board = slack.add_channel("bridge", driver, member)
        stage = Stage(slack, github, repo, board, driver, member, folder, stack)
        timing = {"CLAIM_TTL_MS": str(int(ttl * 1000)), "ONELANE_SETTLE_SECONDS": str(settle)}
        timing["ONELANE_POLL_SECONDS"] = str(poll)
        async with asyncio.TaskGroup() as starting:
            for seat in SEATS:
                starting.create_task(_add_hub(stage, seat, timing))
        yield stage


async def _add_hub(stage: Stage, seat: str, timing: dict[str, str]) -> None:
    command = ("manifest", "--name", seat, "--suffix", SEATS[seat])
    manifest = await output_of(*command, folder=stage.folder, environment=clean_environment())
    app = stage.slack.install(yaml.safe_load(manifest))
    stage.slack.invite(stage.board, app)
    settings = {
        **settings_for(stage.slack, app, stage.board, seat, stage.folder),
        **stage.github.settings(stage.repo),
        **timing,
        "ONELANE_HUMAN": f"{seat}'s driver",
        "ONELANE_ADMINS": stage.driver.user_id,
        "ONELANE_MEMBERS": stage.member.user_id,
        "ONELANE_COMMAND_SUFFIX": SEATS[seat],
    }
    hub = stage.hubs[seat] = HubProcess(stage.slack, app, stage.folder, settings)
    stage.stack.push_async_callback(hub.stop)
    await hub.start()


async def _stop(process: asyncio.subprocess.Process) -> None:
    send_signal(process, signal.SIGTERM)
    await process.wait()
