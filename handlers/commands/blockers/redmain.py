"""Verbs that only red main has."""

import asyncio

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid, Refusal
from onelane.bot.core.operations import InTurns, Runner, overtaking
from onelane.bot.core.text import joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import named_fixes, summary
from onelane.bot.github.ci import reports as github_reports
from onelane.bot.ownership import registry, reports
from onelane.bot.ownership.blockers import episodes, ownership, standing, timeline
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Branch,
    Branches,
    Episode,
    Happening,
    Tenure,
    TenureEnding,
)
from onelane.bot.ownership.blockers.standing import Standing, Verdict
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.election import duplicates, sightings
from onelane.bot.scheduling.fixing import cause_text, causes
from onelane.bot.scheduling.fixing.rows import Fixing
from onelane.bot.scheduling.state import Allocator
from onelane.handlers.commands.blockers import owning
from onelane.handlers.commands.blockers.target import (
    Ruling,
    confirmed,
    open_episode,
    ruling,
    standing_now,
    with_any_stop,
)
from onelane.handlers.commands.tasks import holders

_LOOKS_FOR_A_PR, _SECONDS_BETWEEN_LOOKS = 20, 0.1  # the guard waits 3 s for an answer


async def status(
    txn: Transaction, actor: Actor, fence: int | None = None, repo: str | None = None
) -> Ruling:
    branch, actor = registry.choose(txn, actor, repo), _for_the_owner(txn, actor)
    if fence is None and branch.id not in txn.model[Blockers].episode_on:
        return _with_causes(txn, actor, branch, standing.on_branch(txn, branch, actor))
    episode = open_episode(txn, actor, None, repo, fence)
    ownership.check_fence(txn, episode, fence)
    found = standing.with_merge_stop(txn, branch.tenant, standing_now(txn, episode, actor))
    return _with_causes(txn, actor, branch, found)


async def report(
    txn: Transaction, actor: Actor, sha: str | None = None, note: str = "", repo: str | None = None
) -> Ruling:
    branch = registry.choose(txn, actor, repo)
    ownership.require_lane(actor)
    refuse_the_dummy(sha)
    episode = github_reports.open_red_main(txn, branch, sha, actor)
    found = reports.report(txn, episode, actor, joined([sha or "no sha", note], ": "))
    found = standing.with_merge_stop(txn, branch.tenant, found)
    # It asked whether it may work, and not whether it may merge.
    return ruling(found, found.words if found.blocker and found.verdict is Verdict.YOURS else None)


async def pr(
    txn: Transaction,
    actor: Actor,
    number: int,
    branch: str | None = None,
    fence: int | None = None,
    repo: str | None = None,
) -> Ruling | InTurns[Ruling]:
    actor = _for_the_owner(txn, actor)
    episode, tenure = working(txn, actor, fence, repo)
    before = tenure.pr if tenure.pr_named_at is None else episode.pr
    ownership.set_pr(txn, tenure, number, branch)
    if named_fixes.is_borne_out(txn, episode, txn.latest(tenure), before):
        return _as_registered(txn, actor, tenure.id, number, repo)

    async def once_github_has_said(writer: Runner) -> Ruling:
        with overtaking():
            for _ in range(_LOOKS_FOR_A_PR):
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                if await writer.decide(named_fixes.in_doubt, episode.branch_id or 0) != number:
                    break
            return await writer.decide(_as_registered, actor, tenure.id, number, repo)

    return InTurns(once_github_has_said)


async def fixed(
    txn: Transaction, actor: Actor, fence: int | None = None, repo: str | None = None
) -> Ruling:
    episode, tenure = working(txn, actor, fence, repo)
    ownership.mark_fixed(txn, tenure, say("says its owner"))
    return ruling(standing_now(txn, episode, actor))


async def green(
    txn: Transaction, actor: Actor, fence: int | None = None, repo: str | None = None
) -> Ruling:
    episode = open_episode(txn, actor, None, repo, fence)
    branch = episodes.branch_of(txn, episode)
    if branch is not None and branch.repository is not None and actor.role < Role.ADMIN:
        raise Forbidden(
            "GitHub says when {} is green. Only an admin may overrule it.", branch.repository
        )
    return owning.close(txn, episode, actor, fence, TenureEnding.CLEARED)


async def keep(
    txn: Transaction, actor: Actor, fence: int | None = None, repo: str | None = None
) -> Ruling:
    episode, tenure = _duplicated(txn, actor, fence, repo)
    if tenure.pr is None:
        raise Refusal("With no PR, this seat yields. Register one with `/redmain pr NUMBER`.")
    txn.update(tenure, kept=True)
    timeline.note(txn, tenure, Happening.KEPT, say("chosen by {}", actor.account))
    done = say("Keeping PR #{}. It stays paused until the other seat releases.", tenure.pr)
    return ruling(standing_now(txn, episode, actor), done)


async def give_way(
    txn: Transaction, actor: Actor, fence: int | None = None, repo: str | None = None
) -> Ruling:
    episode, tenure = _duplicated(txn, actor, fence, repo)
    duplicates.give_way(txn, tenure, say("{} chose", actor.account))
    found = standing_now(txn, episode, actor)
    return ruling(found, say("Yielded. {}", found.words))


async def void(
    txn: Transaction, actor: Actor, ts: str, force: bool = False, repo: str | None = None
) -> Ruling:
    board = registry.choose_board(txn, actor, repo)
    claim = sightings.void(txn, board, ts, force=force).claim
    if episode := txn.model[Blockers].episode_on.get(board.id):
        detail = say("seat {}'s claim, by {}", claim.seat, actor.account)
        timeline.add(txn, episode.id, Happening.VOIDED, None, detail, board.permalink(ts))
    done = say("Voided seat {}'s claim. Any edit to it brings it back.", claim.seat)
    return ruling(standing.on_branch(txn, txn.model[Branches][board.id], actor), done)


def refuse_the_dummy(sha: str | None) -> None:
    if sha is not None and wire.item_for(sha) == wire.DUMMY_ITEM:
        raise Invalid("{} is the protocol's dummy sha, which owns nothing. Give a real one.", sha)


def _as_registered(
    txn: Transaction, actor: Actor, fence: int, number: int, repo: str | None
) -> Ruling:
    episode = open_episode(txn, actor, None, repo, fence)
    tenure = ownership.require(txn, episode, actor, fence)
    if tenure.pr != number:
        why = episode.setback or "Another has been named since."
        raise Invalid("PR #{} was not registered. {}", number, why)
    done = say("PR #{} is the fix for `{}`.", number, episode.title)
    if tenure.pr_named_at is not None:
        done = say(
            "GitHub has not shown me an open PR #{} to this branch, so I am looking again. "
            "If it is there, it is the fix for `{}`; if not, name the right one.",
            *(number, episode.title),
        )
    return confirmed(txn, episode, actor, with_any_stop(txn, episode, done))


def _for_the_owner(txn: Transaction, actor: Actor) -> Actor:
    """A worker whose own command integrates the fix must get past the guard, as its owner would."""
    state = txn.model[Allocator]
    for under_way in txn.model[Fixing].deliveries:
        lease = state.lease_of.get(under_way.integrate)
        if lease is None or actor.lease not in (None, lease.id):
            continue
        holder = state.agents[lease.agent]
        if holders.is_holder(actor, holder) and not holder.profile.lands:
            owner = txn.model[Blockers].reporters[under_way.reporter]
            speaker = replace(actor, account=owner.account, lane=owner.lane, lease=None)
            return replace(speaker, is_person=owner.is_person, address=owner.address)
    return actor


def _with_causes(txn: Transaction, actor: Actor, branch: Branch, found: Standing) -> Ruling:
    caveat = summary.caveat(txn, branch.id)
    message = lines(found.words, caveat or "")
    if cause := found.episode and causes.of(txn, found.episode):
        if actor.role is Role.READER or actor.is_overheard:
            message = lines(message, cause_text.for_outsiders(cause))
        elif found.verdict is Verdict.YOURS:
            message = lines(message, cause_text.in_full(cause))
        else:
            message = lines(message, cause_text.in_brief(cause))
    answer = replace(ruling(found), message=message, github=caveat)
    return replace(answer, repository=branch.repository, branch=branch.repository and branch.name)


def working(
    txn: Transaction, actor: Actor, fence: int | None, repo: str | None
) -> tuple[Episode, Tenure]:
    episode = open_episode(txn, actor, None, repo, fence)
    tenure = ownership.require(txn, episode, actor, fence)
    ownership.require_working(tenure)
    return episode, ownership.renew(txn, tenure, actor)


def _duplicated(
    txn: Transaction, actor: Actor, fence: int | None, repo: str | None
) -> tuple[Episode, Tenure]:
    episode = open_episode(txn, actor, None, repo, fence)
    ownership.check_fence(txn, episode, fence)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is None or tenure.contested_at is None:
        raise Refusal(
            "`{}` does not have two owners, so there is nothing to choose.", episode.title
        )
    if actor.role < Role.ADMIN:
        ownership.require(txn, episode, actor, fence)
    return episode, tenure
