"""Verbs that red main and the other blockers share. With no `key`, they mean red main."""

from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import duration, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import reports as github_reports
from onelane.bot.ownership import reports
from onelane.bot.ownership.blockers import episodes, ownership, reporters, standing
from onelane.bot.ownership.blockers.rows import Blockers, Episode, TenureEnding
from onelane.bot.ownership.blockers.standing import Standing, Verdict
from onelane.handlers.commands.blockers.target import (
    Ruling,
    confirmed,
    open_episode,
    ruling,
    standing_now,
)


async def accept(
    txn: Transaction, actor: Actor, key: str | None = None, repo: str | None = None
) -> Ruling:
    episode = open_episode(txn, actor, key, repo)
    actor = ownership.speaking(txn, episode, actor)
    me = reporters.find(txn, episode, actor)
    if me is None or (me.id != episode.offered_to and not ownership.held_by(txn, episode, actor)):
        raise Refusal("It is not on offer to you. {}", standing_now(txn, episode, actor).words)
    return ruling(reports.report(txn, episode, actor, say("accepted")))


async def assign(
    txn: Transaction,
    actor: Actor,
    owner: str,
    force: bool = False,
    fence: int | None = None,
    key: str | None = None,
    repo: str | None = None,
) -> Ruling:
    episode = open_episode(txn, actor, key, repo, fence)
    ownership.assign(txn, episode, actor, owner, fence, force=force)
    found = standing_now(txn, episode, actor)
    if found.verdict is Verdict.YOURS or found.tenure is None:
        return ruling(found)
    if not txn.model[Blockers].reporters[found.tenure.reporter_id].account:
        unheard = say(
            "`{}` now belongs to {}, a lane that has not reported it. It must say {} within {}, or "
            "the next lane is asked.",
            *(episode.title, owner, reporters.command(episode, "accept", owner)),
            duration(txn.policy.timing.ttl),
        )
        return ruling(found, unheard)
    owner = found.tenure.lane
    if found.tenure.is_won:
        return ruling(found, say("`{}` now belongs to {}.", episode.title, who(owner)))
    return ruling(
        found,
        say("{} gets `{}` once I have checked with the other seats.", who(owner), episode.title),
    )


async def renew(
    txn: Transaction,
    actor: Actor,
    ref: str | None = None,
    fence: int | None = None,
    key: str | None = None,
    repo: str | None = None,
) -> Ruling:
    episode = open_episode(txn, actor, key, repo, fence)
    tenure = ownership.renew(txn, ownership.require(txn, episode, actor, fence), actor)
    if ref is not None:
        ownership.set_ref(txn, tenure, ref)
    return confirmed(txn, episode, actor, say("Renewed `{}`.", episode.title))


async def release(
    txn: Transaction,
    actor: Actor,
    refused: bool = False,
    force: bool = False,
    fence: int | None = None,
    key: str | None = None,
    repo: str | None = None,
) -> Ruling:
    episode = open_episode(txn, actor, key, repo, fence)
    ownership.release(txn, episode, actor, fence, refused=refused, force=force)
    done = "Declined" if episode.offered_to else "Released"
    found = standing_now(txn, episode, actor)
    return ruling(found, say("{}. {}", done, found.words))


async def dismiss(
    txn: Transaction, actor: Actor, fence: int | None = None, repo: str | None = None
) -> Ruling:
    return close(
        txn, open_episode(txn, actor, None, repo, fence), actor, fence, TenureEnding.DISMISSED
    )


def close(
    txn: Transaction, episode: Episode, actor: Actor, fence: int | None, ending: TenureEnding
) -> Ruling:
    ownership.require_may_close(txn, episode, actor, fence)
    github_reports.end_by_hand(txn, episode, actor)
    why = say("says {}", who(actor.name))
    me = reporters.find(txn, episode, ownership.speaking(txn, episode, actor))
    episodes.close(txn, episode, ending, why, by=me)
    words = episodes.closing_words(txn, episode, ending, why)
    branch = episodes.branch_of(txn, episode)
    found = standing.on_branch(txn, branch, actor) if branch else Standing(Verdict.GREEN, words)
    return ruling(replace(found, episode=episode), words)
