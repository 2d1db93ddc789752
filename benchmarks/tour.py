"""A call of each verb, in an order in which none is refused. It adds only a few tasks."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple

from benchmarks.hubs import Local
from onelane.bot.access import tokens
from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.model import Model
from onelane.bot.github.state.rows import GitHubState
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.sandbox.github import Repository
from tests.support.world import SHA, World


class Call(NamedTuple):
    verb: str
    arguments: dict[str, Any]
    remark: str = ""

    @property
    def label(self) -> str:
        return f"{self.verb} {self.remark}".strip()


class Scene(NamedTuple):
    """The hub's backlog must have a task t0."""

    world: World
    hub: Local
    name: str  # new for each tour
    crowd: int  # lanes that report each red main, beside the tour's own


def _call(verb: str, remark: str = "", /, **arguments: Any) -> Call:
    return Call(verb, arguments, remark)


_BARE = (
    *("help", "stats", "redmain stats", "blocker stats", "allocate stats", "allocate throughput"),
    *("allocate", "allocate preview", "allocate capacity", "allocate rounds", "allocate signals"),
    *("allocate collisions", "allocate observations", "task ready", "task list"),
    *("agent list", "project list", "token list", "alarms", "redmain board", "blocker list"),
    *("status", "fleet", "trends", "digest", "task decisions", "task stuck", "task finished"),
    "schedule list",
)
_COMMIT = "c0ffee12" * 5
_BULK = ("task hold", "task resume", "task approve", "task cancel", "task retry")


async def reading(scene: Scene) -> AsyncIterator[Call]:
    for verb in _BARE:
        yield _call(verb)
    for verb in ("show", "why", "wait", "graph", "options", "logs"):
        yield _call(f"task {verb}", id="t0")
    yield _call("trends", "--days 90", days=90)
    yield _call("task decisions", "--all", all=True)
    yield _call("task events", "of one task", id="t0")
    yield _call("task events")  # from the oldest
    yield _call("task list", "--held", held=True)
    yield _call("task list", "--matching", matching="absent")
    yield _call("task list", "--state failed", state="failed")
    yield _call("task list", "--state done --matching", state="done", matching="absent")
    yield _call("task cancel", "--state done", state="done")
    yield _call("task hold", "--all --dry-run", all=True, dry_run=True)
    for verb in _BULK:
        yield _call(verb, "--matching", matching="absent")
    for verb in ("allocate rounds", "task export", "task events", "stats"):
        yield _call(verb, "--tenant", tenant="quiet")


async def _editing(scene: Scene) -> AsyncIterator[Call]:
    _, hub, name, _ = scene
    yield _call("task export")  # the CLI's is every page
    a, b, broken = ids = [f"{name}-{it}" for it in "abc"]
    records = [{"id": id, "title": name, "after": "absent" * (id == broken)} for id in ids]
    await hub.do("task import", records=records, held=True)
    yield _call("task import", records=[{"title": name}], held=True)
    yield _call("task batch", tasks=[{"title": name, "held": True}])
    yield _call("task add", title=name, after="t0", held=True)
    yield _call("task edit", id=a, add_after="t0")
    yield _call("task repair", id=broken, after="t0")
    yield _call("task package", ids=f"{a},{b}", in_order=True)
    for verb in ("task resume", "task hold", "task approve", "task cancel", "task retry"):
        yield _call(verb, ids=b)
    for verb in ("project add", "project pause", "project resume"):
        yield _call(verb, name=name)
    yield _call("project edit", name=name, branch="trunk")
    await hub.hub.writer.decide(tokens.issue, name, name, tokens.Grant(Role.READER))
    yield _call("token revoke", name=name)
    yield _call("token link", digest=_digest())


async def _scheduling(scene: Scene) -> AsyncIterator[Call]:
    _, hub, name, _ = scene
    yield _call("task add", "--at", title=name, at="2h")
    yield _call("task add", "--every", title=name, every="0 0 29 2 *", zone="Europe/Berlin")
    added = await hub.do("task add", title=name, every="@monthly")
    for verb in ("show", "pause", "resume", "remove"):
        yield _call(f"schedule {verb}", id=added.id)


async def _working(scene: Scene) -> AsyncIterator[Call]:
    async def assignment() -> Any:
        await hub.do("task add", title=name, to=name, priority=9)
        return await _newest(hub, name)

    _, hub, name, _ = scene
    yield _call("agent join", agent=name, slots=20)
    yield _call("agent trust", agent=name, trust=1)
    for verb in ("agent heartbeat", "agent fetch", "task mine"):
        yield _call(verb, agent=name)
    for verb in ("task renew", "task done", "task fail", "task giveback"):
        yield _call(verb, id=(await assignment()).task_id, lane=name)
    for verb in ("renew", "complete", "fail", "return", "unprepared"):
        it = await assignment()
        why = {"condition": "checkout"} if verb == "unprepared" else {}
        yield _call(f"lease {verb}", lease_id=it.lease_id, fence=it.fence, **why)
    it = await assignment()
    await hub.do("lease fail", lease_id=it.lease_id, fence=it.fence, final=True)
    yield _call("task dismiss", id=it.task_id)
    it = await assignment()
    yield _call("lease log", lease_id=it.lease_id, starts=0, ends=len(name), text=name)
    yield _call("lease log", "--usage", lease_id=it.lease_id, usage={"dollars": 0.25})
    yield _call("task note", id=it.task_id, text=name)
    yield _call("lease statement", lease_id=it.lease_id)
    yield _call("lease credential", lease_id=it.lease_id, fence=it.fence, digest=_digest())
    yield _call("task logs", "of a live run", id=it.task_id)
    for verb in ("repaired", "drain", "resume", "leave"):
        yield _call(f"agent {verb}", agent=name)


async def _judging(scene: Scene) -> AsyncIterator[Call]:
    async def at(stage: str) -> Any:
        """A new chain's lease on that stage. Its author and its reviewer must differ."""
        await hub.do("task add", title=name, stages="author,review", needs=name, priority=9)
        it = await _newest(hub, author)
        if stage == "author":
            return it
        await hub.do("lease complete", lease_id=it.lease_id, fence=it.fence, commit=_COMMIT)
        return await _newest(hub, reviewer)

    _, hub, name, _ = scene
    author, reviewer = f"{name}-author", f"{name}-reviewer"
    await hub.do("agent join", agent=author, slots=20, can=name, stages="author")
    await hub.do("agent join", agent=reviewer, slots=20, can=name, stages="review")
    for verb in ("changes", "ask", "no-change"):
        stage, lane = ("review", reviewer) if verb == "changes" else ("author", author)
        it = await at(stage)
        yield _call(f"lease {verb}", lease_id=it.lease_id, fence=it.fence, notes=name)
        it = await at(stage)
        yield _call(f"task {verb}", id=it.task_id, notes=name, lane=lane)
        if verb == "ask":
            yield _call("task answer", id=it.task_id, text=name)
    yield _call("task accept", id=(await at("review")).task_id)
    yield _call("agent show", agent=author)
    for verb in ("blocked", "over-budget", "resting"):
        it = await at("author")
        yield _call(f"lease {verb}", lease_id=it.lease_id, fence=it.fence)
    for agent in (author, reviewer):
        await hub.do("agent leave", agent=agent)


async def _landing(scene: Scene) -> AsyncIterator[Call]:
    async def approved() -> Any:
        await hub.do("task add", title=name, stages="review,integrate", needs=name, priority=9)
        it = await _newest(hub, reviewer)
        await hub.do("lease complete", lease_id=it.lease_id, fence=it.fence, commit=_COMMIT)
        return await _newest(hub, lander)

    _, hub, name, _ = scene
    name += "-landing"
    lander, reviewer = f"{name}-lander", f"{name}-reviewer"
    await hub.do("agent join", agent=reviewer, slots=20, can=name, stages="review")
    await hub.do("agent heartbeat", agent=lander, slots=20, lands=True)
    it = await approved()
    lease = {"lease_id": it.lease_id, "fence": it.fence}
    yield _call("landing report", agent=lander, queue=[it.lease_id], verifying=[[it.lease_id]])
    yield _call("landing begin", agent=lander, leases=[lease | {"version": it.version}], commit=SHA)
    await hub.do("lease complete", **lease)
    it = await approved()
    yield _call("lease superseded", lease_id=it.lease_id, fence=it.fence)
    await hub.do("task cancel", ids=it.chain_id)
    yield _call("redmain checked", sha=_COMMIT, passed=True, lane=lander)
    yield _call("redmain report", "with a lander", sha=SHA, lane=name)
    await _until(hub, _is_owned)
    yield _call("redmain land", branch=name, commit=_COMMIT, lane=name)
    await hub.do("redmain dismiss", lane=name)
    broken = _digest()[:40]
    suspects = [{"sha": broken, "title": name}]
    await hub.do("redmain checked", sha=broken, commits=suspects, last_green=_COMMIT, lane=lander)
    await _until(hub, lambda model: any(it.branch_id for it in model[Blockers].episodes))
    yield _call("redmain revert", sha=broken, lane=name)
    await _until(hub, _is_owned)
    await hub.do("redmain dismiss", lane=name)
    for agent in (lander, reviewer):
        await hub.do("agent leave", agent=agent)


async def _newest(hub: Local, agent: str) -> Any:
    return (await hub.do("task mine", agent=agent)).assignments[-1]


def _digest() -> str:
    return secrets.token_hex(32)


async def _blocking(scene: Scene) -> AsyncIterator[Call]:
    _, hub, name, _ = scene
    for group, which in (("blocker", {"key": name}), ("redmain", {})):
        yield _call(f"{group} report", **(which or {"sha": SHA}), lane=name)
        await _until(hub, _is_owned)
        yield _call(f"{group} report", "again", **which, lane="next")
        if not which:
            await _report_in_a_crowd(scene)
            yield _call("redmain credential", digest=_digest(), lane=name)
        for verb in ("status", "renew", "release"):
            yield _call(f"{group} {verb}", **which, lane=name)
        yield _call(f"{group} accept", **which, lane="next")
        await _until(hub, _is_owned)
        yield _call(f"{group} assign", **which, owner=name, lane="next")
        for verb in ("history", "timeline"):
            yield _call(f"{group} {verb}", **which)
        if which:
            yield _call("blocker clear", **which, lane=name)
            yield _call("blocker wait", **which)
    yield _call("redmain pr", number=7, lane=name)
    for verb in ("fixed", "green"):
        yield _call(f"redmain {verb}", lane=name)
    yield _call("redmain wait")


async def _contesting(scene: Scene) -> AsyncIterator[Call]:
    world, hub, name, _ = scene
    await hub.do("redmain report", sha=SHA, lane=name)
    await _until(hub, _is_owned)
    await hub.do("redmain pr", number=7, lane=name)
    rival = world.legacy()
    claim = await rival.post(SHA)
    await _until(hub, lambda model: any(it.contested_at for it in model[Blockers].tenures))
    for verb in ("keep", "yield"):
        yield _call(f"redmain {verb}", lane=name)
    yield _call("redmain void", ts=claim.ts, force=True)
    yield _call("redmain dismiss", lane=name)
    await rival.release()


PARTS = (_blocking, _contesting, reading, _editing, _scheduling, _working, _judging, _landing)


def _has_failed_twice(model: Model, run: int) -> bool:
    results = (it for link in model[GitHubState].links for it in link.commit_data.results)
    return any(it.id == run and it.failed and it.attempt == 2 for it in results)


async def on_github(world: World, hub: Local, repo: Repository) -> AsyncIterator[Call]:
    broken, rival = repo.push("Break it"), world.legacy()
    run = repo.run(broken, "failure")
    await rival.post(broken.sha)
    await _until(hub, lambda model: any(it.sha for it in model[Blockers].episodes))
    yield _call("redmain allow", number=repo.open_pull().number)
    await _until(hub, lambda _: len(run.attempts) == 2)  # the hub's own re-run, which fails too
    repo.finish(run, "failure")
    await _until(hub, lambda model: _has_failed_twice(model, run.id))
    yield _call("redmain rerun")
    await _until(hub, lambda model: not model[GitHubState].reruns.rows)
    repo.finish(run, "success")
    await rival.release()
    await _until(hub, lambda model: not model[Blockers].episodes.rows)


async def _report_in_a_crowd(scene: Scene) -> None:
    """They can all be reached in Slack, so each is told when the hold ends."""
    user, report = scene.world.ada.user_id, BY_SPELLING["redmain report"]
    actor = Actor(account=f"@{user}", role=Role.MEMBER, address=Address(user=user))
    commands = (Command(report, actor, {"lane": f"lane-{n}"}) for n in range(scene.crowd))
    await asyncio.gather(*map(scene.hub.hub.writer.run, commands))


def _is_owned(model: Model) -> bool:
    return all(tenure.is_won for tenure in model[Blockers].tenures)


async def _until(hub: Local, condition: Callable[[Model], bool]) -> None:
    async with asyncio.timeout(30):
        await World.eventually(hub.hub, condition)
