"""Home's alarms and blockers."""

from heapq import nsmallest

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.text import joined, lines, moment, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci.summary import caveat
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Blocks, Outbox
from onelane.bot.ownership.blockers import standing
from onelane.bot.ownership.blockers.rows import Blockers, Branch, Branches, Episode
from onelane.handlers.slack.blockers import card
from onelane.handlers.slack.home.lists import heading, the_rest
from onelane.handlers.slack.kit import Json, Kit, actions

_ALARMS = 3
_BRANCHES = 5
_BLOCKERS = 5


def alarms(txn: Transaction, kit: Kit, actor: Actor) -> Blocks:
    if actor.role < Role.MEMBER:
        return []
    ours = txn.model[Outbox].alarms_for(None if actor.role is Role.ADMIN else actor.tenant)
    shown = [
        kit.section(say(":rotating_light: `{}` since {}\n{}", a.name, moment(a.raised_at), a.text))
        for a in reversed(ours[-_ALARMS:])
    ]
    rest = the_rest(kit, len(ours) - _ALARMS, "alarms")
    return [heading("Open alarms", len(ours)), *shown, *rest] if ours else []


def theirs(txn: Transaction, actor: Actor) -> list[Episode]:
    """The blockers that this person owns, or has been offered."""
    blockers = txn.model[Blockers]

    def is_theirs(episode: Episode) -> bool:
        tenure = blockers.tenure_of.get(episode.id)
        reporter = tenure.reporter_id if tenure else episode.offered_to
        return reporter is not None and blockers.reporters[reporter].account == actor.account

    return [it for it in blockers.episodes if it.tenant == actor.tenant and is_theirs(it)]


def drawn(txn: Transaction, kit: Kit, episode: Episode) -> Blocks:
    owner = say("Owner: {}", card.owner(txn, episode))
    words = lines(card.headline(txn, episode), shortened(episode.why, 200), owner)
    return [kit.section(words), *actions(card.controls(txn, episode))]


def others(txn: Transaction, kit: Kit, actor: Actor, above: list[Episode]) -> Blocks:
    """Main, and the blockers that are not shown `above`."""
    blockers, shown = txn.model[Blockers], {it.id for it in above}
    ours = [it for it in blockers.episodes if it.tenant == actor.tenant and it.id not in shown]
    quiet = [
        branch
        for branch in txn.model[Branches]
        if branch.tenant == actor.tenant and branch.id not in blockers.episode_on
    ]
    blocks = [heading("Main and other blockers", len(ours))] if ours or quiet else []
    for episode in nsmallest(_BLOCKERS, ours, key=lambda it: it.branch_id is None):
        blocks += drawn(txn, kit, episode)
    blocks += the_rest(kit, len(ours) - _BLOCKERS, "blocker status")
    blocks += [_quiet_branch(txn, kit, actor, branch) for branch in quiet[:_BRANCHES]]
    if (hidden := len(quiet) - _BRANCHES) > 0:
        blocks.append(kit.context(say("And {} more. See `/redmain status --repo NAME`.", hidden)))
    return blocks


def _quiet_branch(txn: Transaction, kit: Kit, actor: Actor, branch: Branch) -> Json:
    found = standing.on_branch(txn, branch, actor)
    if found.verdict is standing.Verdict.GREEN:
        light = ":large_green_circle:"
    else:
        light = ":red_circle:" if found.rival or found.offer else ":warning:"
    where = say("{}:", branch.repository) if branch.repository else ""
    words = lines(joined([light, where, found.words], " "), caveat(txn, branch.id) or "")
    target = {"repo": branch.repository} if branch.repository else {}
    report = Button("Report red", "redmain report", target, form="sha")
    return kit.section(words, None if found.rival else report)
