"""What to write to GitHub next.

GitHub takes only a few hundred writes an hour, so an issue is claimed as its turn nears, and not
when it is labelled. That also shares a backlog between seats by how fast each of them works.
"""

from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.issues import following, markers, progress
from onelane.bot.github.issues.rows import FollowedIssue, FollowedIssues, IssueWatch
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.tasks import chains, pushes
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import HoldKind, State, Task

CLAIMED_AHEAD = 10  # issues that are ours and wait only for a worker

_INVITES_AN_HOUR = 30  # so that a flood of strangers' issues leaves room for work
_PAUSE = 60.0  # between reports of progress, and before a comment that has not shown is sent again
_PAUSE_AFTER_REFUSAL = 600.0


class Errand(IntEnum):
    """The most pressing comes first."""

    RETRACT = auto()
    ANNOUNCE = auto()  # an ending, or something that needs a person
    CLOSE = auto()
    REOPEN = auto()
    CLAIM = auto()
    INVITE = auto()  # a claim, so as to ask for approval
    REPORT = auto()

    @property
    def is_new_comment(self) -> bool:
        return self in (Errand.CLAIM, Errand.INVITE)

    @property
    def writes_left_alone(self) -> int:
        """Of the hour's, for more pressing errands."""
        return {Errand.CLAIM: 40, Errand.INVITE: 100, Errand.REPORT: 125}.get(self, 0)


class IssueWrite(NamedTuple):
    errand: Errand
    number: int
    comment: int = 0
    body: str = ""


async def plan(txn: Transaction, watch: IssueWatch, secrets: Collection[str]) -> list[IssueWrite]:
    writes, ahead, invited = list[IssueWrite](), 0, 0
    unclaimed: dict[Errand, list[tuple[FollowedIssue, list[Task]]]] = {
        Errand.CLAIM: [],
        Errand.INVITE: [],
    }
    async for some in in_slices(list(txn.model[FollowedIssues].unsettled[watch.id])):
        for issue in some:
            stages = await following.stages_of(txn, issue)
            if stages and pushes.unconfirmed(chains.current(stages)):
                await following.follow(txn, issue)  # a push's time runs out with no event
                issue, stages = txn.latest(issue), [*map(txn.latest, stages)]
            own = list(_for_comments(txn, watch, issue, stages, secrets))
            if not (own or issue.is_stale or any(it.resident for it in stages)):
                txn.update(issue, is_settled=True)
                continue
            if is_next := _waits_only_for_a_worker(txn, issue, stages):
                ahead += issue.claim is not None or _may_be_claimed(txn, issue)
            invited += issue.is_asked and txn.now < issue.written_at + 3600
            if issue.is_stale or _is_refused(txn, issue):
                continue
            writes += (it for it in own if it.errand < Errand.REPORT or not _is_fresh(txn, issue))
            if not (issue.claim or issue.rival or _is_fresh(txn, issue)):
                if is_next:
                    unclaimed[Errand.CLAIM].append((issue, stages))
                elif issue.is_asked and issue.seen.is_wanted and stages and stages[-1].resident:
                    unclaimed[Errand.INVITE].append((issue, stages))
    rooms = {Errand.CLAIM: CLAIMED_AHEAD - ahead, Errand.INVITE: _INVITES_AN_HOUR - invited}
    for errand, room in rooms.items():
        in_order = sorted(unclaimed[errand], key=lambda it: (-it[1][0].priority, it[0].number))
        for issue, stages in in_order[: max(room, 0)]:
            body = progress.comment(txn, watch, issue, stages, secrets)
            writes.append(IssueWrite(errand, issue.number, body=body))
    return sorted(writes)


def to_read_again(txn: Transaction, watch: IssueWatch) -> set[int]:
    """Those that have been written to, and those whose claims are yet to be confirmed."""
    issues = txn.model[FollowedIssues].unsettled[watch.id]
    return {
        it.number
        for it in issues
        if it.is_stale or (it.seen.is_wanted and it.claim and not it.is_won)
    }


def begin(txn: Transaction, watch: IssueWatch, number: int) -> None:
    """It is committed first, so that after a lost answer or a crash the issue is read again."""
    issue = txn.model[FollowedIssues].numbered[watch.id, number]
    txn.update(issue, is_stale=True, is_settled=False, written_at=txn.now)


async def end(txn: Transaction, watch: IssueWatch, number: int, refusal: str | None) -> None:
    issue = txn.model[FollowedIssues].numbered[watch.id, number]
    if refusal != issue.refusal:
        await following.follow(txn, txn.update(issue, refusal=refusal))
    subject = f"{watch.repository} writes"
    if refusal:
        text = say("GitHub refuses a write to {}: {}. It is retried.", issue.seen.url, refusal)
        alarms.sound(txn, AlarmName.ISSUES_FAILING, subject, text, watch.tenant)
    else:
        alarms.clear(
            txn, AlarmName.ISSUES_FAILING, subject, say("GitHub takes writes to issues again.")
        )


def _for_comments(
    txn: Transaction,
    watch: IssueWatch,
    issue: FollowedIssue,
    stages: Sequence[Task],
    secrets: Collection[str],
) -> Iterator[IssueWrite]:
    for comment in issue.surplus:
        yield IssueWrite(Errand.RETRACT, issue.number, comment)
    if not stages or issue.rival:
        return
    has_landed, seen = following.has_landed(stages), issue.seen
    if issue.claim:
        body = progress.comment(txn, watch, issue, stages, secrets)
        if markers.digest_of(body) != issue.claim.digest:
            stage = chains.current(stages)
            # A stranger can edit as often as they like, and each edit changes the comment.
            needs_a_person = decisions.kind_of(stage) is not None and not issue.is_asked
            is_news = has_landed or not stage.resident or needs_a_person
            errand = Errand.ANNOUNCE if is_news else Errand.REPORT
            yield IssueWrite(errand, issue.number, issue.claim.comment, body)
    if has_landed and seen.is_wanted and issue.applied == seen.wording.digest:
        yield IssueWrite(Errand.CLOSE, issue.number)
    elif following.must_reopen(issue, stages):
        yield IssueWrite(Errand.REOPEN, issue.number)


def _waits_only_for_a_worker(
    txn: Transaction, issue: FollowedIssue, stages: Sequence[Task]
) -> bool:
    """Or for its claim. A later stage of ours is left out: a slow review must not idle authors."""
    seen = issue.seen
    if not stages or not seen.is_wanted or seen.blockers or seen.pause or issue.rival:
        return False
    stage, backlog = chains.current(stages), txn.model[Backlog]
    if issue.claim and (stage is not stages[0] or stage.id in backlog.lease_of):
        return False
    is_free = stage.state is State.OPEN and stage.hold in (None, HoldKind.ISSUE)
    return is_free and not (stage.unresolved or backlog.graph.waits_of(stage.id))


def _may_be_claimed(txn: Transaction, issue: FollowedIssue) -> bool:
    return _is_fresh(txn, issue) and not issue.refusal


def _is_fresh(txn: Transaction, issue: FollowedIssue) -> bool:
    return txn.now < issue.written_at + _PAUSE


def _is_refused(txn: Transaction, issue: FollowedIssue) -> bool:
    return issue.refusal is not None and txn.now < issue.written_at + _PAUSE_AFTER_REFUSAL
