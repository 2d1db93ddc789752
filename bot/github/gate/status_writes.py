"""Which head the gatekeeper should see to next, and the record of what it found or wrote."""

from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github import health
from onelane.bot.github.gate import statuses
from onelane.bot.github.gate.statuses import Situation
from onelane.bot.github.state.history import short
from onelane.bot.github.state.rows import (
    GitHubState,
    Head,
    HeadPlace,
    Rerun,
    Stance,
    Status,
    WatchedBranch,
    want_read,
)
from onelane.bot.messaging import notices
from onelane.bot.ownership.blockers import timeline
from onelane.bot.ownership.blockers.rows import Blockers, Happening
from onelane.bot.ownership.claims.rows import Bridge
from onelane.common.github.client import GitHubFailed

# Statuses are read back in turn, in case another hub or a person has changed one.
AUDIT_SECONDS_WHEN_HELD = 3.0
_AUDIT_SECONDS_WHEN_CLEAR = 60.0

_Want = tuple[Head, Status]


class StatusWrite(NamedTuple):
    """Give this head this status, unless what GitHub shows should be left alone."""

    head: Head
    status: Status
    situation: Situation
    branch: WatchedBranch
    link: str  # where a reader of the status can learn more


def most_urgent(
    txn: Transaction, branch_id: int, writes_to_spare: int, poll_seconds: float
) -> Rerun | StatusWrite | None:
    github = txn.model[GitHubState]
    rerun = min(github.reruns_on[branch_id], key=lambda it: it.is_automatic, default=None)
    if rerun and not rerun.is_automatic:
        return rerun
    branch, heads = github.branch_on[branch_id], github.heads_on[branch_id]
    now = statuses.situation(txn, branch)
    if writes_to_spare <= len(github.heads.rows):
        now = replace(now, is_frugal=True)
    if not heads or not now.is_known:
        health.writes_recovered(txn, branch)
        return rerun
    wants = [(h, statuses.wanted(now, h)) for h in heads if not statuses.awaits_a_read(branch, h)]
    want = _riskiest(now, wants)
    if rerun and want is None:  # the hold comes before the hub's own guess at a flake
        return rerun
    want = want or _due_an_audit(txn, now, wants, poll_seconds)
    if want is None:
        return None
    head, status = want
    board = txn.model[Bridge].boards.rows.get(branch_id)
    link = f"{board.workspace_url}archives/{board.channel}" if board else f"{branch.url}/commits"
    return StatusWrite(head, status, now, branch, link)


def begin_write(txn: Transaction, write: StatusWrite) -> bool:
    """Whether it is still wanted: no pass may outlive its tenure by waiting in line."""
    head = txn.model[GitHubState].heads.rows.get(write.head.id)
    now = replace(statuses.situation(txn, _branch(txn, write)), is_frugal=write.situation.is_frugal)
    if head is None or statuses.wanted(now, head) != write.status:
        return False
    # If the hub dies now, the write may have landed, so the head must be looked at again.
    txn.ensure(head, settled=None)
    return True


def doubt(txn: Transaction, write: StatusWrite, shown: Status | None) -> None:
    """Another hub sees the other colour, so read the branch again before answering it."""
    if head := txn.model[GitHubState].heads.rows.get(write.head.id):
        txn.update(head, shown=shown, contradicted_at=txn.now)
        want_read(txn, _branch(txn, write))


def settle(txn: Transaction, write: StatusWrite, shown: Status | None, *, wrote: bool) -> None:
    now, branch = write.situation, _branch(txn, write)
    was_settled = statuses.is_settled(now, write.head, write.status)
    if wrote or was_settled:  # a settled head's turn comes only when no write is waiting
        health.writes_recovered(txn, branch)
    numbers = tuple(pull.number for pull in write.head.pulls)
    if now.is_red and wrote and write.status.state == "failure":
        txn.ensure(branch, dequeued=tuple(sorted({*branch.dequeued, *numbers})))
    if now.is_red and shown is not None and shown.stance is Stance.FIX:
        txn.ensure(branch, passed=numbers)
    if (head := txn.model[GitHubState].heads.rows.get(write.head.id)) is None:
        return
    if head.place is write.head.place is HeadPlace.RETARGETED:
        txn.delete(head)
        return
    is_contradicted = shown != head.shown and statuses.is_contradicted(now, write.status, shown)
    txn.update(
        head,
        settled=write.status,
        shown=shown,
        checked_at=txn.now,
        contradicted_at=txn.now if is_contradicted else None,
        deferred_to=statuses.has_the_say(now, shown),
        repairs=head.repairs + wrote if was_settled else 0,
    )


def give_up(
    txn: Transaction, write: StatusWrite, shown: Status | None, failure: GitHubFailed
) -> None:
    """One commit that takes no more statuses must not keep the rest waiting."""
    settle(txn, write, shown, wrote=False)
    if head := txn.model[GitHubState].heads.rows.get(write.head.id):
        txn.update(head, repairs=statuses.MOST_REPAIRS)
    news = say(
        "The gate cannot mark {} of {} as {}: {}. Pushing to its pull request mends that.",
        short(write.head.sha),
        write.branch.repository,
        write.status.state,
        failure,
    )
    notices.tell_admins(txn, news)


def finish_rerun(txn: Transaction, rerun: Rerun, refusal: GitHubFailed | None) -> None:
    txn.delete(rerun)
    if refusal is None:
        return
    news = say("GitHub did not re-run {}: {}.", rerun.name, refusal)
    notices.answer(txn, rerun.address, news)
    if episode := txn.model[Blockers].episode_on.get(rerun.branch_id):
        timeline.add(txn, episode.id, Happening.RERUN, None, news)


def _branch(txn: Transaction, write: StatusWrite) -> WatchedBranch:
    return txn.model[GitHubState].branch_on[write.branch.branch_id]


def _riskiest(now: Situation, wants: list[_Want]) -> _Want | None:
    """Among equals, the newest head."""
    unsettled = [want for want in wants if statuses.needs_a_look(now, *want)]
    return min(unsettled, key=lambda want: (statuses.risk(now, *want), -want[0].id), default=None)


def _due_an_audit(
    txn: Transaction, now: Situation, wants: list[_Want], poll_seconds: float
) -> _Want | None:
    """The fix once in each poll, and between those the head that has waited longest."""
    for head, status in wants:
        if status.stance is Stance.FIX and txn.now >= head.checked_at + poll_seconds:
            return head, status
    is_held = now.is_red or now.frozen_by is not None
    pause = AUDIT_SECONDS_WHEN_HELD if is_held else _AUDIT_SECONDS_WHEN_CLEAR
    if any(txn.now < head.checked_at + pause for head, _ in wants):
        return None
    return min(wants, key=lambda want: want[0].checked_at, default=None)
