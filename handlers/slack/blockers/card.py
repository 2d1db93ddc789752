"""What an episode's card says: live while it is open, and a summary afterwards."""

import re
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB
from onelane.bot.core.text import (
    Text,
    count,
    duration,
    joined,
    lines,
    link,
    moment,
    say,
    shortened,
    who,
)
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci.summary import caveat, pull_link
from onelane.bot.github.state.rows import GitHubState
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Blocks
from onelane.bot.ownership.blockers import buttons, episodes, standing, vacancies
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Phase, Tenure, TenureEnding
from onelane.bot.ownership.claims import board as boards
from onelane.bot.scheduling.fixing import cause_text, causes, reverts
from onelane.bot.stats.episodes import Recap
from onelane.handlers.slack.kit import Json, Kit, actions

HOLDERS = "holders"  # the block that changes with every report

_MARK = re.compile(r"card \d+ [\d.]+ (.+)")
_HOLDERS_NAMED = 8
_STOPS_NAMED = 10
_JOBS_NAMED = 3
_CONFIRM = {
    **dict.fromkeys(("green", "clear", "dismiss"), "This ends the hold, and tells every lane."),
    "release": "The hold stays, and the next waiting lane is offered it.",
    "yield": "The other seat keeps it, and our owner is told to close its PR.",
}


class Card(NamedTuple):
    text: Text
    blocks: Blocks


def live(txn: Transaction, kit: Kit, episode: Episode, *, is_in_house: bool = False) -> Card:
    """Tasks and logs are shown only where no other organisation can read them."""
    title = headline(txn, episode)
    blocks = [
        kit.section(title) | _mark(txn, episode),
        *kit.paragraphs(_cause(txn, episode, is_in_house)),
        *([kit.section(output)] if is_in_house and (output := _output(txn, episode)) else []),
        kit.fields(say("*Owner*\n{}", owner(txn, episode)), *_facts(txn, episode)),
        kit.context(_holders(txn, episode)) | {"block_id": HOLDERS},
        *actions(controls(txn, episode)),
    ]
    return Card(say("{}. Owner: {}", title, owner(txn, episode)), blocks)


def summary(txn: Transaction, kit: Kit, episode: Episode, recap: Recap) -> Card:
    lasted = duration((episode.closed_at or txn.now) - episode.opened_at)
    if episode.ending is TenureEnding.DISMISSED:
        title = say(":white_circle: *Dismissed:* `{}`", episode.title)
    elif episode.branch_id:
        title = say(":large_green_circle: *Main is green:* `{}`", episode.title)
    else:
        title = say(":large_green_circle: *Cleared:* `{}`", episode.title)
    to_owner = recap.time_to_owner(episode)
    group, target = buttons.target_of(txn.model, episode)
    timeline = Button("Timeline", f"{group} timeline", target | {"episode": episode.id}, reads=True)
    span = say("{} to {}", moment(episode.opened_at), moment(episode.closed_at or txn.now))
    blocks = [
        kit.section(lines(title, shortened(episode.why, 500)), timeline) | _mark(txn, episode),
        kit.fields(
            say("*Time to an owner*\n{}", to_owner),
            say("*Time {}*\n{}", "red" if episode.branch_id else "blocked", lasted),
            say("*The fix*\n{}", _fix(txn, episode, recap) or "none recorded"),
            say("*Owner*\n{}", who(recap.last_owner or "nobody")),
            *([say("*Failed*\n{}", joined(recap.failed[:_JOBS_NAMED]))] if recap.failed else []),
            say("*Reports turned away*\n{}", f"{recap.turned_away:,}"),
        ),
        kit.context(say("Seat {} · {}", txn.policy.seat, span)),
    ]
    return Card(say("{} after {}", title, lasted), blocks)


def all_clear(txn: Transaction, episode: Episode, recap: Recap) -> Text:
    """For the foot of the channel, since nobody notices an edit."""
    ending = episode.ending or TenureEnding.CLEARED
    why = (
        say("it was a flake")
        if recap.is_flake
        else say("owner: {}", who(recap.last_owner or "nobody"))
    )
    return episodes.closing_words(txn, episode, ending, why)


def headline(txn: Transaction, episode: Episode) -> Text:
    if (branch := episodes.branch_of(txn, episode)) is None:
        return say(":large_orange_circle: *Blocked:* `{}`", episode.title)
    where = say(" in {}", branch.repository) if branch.repository else ""
    if episode.item is None:
        doubt = "with no failing commit given"
        if awaits_github(txn, episode):
            doubt = "and being checked with GitHub"
        return say(":red_circle: *Main is reported red*{}, {}", where, doubt)
    return say("{}{}", _red(episode.title), where)


def seat_showing(message: Json, item: str) -> str | None:
    """The seat whose live card for this red the message is, if it is one."""
    if not (message.get("bot_id") and message.get("blocks")):
        return None
    top = message["blocks"][0]
    mark = _MARK.fullmatch(top.get("block_id", ""))
    if mark and top["type"] == "section" and _red(item) in top.get("text", {}).get("text", ""):
        return mark[1].lower()
    return None


def owner(txn: Transaction, episode: Episode) -> Text:
    board, rivals = episodes.board_of(txn, episode), episodes.rivals_of(txn, episode)
    rival = None
    if board and rivals:
        lead = "" if boards.annex_of(rivals[0]).lane else "seat "
        rival = say("{}{}", lead, boards.describe(board, rivals[0]))
    if tenure := txn.model[Blockers].tenure_of.get(episode.id):
        return joined([who(tenure.lane), _progress(tenure, rival)])
    if rival is not None:
        return rival
    if episode.offered_to is not None and episode.offered_until is not None:
        offeree = who(txn.model[Blockers].reporters[episode.offered_to].lane)
        return say("nobody; offered to {} until {}", offeree, moment(episode.offered_until))
    if board and (offer := episodes.offer_elsewhere(txn, episode)):
        return say("nobody; offered to {}", boards.describe(board, offer))
    if vacancies.is_unconfirmed(episode):
        return say("nobody; its last owner released it, and main may be green")
    if standing.in_episode(txn, episode, None).verdict is standing.Verdict.UNKNOWN:
        return say("unknown: the other seats could not be checked")
    return say("nobody yet")


def controls(txn: Transaction, episode: Episode) -> list[Button]:
    return [
        buttons.on_episode(txn.model, episode, replace(it, confirm=_CONFIRM.get(it.verb)))
        for it in _choices(txn, episode)
    ] + reverts.controls(txn, episode)


def _choices(txn: Transaction, episode: Episode) -> list[Button]:
    branch, tenure = episodes.branch_of(txn, episode), txn.model[Blockers].tenure_of.get(episode.id)
    over = [Button("It has cleared", "clear")]
    if branch is not None:
        over = [] if branch.repository else [Button("Main is green", "green")]
    if tenure is None:
        is_spoken_for = episodes.rivals_of(txn, episode) or episodes.offer_elsewhere(txn, episode)
        if is_spoken_for or awaits_github(txn, episode):
            return []
        take = Button("I'll take it", "report", style="primary")
        if episodes.lacks_a_sha(txn, episode):
            return [replace(take, form="sha"), Button("Dismiss", "dismiss")]
        return [take, Button("Assign", "assign", form="owner"), *over]
    if tenure.contested_at is not None:
        return [Button("Keep ours", "keep"), Button("Yield", "yield")]
    if not tenure.is_won:
        return [Button("Release", "release")]
    is_fixing = branch is not None and tenure.phase is Phase.WORKING
    return [
        *(_next_step(txn, episode, tenure) if is_fixing else ()),
        Button("Still on it", "renew"),
        Button("Hand over", "assign", form="owner"),
        Button("Release", "release"),
        *([Button("Fixed", "fixed")] if is_fixing else over),
    ]


def _next_step(txn: Transaction, episode: Episode, tenure: Tenure) -> list[Button]:
    """Nothing can merge until its owner has named the fix."""
    fixers = txn.model[Blockers].fixers
    if episode.id in fixers.deliveries:
        return []
    if tenure.pr is not None:
        return [Button("Change the PR", "pr", form="pr")]
    name = Button("Name the PR", "pr", form="pr")
    if fixers.has_a_lander(episode.tenant):
        return [Button("Land a branch", "land", form="land", style="primary"), name]
    return [replace(name, style="primary")]


def awaits_github(txn: Transaction, episode: Episode) -> bool:
    is_in_doubt = episode.item is None or vacancies.is_unconfirmed(episode)
    return is_in_doubt and txn.model[Blockers].ci.will_decide(episode.branch_id)


def _red(item: str) -> Text:
    return say(":red_circle: *Main is red:* `{}`", item)


def _progress(tenure: Tenure, rival: Text | None) -> Text:
    if not tenure.is_won:
        return say("not confirmed: {}", tenure.trouble or "checking with the other seats")
    if rival is not None:
        keeping = "; keeping ours" if tenure.kept else ""
        return say("*paused*, since {} claims it too{}", rival, keeping)
    if tenure.phase is Phase.VERIFYING:
        return say("fixed and being verified")
    if tenure.asked_at is not None:
        return say("yet to say if they are still on it")
    return say("since {}", moment(tenure.started_at))


def _cause(txn: Transaction, episode: Episode, is_in_house: bool) -> Text:
    if episode.branch_id is None:
        return say("{}", shortened(episode.why, 500))
    reported = say("First failing commit: `{}`", episode.sha[:12]) if episode.sha else ""
    cause = causes.of(txn, episode)
    describe = cause_text.outline if is_in_house else cause_text.for_outsiders
    known = describe(cause) if cause else ""
    more = say("This seat's members can see more with `/redmain status`.")
    revert = reverts.under_way(txn, episode)
    doing = say("Reverting {}.", revert.suspect.sha[:9]) if revert else ""
    return lines(
        known or reported,
        more if cause and not is_in_house else "",
        doing,
        caveat(txn, episode.branch_id) or "",
    )


def _output(txn: Transaction, episode: Episode) -> Text | None:
    cause = causes.of(txn, episode)
    return cause_text.gist(cause) if cause else None


def _facts(txn: Transaction, episode: Episode) -> list[Text]:
    stops = joined(shortened(stop, 60) for stop in episode.stops[:_STOPS_NAMED])
    facts = {
        "Fix": _work(txn, episode) or ("no PR yet" if episode.branch_id else ""),
        "Since": moment(episode.opened_at),
        "Stops": _and_more(stops, len(episode.stops) - _STOPS_NAMED),
        "Until": moment(episode.until) if episode.until else "",
    }
    return [say("*{}*\n{}", name, fact) for name, fact in facts.items() if fact]


def _fix(txn: Transaction, episode: Episode, recap: Recap) -> Text:
    """What made main green, which need not be its owner's work."""
    if recap.is_flake:
        return say("none needed: it was a flake")
    if episode.fixed_by is None:
        return _work(txn, episode)
    return joined([episodes.fix_line(episode.fixed_by), _pull(txn, episode, episode.pr)])


def _work(txn: Transaction, episode: Episode) -> Text:
    rivals = [] if episode.closed_at else episodes.rivals_of(txn, episode)
    is_theirs = rivals and episode.id not in txn.model[Blockers].tenure_of
    pr = _pull(txn, episode, boards.annex_of(rivals[0]).pr if is_theirs else episode.pr)
    return joined([pr, link(episode.ref, shortened(episode.ref, 60)) if episode.ref else ""])


def _pull(txn: Transaction, episode: Episode, number: int | None) -> Text:
    if number is None:
        return Text()
    branch = txn.model[GitHubState].of(episode.branch_id)
    return say("PR {}", pull_link(branch, number) if branch else f"#{number}")


def _holders(txn: Transaction, episode: Episode) -> Text:
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    lanes = txn.model[Blockers].reporters_of[episode.id]
    holding = len(lanes) - (tenure is not None) - (reverts.idle_lane(txn, episode) is not None)
    if not holding:
        return say("Seat {} · no other lane is holding", txn.policy.seat)
    # Each edit would mention a bot again, and wake it.
    nameable = (
        who(reporter.lane)
        for reporter in lanes
        if (tenure is None or reporter.id != tenure.reporter_id)
        and (reporter.is_person or reporter.account not in (reporter.lane, THE_HUB))
    )
    named = list(islice(nameable, _HOLDERS_NAMED))
    names = _and_more(joined(named), holding - len(named)) if named else ""
    total = say("Seat {} · {} holding", txn.policy.seat, count(holding, "lane"))
    return joined([total, names], ": ")


def _and_more(named: Text, more: int) -> Text:
    return say("{} and {} more", named, f"{more:,}") if more > 0 else named


def _mark(txn: Transaction, episode: Episode) -> dict[str, str]:
    """Unique in the channel, so that the postman can recognise a card that it has posted."""
    return {"block_id": f"card {episode.id} {episode.opened_at:.6f} {txn.policy.seat[:100]}"}
