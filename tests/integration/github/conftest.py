"""Hubs with a real database and the loopback GitHub. The test drives each loop, and the clock."""

from contextlib import suppress

import aiohttp
import pytest

from onelane.bot.core.text import plain
from onelane.bot.github import registry
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.ci.poller import Poller
from onelane.bot.github.gate.gatekeeper import Gatekeeper
from onelane.bot.github.state.rows import Rules
from onelane.bot.github.state.signals import CiSignal, CiSignals
from onelane.bot.ownership import registry as boards
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.annex import as_metadata
from onelane.bot.ownership.claims.calls import Idle, Post, Read
from onelane.bot.ownership.claims.messages import Identity, from_history
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.ownership.election import outcomes, plan
from onelane.common.github.client import GitHub as Client
from onelane.common.github.client import GitHubFailed
from onelane.handlers.commands.blockers import redmain
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import parse
from onelane.sandbox.github import GitHub
from tests.support.seat import ADMIN, Clock, Seat, person


class Rig:
    def __init__(self, folder, clock, github, session, postgres=None):
        """With a `postgres` URL, the seat smith keeps its state there."""
        self.postgres = postgres
        self.folder, self.clock, self.github, self.session = folder, clock, github, session
        self.repo = github.add_repository()
        self.board = {}
        self.hubs = {}

    async def start(self, seat="smith", *signals, credential=None, **rules):
        """Start a hub, or restart it on the same database."""
        if seat in self.hubs:
            await self.hubs[seat].seat.close()
        if signals:
            rules["signals"] = CiSignals(tuple(map(CiSignal.parse, signals)))
        postgres = self.postgres if seat == "smith" else None
        opened = await Seat.open(postgres or self.folder / f"{seat}.db", self.clock, seat=seat)
        if not postgres:
            await opened.store.driver.execute("PRAGMA synchronous = OFF")
        spec = boards.BranchSpec(
            self.repo.name, board=boards.BoardSpec("CBRIDGE", "https://slack.invalid/")
        )
        [board] = await opened.writer.decide(boards.register, [spec])
        await opened.writer.decide(registry.register, {self.repo.name: Rules(**rules)})
        credential = credential or self.github.token
        client = Client(self.session, self.github.api_url, credential, 0, self.clock)
        hub = self.hubs[seat] = Hub(self, opened, Repository(client, self.repo.name), board.id)
        await hub.tick()
        return hub

    def push(self, conclusion=None, **options):
        self.clock.now += 1
        commit = self.repo.push(f"Change {len(self.repo.commits)}")
        self.repo.run(commit, conclusion, **options)
        return commit

    def post(self, author, text, ts=None):
        ts = ts or f"{self.clock.now + len(self.board) / 1e4:.6f}"
        self.board[ts] = {"ts": ts, "text": text, "user": author, "bot_id": author}
        return ts

    def rival_claims(self, sha, ts=None, lasting=900, released=False):
        """As a legacy seat does, which writes no statuses."""
        until = self.clock.now + lasting
        claim = wire.write(wire.item_for(sha), "clara", "Fede", until, released=released)
        return self.post("legacy", claim, ts)

    def writes(self):
        return [call for call in self.github.calls if call.method == "POST"]


class Hub:
    def __init__(self, rig, seat, repository, branch_id):
        self.rig, self.seat, self.branch_id = rig, seat, branch_id
        self.name = seat.writer.policy.seat
        self.client = repository.github
        self.poll = Poller(seat.writer, repository, branch_id, 30).poll
        self.gatekeeper = Gatekeeper(seat.writer, repository, branch_id, 30)

    async def tick(self, seconds=30):
        """One turn of every loop."""
        self.rig.clock.now += seconds
        await self.poll()
        await self.mirror()
        await self.gate()

    async def gate(self):
        with suppress(GitHubFailed):
            while await self.gatekeeper.work():
                pass

    async def mirror(self):
        def board(txn):
            return txn.model[Bridge].boards[self.branch_id]

        decide = self.seat.writer.decide
        while not isinstance(call := await decide(lambda t: plan.next_call(t, board(t))), Idle):
            self.rig.clock.now += 0.001
            if isinstance(call, Read):
                us = Identity(self.name, self.name)
                outcome = [from_history(message, us) for message in self.rig.board.values()]
            else:
                ts = None if isinstance(call, Post) else call.ts
                outcome = self.rig.post(self.name, call.text, ts)
                self.rig.board[outcome]["metadata"] = as_metadata(call.annex)
            await decide(lambda t, c=call, o=outcome: outcomes.record(t, board(t), c, o))

    async def elect(self):
        await self.mirror()
        await self.tick(6)

    async def do(self, who, line):
        verb, arguments = parse(line)
        actor = person(who) if isinstance(who, str) else who
        return await self.seat.writer.run(Command(verb, actor, arguments))

    async def own(self, who="UADA"):
        await self.do(who, "redmain report")
        await self.elect()
        assert await self.verdict(who) == "yours"

    async def status(self, who=ADMIN):
        return await self.do(who, "redmain status")

    async def words(self, who=ADMIN):
        return plain((await self.status(who)).message)

    async def verdict(self, who=ADMIN):
        return (await self.status(who)).verdict

    async def first_sha(self):
        """The open episode's, or None while main is green."""
        return (await self.status()).sha

    async def told(self, user, words=""):
        return [text for text in await self.seat.told(user) if words in text]

    async def alarms(self, name):
        return [text.split()[0] for text in await self.told("UADMIN", f"`{name}`")]


@pytest.fixture
async def rig(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(redmain, "_LOOKS_FOR_A_PR", 0)  # no poller runs meanwhile
    clock = Clock()
    async with GitHub(clock=clock) as github, aiohttp.ClientSession() as session:
        rig = Rig(tmp_path, clock, github, session, postgres)
        yield rig
        for hub in rig.hubs.values():
            await hub.seat.close()


@pytest.fixture
def repo(rig):
    return rig.repo


@pytest.fixture
async def hub(rig):
    return await rig.start()


@pytest.fixture
async def broken(rig, hub):
    """The commit on which main has just gone red."""
    commit = rig.push("failure")
    await hub.tick()
    return commit
