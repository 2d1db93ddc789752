"""Recording what a read found: new chains, claims, approvals, answers and links."""

import secrets
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from onelane.bot.core.errors import Invalid, Unavailable
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.issues import following, markers, progress
from onelane.bot.github.issues.following import GITHUB
from onelane.bot.github.issues.readings import IssueReading
from onelane.bot.github.issues.rows import (
    FollowedIssue,
    FollowedIssues,
    IssueClaim,
    IssueSnapshot,
    IssueWatch,
    issue_name,
)
from onelane.bot.github.state.rows import GitHubState
from onelane.bot.ownership.blockers.rows import Branches
from onelane.bot.scheduling.results import verdicts
from onelane.bot.tasks import (
    adding,
    approvals,
    chains,
    cycles,
    editing,
    graph,
    lifecycle,
    live_issues,
    lookup,
    pushes,
)
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.imports import imported_chains, tracked
from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.terms import DEFAULT_PROJECT, Demand, Terms
from onelane.common.redaction import redacted

_LONG_ABSENCE = 1_800.0


def register(txn: Transaction, label: str | None) -> list[IssueWatch]:
    """Make the watches match the settings, at start-up. Return those that are to be polled."""
    state, watches = txn.model[FollowedIssues], list[IssueWatch]()
    for branch in txn.model[GitHubState].branches if label else ():
        name, project = branch.repository, next(iter(branch.projects), "")
        tenant = txn.model[Branches].rows[branch.branch_id].tenant
        watch = state.watch_of.get(name) or txn.insert(
            IssueWatch(txn.next_id(IssueWatch), name, tenant, project, label, secrets.token_hex(8))
        )
        watches.append(txn.ensure(watch, project=project, label=label))
        # Somebody may have given this seat up for gone, and handed its issues on.
        for issue in list(state.wanted[watch.id]):
            if issue.is_won and txn.now > watch.swept_at + _LONG_ABSENCE:
                txn.update(issue, is_won=False)
                state.disturbed.add(issue.stages[-1])
    for watch in state.watches:
        if watch not in watches:
            txn.ensure(watch, label=None)
    return watches


def has_pipeline(txn: Transaction, watch: IssueWatch) -> bool:
    project = txn.model[Backlog].project(watch.tenant, _project_for(txn, watch))
    if not (project and project.stages):
        return False
    return (project.repository or watch.repository).lower() == watch.repository.lower()


def _project_for(txn: Transaction, watch: IssueWatch) -> str:
    ours = (
        it.name
        for it in txn.model[Backlog].projects
        if it.active
        and (it.tenant, (it.repository or "").lower()) == (watch.tenant, watch.repository)
    )
    return watch.project or next(ours, DEFAULT_PROJECT)


async def record(
    txn: Transaction, watch: IssueWatch, began: float, found: Mapping[int, IssueReading | None]
) -> bool:
    """`found` has None for an issue that is gone. Say whether there may be links to make."""
    numbered = txn.model[FollowedIssues].numbered
    before = {number: numbered.get((watch.id, number)) for number in found}
    new = [n for n, it in found.items() if it and not before[n]]
    if new and watch.tenant in txn.model[Backlog].import_of:
        raise Unavailable("An import is under way, and may hold the same issues.")
    names = [issue_name(watch.repository, number) for number in new]
    imported = await lookup.exactly(txn, watch.tenant, names)
    for number, reading in found.items():
        issue = before[number]
        if issue and reading is None:
            gone = replace(
                issue.seen, is_open=False, is_labelled=False, is_closed_by_a_commit=False
            )
            await following.follow(txn, _unclaimed(txn, txn.update(issue, seen=gone, surplus=())))
        elif issue and reading and reading.seen.updated_at >= issue.seen.updated_at:
            await _take_in(
                txn, watch, await _update(txn, watch, issue, reading.seen), reading, began
            )
        elif not issue and reading and reading.seen.is_wanted:
            task = imported.get(issue_name(watch.repository, number))
            issue = await _begin(txn, watch, number, reading.seen, task)
            await _take_in(txn, watch, issue, reading, began)
    return any(_links(it) != _links(numbered.get((watch.id, n))) for n, it in before.items())


def _links(issue: FollowedIssue | None) -> tuple[tuple[int, ...], tuple[str, ...]] | None:
    return (issue.stages, issue.seen.blockers) if issue else None


async def _begin(
    txn: Transaction, watch: IssueWatch, number: int, seen: IssueSnapshot, imported: Task | None
) -> FollowedIssue:
    stages = await lookup.stages_of(txn, imported) if imported else []
    was_imported_closed = imported and imported.state in tracked.FINISHED and not imported.history
    if not imported or (was_imported_closed and seen.reopened_at):
        stages = _add_chain(txn, watch, number, seen, imported)
    else:
        for it in stages:
            tracked.hand_over(txn, it, seen.url, GITHUB)
        _rank(txn, stages, seen.priority or imported.priority)
    wording, ids = seen.wording, tuple(it.id for it in stages)
    is_as_seen = (stages[-1].title, stages[-1].body) == (wording.title, wording.body)
    applied, cleared = wording.digest * is_as_seen, "" if wording.outsiders else wording.digest
    id = txn.next_id(FollowedIssue)
    return txn.insert(FollowedIssue(id, watch.id, number, seen, ids, applied, cleared))


def _add_chain(
    txn: Transaction, watch: IssueWatch, number: int, seen: IssueSnapshot, earlier: Task | None
) -> list[Task]:
    """An earlier chain for the same issue keeps the name by which imports know it."""
    terms = Terms(Demand(watch.tenant), _project_for(txn, watch))
    draft = lifecycle.draft(f"{GITHUB}:{seen.author}", seen.wording.title, terms)
    draft = replace(
        draft, body=seen.wording.body, priority=seen.priority, metadata={live_issues.LIVE: seen.url}
    )
    stages = adding.add(txn, draft, ())
    if earlier:
        return stages
    name = issue_name(watch.repository, number)
    sources = [*imported_chains.stage_names(name, (it.terms for it in stages[:-1])), name]
    return [txn.update(it, source=source) for it, source in zip(stages, sources, strict=True)]


async def _update(
    txn: Transaction, watch: IssueWatch, issue: FollowedIssue, seen: IssueSnapshot
) -> FollowedIssue:
    old, new, stages = issue.seen.wording, seen.wording, await following.stages_of(txn, issue)
    # GitHub names an editor for every change. Until it has, the change is a stranger's.
    is_members = new.history != old.history and not _needs_trust(stages)
    was_cleared = issue.cleared == old.digest and new.outsiders == old.outsiders
    if is_members and (was_cleared or not new.outsiders):
        issue = txn.update(issue, cleared=new.digest)
    if seen.priority != issue.seen.priority:  # or one that was set here stands
        _rank(txn, stages, seen.priority)
    is_back = not issue.seen.is_wanted or seen.reopened_at > issue.seen.reopened_at
    if seen.is_wanted and is_back:
        if not stages or stages[-1].state is State.DONE or following.has_landed(stages):
            name = issue_name(watch.repository, issue.number)
            earlier = (await lookup.exactly(txn, watch.tenant, [name])).get(name)
            ids = tuple(it.id for it in _add_chain(txn, watch, issue.number, seen, earlier))
            cleared = "" if new.outsiders else issue.cleared
            txn.update(issue, stages=ids, applied=new.digest, cleared=cleared, is_asked=False)
        elif issue.is_dropped:
            await lifecycle.retry(txn, [it for it in stages if _was_stopped(it)], GITHUB)
        txn.update(issue, is_dropped=False)
    await _unlink(txn, issue, {*issue.seen.blockers} - {*seen.blockers})
    if not seen.is_wanted:
        seen = replace(seen, wording=replace(new, body=""))  # the row stays in memory for good
    return txn.ensure(issue, seen=seen)


def _rank(txn: Transaction, stages: Sequence[Task], priority: int) -> None:
    for stage in map(txn.latest, stages):
        if stage.state is not State.DONE and not pushes.is_under_way(txn, stage):
            editing.revise(txn, stage, replace(stage, priority=priority), GITHUB, relinked=False)


async def _take_in(
    txn: Transaction, watch: IssueWatch, issue: FollowedIssue, reading: IssueReading, began: float
) -> None:
    issue = _elect(txn, watch, issue, reading.claims, began)
    stages, wording = await following.stages_of(txn, issue), issue.seen.wording.digest
    news = [it for it in reading.comments if it.id > issue.last_comment]
    if stages and not _needs_trust(stages):
        stage, claim = chains.current(stages), issue.claim
        if approver := next((it for it in news if markers.approved_in(it.body) == wording), None):
            txn.update(issue, cleared=wording)
            if issue.is_asked and issue.applied == wording:
                await approvals.admit(txn, stages[-1], f"{GITHUB}:{approver.login}")
        if claim and claim.question and claim.question == progress.question_mark(stage):
            later = (it for it in news if it.created_at >= claim.updated_at)
            if answers := [it for it in later if it.body and markers.approved_in(it.body) is None]:
                text = redacted("\n\n".join(it.body for it in answers))
                verdicts.answer(txn, stage, f"{GITHUB}:{answers[0].login}", text)
    last_comment = max((it.id for it in news), default=issue.last_comment)
    await following.follow(txn, txn.ensure(issue, last_comment=last_comment, is_stale=False))


def _elect(
    txn: Transaction,
    watch: IssueWatch,
    issue: FollowedIssue,
    claims: Sequence[IssueClaim],
    began: float,
) -> FollowedIssue:
    """Each seat comments, and then reads. A rival's earlier comment is given time to show."""
    ours = [it.comment for it in claims if it.signature == watch.signature]
    if not claims or claims[0].comment not in ours:
        issue = _unclaimed(txn, issue)
        return txn.ensure(issue, rival=claims[0].seat if claims else None, surplus=tuple(ours))
    is_same = issue.claim and issue.claim.comment == claims[0].comment
    since = issue.leading_since if is_same and issue.leading_since else txn.now
    is_won = began >= since + txn.policy.timing.settle
    txn.ensure(issue, claim=claims[0], leading_since=since, is_won=is_won)
    return txn.ensure(issue, rival=None, surplus=tuple(ours[1:]))


def _unclaimed(txn: Transaction, issue: FollowedIssue) -> FollowedIssue:
    return txn.ensure(issue, claim=None, leading_since=None, is_won=False, is_stale=False)


async def link(txn: Transaction, watch: IssueWatch, numbers: Sequence[int]) -> None:
    """A hold keeps a blocked issue back. An edge also hands it its blocker's work, and its rank."""
    for issue in (txn.model[FollowedIssues].numbered[watch.id, number] for number in numbers):
        first = txn.model[Backlog].tasks.rows.get(issue.stages[0])
        if first is None or first.id in txn.model[Backlog].lease_of:
            continue
        edges = await lookup.edges_of(txn, [first.id])
        old = {it.prerequisite for it in edges}
        if wanted := set(_chains_of(txn, issue.seen.blockers)) - old:
            try:
                await cycles.refuse(txn, {first.id: old | wanted})
            except Invalid:
                continue  # the hold, which names its blockers, is enough
            for blocker in (await lookup.by_id(txn, Task, wanted)).values():
                graph.link(txn, first, blocker)
            editing.revise(txn, first, first, GITHUB, relinked=True)


async def _unlink(txn: Transaction, issue: FollowedIssue, former: set[str]) -> None:
    """An edge to work that is done stays, so that this task's tree contains that work."""
    if not former:
        return
    tasks = await lookup.by_id(txn, Task, [issue.stages[0]])
    edges = await lookup.edges_of(txn, list(tasks))
    blockers = await lookup.by_id(txn, Task, (it.prerequisite for it in edges))
    dropped = _chains_of(txn, sorted(former))
    kept = [
        it
        for it in blockers.values()
        if it.state is State.DONE or not (it.id in dropped or it.source in former)
    ]
    for first in tasks.values():
        if first.state is not State.DONE and graph.relink(txn, first, edges, kept):
            editing.revise(txn, first, first, GITHUB, relinked=True)


def _chains_of(txn: Transaction, names: Sequence[str]) -> list[int]:
    state, found = txn.model[FollowedIssues], []
    for repository, _, number in (name.partition("#") for name in names):
        watch = state.watch_of.get(repository)
        if watch and (issue := state.numbered.get((watch.id, int(number)))):
            found.append(issue.stages[-1])
    return found


def _was_stopped(stage: Task) -> bool:
    return stage.state in (State.CANCELLED, State.FAILED)


def _needs_trust(stages: Sequence[Task]) -> bool:
    """Write access gives no say in what a trusted machine is told."""
    return any(it.terms.demand.trust for it in stages)
