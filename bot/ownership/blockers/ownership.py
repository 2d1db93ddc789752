"""What an owner may do with a blocker, and the one guard on every change of owner."""

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid, Refusal, Stale
from onelane.bot.core.text import Text, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import (
    episodes,
    reporters,
    tenures,
    timeline,
    transitions,
    vacancies,
)
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Episode,
    Happening,
    Phase,
    Reporter,
    Tenure,
    TenureEnding,
    Vacancy,
)
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Bridge


def require_lane(actor: Actor) -> None:
    """A Slack sender is a lane. A token is not, since forty agents may share it."""
    if actor.lane is None and actor.address is None:
        raise Invalid("Say which lane this is: give --lane NAME, or set ONELANE_LANE.")
    if actor.name.startswith("@") and actor.name != actor.account:
        raise Invalid(
            "You cannot report as {}. Report it, then `assign` it to them.", who(actor.name)
        )


def speaking(txn: Transaction, episode: Episode, actor: Actor) -> Actor:
    """A person who names no lane speaks for the one of theirs that owns or is offered it."""
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    chosen = txn.model[Blockers].reporters.rows.get(
        tenure.reporter_id if tenure else episode.offered_to or 0
    )
    if actor.is_person and actor.lane is None and chosen and chosen.account == actor.account:
        return replace(actor, lane=chosen.lane)
    return actor


def introduce(txn: Transaction, episode: Episode, actor: Actor) -> None:
    """A lane that was assigned without having reported is heard from, and we learn what it is."""
    if (me := reporters.find(txn, episode, actor)) is None:
        return
    if actor.role is Role.READER:
        if me.account == actor.account and (tenure := held_by(txn, episode, actor)):
            tenures.vacate(txn, tenure, TenureEnding.REFUSED, say("from another organisation"))
    elif not actor.is_person and (not me.account or me.is_person):
        reporters.heard_from(txn, me, actor)


def held_by(txn: Transaction, episode: Episode, actor: Actor) -> Tenure | None:
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    me = reporters.find(txn, episode, speaking(txn, episode, actor))
    return tenure if tenure and me and me.id == tenure.reporter_id else None


def require(txn: Transaction, episode: Episode, actor: Actor, fence: int | None) -> Tenure:
    """The actor's tenure, which must be the one that `fence` names."""
    check_fence(txn, episode, fence)
    if tenure := held_by(txn, episode, actor):
        return tenure
    current = txn.model[Blockers].tenure_of.get(episode.id)
    now = say("it is assigned to {}", who(current.lane)) if current else say("no lane here has it")
    me = reporters.find(txn, episode, actor)
    if me is not None and me.has_owned:
        raise Stale("`{}` is no longer yours: {}. Stop, and hold.", episode.title, now)
    raise Forbidden("Only the owner of `{}` may do that, and {}.", episode.title, now)


def check_fence(txn: Transaction, episode: Episode, fence: int | None) -> None:
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if fence is not None and (tenure is None or tenure.id != fence):
        raise Stale("`{}` is no longer yours (--fence {}). Stop, and hold.", episode.title, fence)


def renew(txn: Transaction, tenure: Tenure, actor: Actor) -> Tenure:
    reporters.heard_from(txn, txn.model[Blockers].reporters[tenure.reporter_id], actor)
    return txn.update(tenure, alive_at=txn.now, asked_at=None)


def require_working(tenure: Tenure) -> None:
    if not tenure.is_won:
        raise Refusal("Not yet: I am still checking with the other seats. Hold until I confirm.")


def set_pr(txn: Transaction, tenure: Tenure, pr: int, branch: str | None) -> None:
    episode = txn.model[Blockers].episodes[tenure.episode_id]
    if (episode.pr, tenure.pr) != (pr, pr) or branch not in (None, episode.fix_branch):
        txn.update(tenure, pr=pr, pr_named_at=None)
        txn.update(episode, pr=pr, fix_branch=branch or episode.fix_branch)
        timeline.note(txn, tenure, Happening.REF, say("the fix is PR #{}", pr), f"#{pr}")


def set_ref(txn: Transaction, tenure: Tenure, ref: str) -> None:
    if (episode := txn.model[Blockers].episodes[tenure.episode_id]).ref != ref:
        txn.update(episode, ref=ref)
        timeline.note(txn, tenure, Happening.REF, say("what the owner is doing"), ref)


def mark_fixed(txn: Transaction, tenure: Tenure, why: Text) -> None:
    """A finished fix is not a vacancy: the claim stays up while CI decides."""
    if txn.latest(tenure).phase is Phase.WORKING:
        transitions.apply(txn, tenure, Move.FIXED)
        timeline.note(txn, tenure, Happening.FIXED, why)


def release(
    txn: Transaction,
    episode: Episode,
    actor: Actor,
    fence: int | None,
    *,
    refused: bool,
    force: bool,
) -> None:
    me = reporters.find(txn, episode, speaking(txn, episode, actor))
    current = txn.model[Blockers].tenure_of.get(episode.id)
    if me is not None and me.id == episode.offered_to and fence is None:
        vacancies.decline(txn, episode, me, say("said no"))
    elif current is not None and force and held_by(txn, episode, actor) is None:
        check_fence(txn, episode, fence)
        _require_admin_force(episode, current, actor, force)
        tenures.vacate(txn, current, TenureEnding.TAKEN, say("by {}", actor.account))
        txn.update(episode, removed=txn.model[Blockers].reporters[current.reporter_id].identity)
        _tell_taken(txn, episode, current, actor)
        _await_a_merged_fix(txn, episode)
    else:
        tenure = require(txn, episode, actor, fence)
        if refused:
            tenures.vacate(txn, tenure, TenureEnding.REFUSED, say("could not start"))
        else:
            tenures.vacate(txn, tenure, TenureEnding.RELEASED, say("gave up"))
        _await_a_merged_fix(txn, episode)


def _await_a_merged_fix(txn: Transaction, episode: Episode) -> None:
    """While CI is still running on one, nobody else is asked."""
    if (ci := txn.model[Blockers].ci.of(episode.branch_id)) and ci.has_merged_fix:
        txn.update(episode, vacancy=Vacancy.CONFIRM)


def assign(
    txn: Transaction, episode: Episode, actor: Actor, lane: str, fence: int | None, *, force: bool
) -> None:
    current = txn.model[Blockers].tenure_of.get(episode.id)
    is_handover = held_by(txn, episode, actor) is not None
    check_fence(txn, episode, fence)
    if force and actor.role < Role.ADMIN and not (current and current.is_won and is_handover):
        raise Forbidden("Only an admin may use --force. {}", _how_to_be_admin(txn))
    if current is None:
        _require_assignable(txn, episode, actor, force)
    elif not is_handover:
        _require_admin_force(episode, current, actor, force or current.lane == lane)
    heir = reporters.named(txn, episode, lane)
    tenure = _seat(txn, episode, current, heir, actor, is_handover)
    if force and not tenure.is_won:
        txn.update(tenure, forced=True)
        txn.update(episode, retry_at=0.0)


def _seat(
    txn: Transaction,
    episode: Episode,
    current: Tenure | None,
    heir: Reporter,
    actor: Actor,
    is_handover: bool,
) -> Tenure:
    if current is not None and current.lane == heir.lane:
        return current
    why = say("by {}", actor.account)
    txn.update(heir, reported_at=txn.now)
    if current is None:
        tenure = tenures.begin(txn, episode, heir, why)
    elif is_handover:
        tenure = tenures.pass_on(txn, current, heir, TenureEnding.HANDED_OVER, why)
    else:
        tenure = tenures.pass_on(txn, current, heir, TenureEnding.TAKEN, why)
        _tell_taken(txn, episode, current, actor)
    if tenure.is_won and (heir.lane, heir.account) != (actor.name, actor.account):
        paused = episodes.rivals_of(txn, episode)
        news = say("`{}` passes to you, paused beside another seat's claim.", episode.title)
        reporters.tell(txn, heir, news if paused else tenures.briefing(txn, episode, tenure))
    return tenure


def _require_assignable(txn: Transaction, episode: Episode, actor: Actor, force: bool) -> None:
    board = episodes.board_of(txn, episode)
    if actor.role < Role.MEMBER:
        take = reporters.command(episode, "report")
        raise Forbidden("Only members may assign it. To take it yourself, say {}.", take)
    if board is not None and (rivals := episodes.rivals_of(txn, episode)):
        raise Refusal(
            "`{}` is already assigned to {}, and only that seat can change its owner.",
            episode.title,
            boards.describe(board, rivals[0]),
        )
    if board is not None and not force and (offer := episodes.offer_elsewhere(txn, episode)):
        raise Refusal(
            "`{}` is being offered to {}. Wait for their answer, or have an admin add --force.",
            episode.title,
            boards.describe(board, offer),
        )
    if board is not None and episodes.lacks_a_sha(txn, episode):
        raise Refusal("An owner needs the failing sha. Say `/redmain report SHA` first.")


def _require_admin_force(episode: Episode, current: Tenure, actor: Actor, force: bool) -> None:
    assigned = say("`{}` is already assigned to {}.", episode.title, who(current.lane))
    if actor.role < Role.ADMIN:
        raise Forbidden("{} Only they or an admin may change that.", assigned)
    if not force:
        raise Refusal("{} To take it from them, add --force.", assigned)


def _how_to_be_admin(txn: Transaction) -> str:
    if txn.model[Bridge].boards.rows:
        return "Ask one of ONELANE_ADMINS."
    return "Set ONELANE_TOKEN to what `onelane token create NAME --admin` prints."


def _tell_taken(txn: Transaction, episode: Episode, old: Tenure, actor: Actor) -> None:
    news = say(
        "Stop: {} took `{}` from you. {}",
        who(actor.account),
        episode.title,
        reporters.hold(episode),
    )
    reporters.tell_owner(txn, old, news)


def require_may_close(txn: Transaction, episode: Episode, actor: Actor, fence: int | None) -> None:
    """An admin or the owner may end a hold. With no owner, so may a lane that reported it."""
    check_fence(txn, episode, fence)
    board, rivals = episodes.board_of(txn, episode), episodes.rivals_of(txn, episode)
    if board and rivals and episode.branch_id is None:
        owner = boards.describe(board, rivals[0])
        raise Refusal("`{}` is already assigned to {}. Clear it on that seat.", episode.key, owner)
    if actor.role >= Role.ADMIN:
        return
    if episode.stops and actor.role < Role.MEMBER:
        raise Forbidden("`{}` stops work, so only a member can clear it. Ask one.", episode.key)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if episode.stops and tenure and _is_no_member(txn, tenure):
        return
    if tenure is not None:
        require(txn, episode, actor, fence)
        return
    lanes = txn.model[Blockers].reporters_of[episode.id]
    has_reported = not actor.is_run and any(lane.account == actor.account for lane in lanes)
    if rivals or not has_reported:
        raise Forbidden("Only its owner or an admin may end the hold on `{}`.", episode.title)


def _is_no_member(txn: Transaction, tenure: Tenure) -> bool:
    account, policy = txn.model[Blockers].reporters[tenure.reporter_id].account, txn.policy
    if policy.members is None or not account.startswith("@"):
        return False
    return account[1:] not in (*policy.members, *policy.admins)
