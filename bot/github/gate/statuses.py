"""What status each head should have, and whether this hub is the one to write it.

Hubs that share a repository share its status, and each signs what it writes. A hub leaves alone
what the owner's hub wrote, and otherwise overwrites another hub only when its own mind has changed.
Two that disagree therefore go quiet. They poll out of step, so a hub that finds itself contradicted
reads the branch again before it answers.
"""

from collections.abc import Collection
from enum import IntEnum, auto
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.core.text import shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.state.history import position
from onelane.bot.github.state.rows import (
    GitHubState,
    Head,
    HeadPlace,
    Stance,
    Status,
    WatchedBranch,
)
from onelane.bot.ownership.blockers import episodes, vacancies
from onelane.bot.ownership.blockers.rows import Blockers, Branches, Episode, Tenure
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.annex import public_name
from onelane.bot.ownership.claims.rows import Bridge, Sighting
from onelane.common.api import UNNAMED_SEAT

QUEUED = (HeadPlace.QUEUED, HeadPlace.QUEUED_BEHIND)
MOST_REPAIRS = 5

_LONGEST_DESCRIPTION = 140


class Situation(Struct, frozen=True):
    seat: str
    branch: str
    is_known: bool = True
    is_red: bool = False
    owner: str | None = None
    we_own: bool = False
    fix: int | None = None
    rivals: frozenset[str] = frozenset()
    is_anothers_gate: bool = False  # the owner's seat has a hub, which knows its fix
    frozen_by: str | None = None
    is_frugal: bool = False  # green is near, or will need the hour's remaining writes
    pr: int | None = None  # the one that its owner has named


class Risk(IntEnum):
    """The order of writing: first whatever could merge and must not."""

    QUEUED = auto()
    SEEMS_THE_FIX = auto()  # it was once, or another hub may take it for that
    MERGES_ITSELF = auto()
    FIX = auto()
    MERGEABLE = auto()
    KEPT_WAITING = auto()
    UNMARKED = auto()  # a required status that is absent holds, though it does not say why
    WORDING = auto()


def situation(txn: Transaction, branch: WatchedBranch) -> Situation:
    episode = txn.model[Blockers].episode_on.get(branch.branch_id)
    board = txn.model[Bridge].boards.rows.get(branch.branch_id)
    claims = boards.rivals(txn, board) if board else ()
    rivals = frozenset(rival.claim.seat.lower() for rival in claims)
    frozen_by = _persons_hold(txn, txn.model[Branches][branch.branch_id].tenant)
    seat, name = txn.policy.seat.lower(), branch.name or "main"
    if episode is None or episode.sha is None:
        is_known = branch.colour is not None or frozen_by is not None
        return Situation(seat, name, is_known, rivals=rivals, frozen_by=frozen_by)
    red = Situation(seat, name, is_red=True, rivals=rivals, frozen_by=frozen_by)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is not None and (tenure.is_won or not rivals):
        may_merge = tenure.is_won and not rivals
        owner = _our_owner(txn, tenure)
        return replace(
            red, owner=owner, we_own=may_merge, fix=tenure.pr if may_merge else None, pr=tenure.pr
        )
    if not rivals:
        return replace(red, is_frugal=vacancies.is_unconfirmed(episode))
    rival = episodes.rivals_of(txn, episode)[0]
    owner, their_seat, said = _their_owner(rival), rival.claim.seat.lower(), rival.claim.annex
    heads = txn.model[GitHubState].heads_on[branch.branch_id]
    if any(head.shown and head.shown.seat == their_seat for head in heads):
        return replace(red, owner=owner, is_anothers_gate=True, pr=said.pr if said else None)
    registered = said.pr if said and len(claims) == 1 else None
    fix = branch.named_pr or registered or _rivals_fix(txn, branch, episode, their_seat, heads)
    return replace(red, owner=owner, fix=fix, pr=registered)


def wanted(now: Situation, head: Head) -> Status:
    is_fix = head.place is not HeadPlace.QUEUED_BEHIND and any(
        p.number == now.fix for p in head.pulls
    )
    # `pending` does not read as the pull request's own defect. In a queue it would block the fix.
    holding = "failure" if head.place in QUEUED else "pending"
    if head.place is HeadPlace.RETARGETED:
        status = "success", f"does not target {now.branch}", Stance.CLEAR
    elif now.frozen_by is not None:
        status = holding, f"merges are on hold: {now.frozen_by}", Stance.FROZEN
    elif not now.is_red:
        status = "success", f"{now.branch} is green", Stance.CLEAR
    elif is_fix:
        status = "success", f"{now.branch} is red: this is the fix by {now.owner}", Stance.FIX
    elif now.owner is None:
        status = holding, f"{now.branch} is red: waiting for an owner", Stance.HELD
    else:
        owner = f"{now.owner} (PR #{now.pr})" if now.pr else now.owner
        status = holding, f"{now.branch} is red: already assigned to {owner}", Stance.HELD
    state, words, stance = status
    shown = head.shown
    says_as_much = shown and (shown.state, shown.stance, shown.seat) == (state, stance, now.seat)
    if shown and says_as_much and now.is_frugal and stance is Stance.HELD:
        return shown
    return Status(state, _describable(words), stance, now.seat)


def is_settled(now: Situation, head: Head, status: Status) -> bool:
    return head.settled == status and head.deferred_to in (None, *now.rivals)


def needs_a_look(now: Situation, head: Head, status: Status) -> bool:
    """The owner's hub signs every head, which tells other hubs not to guess at the fix."""
    shown = head.shown
    is_anothers = shown is not None and shown.seat not in (None, now.seat)
    if now.we_own and shown and is_anothers and shown.stance is not Stance.FROZEN:
        return head.repairs < MOST_REPAIRS or not is_settled(now, head, status)
    return not is_settled(now, head, status)


def risk(now: Situation, head: Head, status: Status) -> Risk:
    shown = head.shown
    if now.we_own and status.stance is Stance.HELD and any(p.says_red_main for p in head.pulls):
        return Risk.SEEMS_THE_FIX
    if shown is not None and shown.state == status.state:
        return Risk.WORDING
    if head.place in QUEUED:
        return Risk.QUEUED
    if status.state == "success":
        return Risk.FIX if status.stance is Stance.FIX else Risk.KEPT_WAITING
    if shown is not None and shown.stance is Stance.FIX:
        return Risk.SEEMS_THE_FIX
    if any(pull.merges_itself for pull in head.pulls):
        return Risk.MERGES_ITSELF
    return Risk.UNMARKED if shown is None else Risk.MERGEABLE


def has_the_say(now: Situation, shown: Status | None) -> str | None:
    """The owning seat, if its hub wrote this status for the present red."""
    is_for_a_red = shown is not None and shown.stance in (Stance.FIX, Stance.HELD)
    return shown.seat if shown and is_for_a_red and shown.seat in now.rivals else None


def is_contradicted(now: Situation, status: Status, shown: Status | None) -> bool:
    """Whether another hub sees main in the other colour, and so may have read it more lately."""
    if shown is None or shown.seat in (None, now.seat):
        return False
    stances = {status.stance, shown.stance}
    return Stance.CLEAR in stances and not stances.isdisjoint({Stance.HELD, Stance.FIX})


def awaits_a_read(branch: WatchedBranch, head: Head) -> bool:
    return head.contradicted_at is not None and (branch.read_at or 0) <= head.contradicted_at


def should_write(now: Situation, head: Head, status: Status, shown: Status | None) -> bool:
    is_news = not is_settled(now, head, status)
    if shown == status or not (is_news or head.repairs < MOST_REPAIRS):
        return False
    if shown is None:
        return head.place is not HeadPlace.RETARGETED
    if shown.seat in (now.seat, UNNAMED_SEAT):  # the second is ours from before we had Slack
        return True
    if shown.seat is None:  # set by hand: a person's hold stays, and their pass does not
        return shown.state == "success" and status.state != "success"
    if shown.stance is Stance.FROZEN:
        return False
    if status.stance is Stance.FROZEN:
        return True
    if has_the_say(now, shown):
        return False
    return now.we_own or (is_news and shown.state != status.state)


def _rivals_fix(
    txn: Transaction, branch: WatchedBranch, episode: Episode, seat: str, heads: Collection[Head]
) -> int | None:
    """A CLAIM names no pull request, so take the oldest since the red that looks like theirs."""
    if branch.landed is not None:
        return None
    chain = txn.model[GitHubState].chain(branch)
    index = position(chain, episode.sha)
    since = episode.opened_at if index is None else chain[index].landed_at
    logins = {login for name, login in branch.rules.seat_logins if name == seat}
    likely = [
        (pull.opened_at, pull.number)
        for head in heads
        for pull in head.pulls
        if pull.says_red_main or pull.author.lower() in logins
        # The episode's own pull request is that of a lane of ours that gave way.
        if pull.opened_at >= since and pull.number != episode.pr
    ]
    return min(likely)[1] if likely else None


def _persons_hold(txn: Transaction, tenant: str) -> str | None:
    if (blocker := episodes.merge_stop(txn, tenant)) is None:
        return None
    if tenure := txn.model[Blockers].tenure_of.get(blocker.id):
        return f"{blocker.key} is already assigned to {_our_owner(txn, tenure)}"
    if rivals := episodes.rivals_of(txn, blocker):
        return f"{blocker.key} is already assigned to {_their_owner(rivals[0])}"
    return blocker.key


def _our_owner(txn: Transaction, tenure: Tenure) -> str:
    if not tenure.lane.startswith("@"):
        return tenure.lane
    alias = txn.model[Blockers].reporters[tenure.reporter_id].alias
    return f"{public_name(tenure.lane, alias)} on seat {txn.policy.seat.lower()}"


def _their_owner(rival: Sighting) -> str:
    said, seat = boards.annex_of(rival), rival.claim.seat
    return f"{public_name(said.lane, said.alias)} on seat {seat}" if said.lane else seat


@lru_cache(maxsize=64)
def _describable(words: str) -> str:
    """GitHub refuses a long description, and any character outside the basic plane."""
    return shortened("".join(c if c <= "\uffff" else "?" for c in words), _LONGEST_DESCRIPTION)
