"""Opening, naming and closing episodes."""

import math
from itertools import chain

from onelane.bot.core.text import Text, duration, joined, link, plain, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.ownership.blockers import reporters, tenures, timeline
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Branch,
    Branches,
    Episode,
    FixCommit,
    Happening,
    Reporter,
    TenureEnding,
    Turn,
)
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.annex import Annex, Tenancy
from onelane.bot.ownership.claims.rows import Board, Bridge, Sighting, Source
from onelane.common.api import RED_MAIN


def open_red_main(
    txn: Transaction, branch: Branch, sha: str | None, opened_by: str | None = None
) -> Episode:
    """The branch's open episode, which a report with any sha joins, or else a new one."""
    episode = txn.model[Blockers].episode_on.get(branch.id)
    if episode is None:
        new = Episode(txn.next_id(Episode), branch.tenant, RED_MAIN, branch.id, txn.now, opened_by)
        episode = txn.insert(new)
        timeline.add(txn, episode.id, Happening.OPENED, None, say("main is red"))
    if sha and (episode.sha is None or sha.startswith(episode.sha)):
        episode = txn.ensure(episode, sha=sha)
    return name(txn, episode)


def open_blocker(
    txn: Transaction,
    tenant: str,
    key: str,
    why: Text,
    *,
    stops: tuple[str, ...] = (),
    until: float | None = None,
    opened_by: str | None = None,
) -> Episode:
    """The key's open episode, which now stops these too, or else a new one."""
    if episode := txn.model[Blockers].episode_for.get((tenant, key)):
        return txn.ensure(episode, stops=tuple(dict.fromkeys(episode.stops + stops)))
    new = Episode(
        txn.next_id(Episode), tenant, key, None, txn.now, opened_by, plain(why), stops, until
    )
    timeline.add(txn, new.id, Happening.OPENED, None, why)
    return txn.insert(new)


def name(txn: Transaction, episode: Episode) -> Episode:
    """The board's name for a red wins over ours, until ours is published."""
    if episode.named or episode.branch_id is None:
        return episode
    if (board := board_of(txn, episode)) and (item := boards.name_for(txn, board, episode.sha)):
        return txn.update(episode, item=item, named=True)
    return txn.ensure(episode, item=episode.sha and wire.item_for(episode.sha))


def close(
    txn: Transaction, episode: Episode, ending: TenureEnding, why: Text, by: Reporter | None = None
) -> None:
    """End the hold, and tell each lane but the one that ended it."""
    if tenure := txn.model[Blockers].tenure_of.get(episode.id):
        tenures.end(txn, tenure, ending, why)
    news = closing_words(txn, episode, ending, why)
    is_claimed = episode.branch_id is not None and _still_held_by(txn, episode) is not None
    awaits_board = episode.branch_id if is_claimed or merge_stop(txn, episode.tenant) else None
    for reporter in list(txn.model[Blockers].reporters_of[episode.id]):
        must_stop = tenure is not None and reporter.id == tenure.reporter_id
        if (must_stop or not is_claimed) and (by is None or reporter.id != by.id):
            reporters.tell(txn, reporter, news)
        turn = Turn.PASSED if awaits_board else Turn.DONE
        txn.update(reporter, turn=turn, expects=None, awaits_board=awaits_board)
    txn.update(episode, closed_at=txn.now, ending=ending, offered_to=None, offered_until=None)
    last_word = Annex(Tenancy(ending), ends_at=math.ceil(txn.now))
    for posting in txn.model[Bridge].postings:
        if posting.episode_id == episode.id:
            txn.update(posting, last_word=last_word)
    timeline.add(txn, episode.id, Happening.CLOSED, None, say("{}: {}", ending, why))
    alarms.clear(txn, ownerless_alarm(episode), episode.id, say("`{}` is over.", episode.title))


def closing_words(txn: Transaction, episode: Episode, ending: TenureEnding, why: Text) -> Text:
    outcome = "is green" if episode.branch_id else "has cleared"
    if ending is TenureEnding.DISMISSED:
        outcome = "was dismissed"
    subject = say("`{}`", episode.title)
    if episode.branch_id and ending is not TenureEnding.DISMISSED:
        subject = say("Main (`{}`)", episode.title)
    lasted = duration((episode.closed_at or txn.now) - episode.opened_at)
    holder = _still_held_by(txn, episode) if episode.branch_id else None
    if episode.branch_id or episode.stops_merges:
        holder = holder or _other_stop(txn, episode)
    if ci := txn.model[Blockers].ci.of(episode.branch_id):
        holder = holder or ci.doubt
    then = say("Hold on for now: {}.", holder) if holder else say("The hold is over.")
    fix = txn.latest(episode).fixed_by
    credit = say(" Fixed by {}.", fix_line(fix)) if fix and fix.author else ""
    return say("{} {} after {} ({}).{} {}", subject, outcome, lasted, why, credit, then)


def fix_line(fix: FixCommit, *, is_in_house: bool = False) -> Text:
    """A commit's title may be a task's, which other organisations must not see."""
    title = shortened(fix.title, 60) if is_in_house else ""
    commit = link(fix.url, fix.sha[: wire.CANONICAL_DIGITS])
    return joined([commit, title, f"({fix.author})" if fix.author else ""], " ")


def merge_stop(txn: Transaction, tenant: str) -> Episode | None:
    return next(iter(txn.model[Blockers].merge_stops[tenant]), None)


def _other_stop(txn: Transaction, episode: Episode) -> Text | None:
    blockers = txn.model[Blockers]
    for other in blockers.merge_stops[episode.tenant]:
        if other.id != episode.id:
            return say("`{}` still stops merges", other.key)
    for red in blockers.episode_on.values():
        is_ours = red.tenant == episode.tenant and episode.branch_id in (None, red.branch_id)
        if is_ours and red.id != episode.id:
            return say("main is red (`{}`)", red.title)
    return None


def _still_held_by(txn: Transaction, episode: Episode) -> str | None:
    if rivals := rivals_of(txn, episode):
        return f"seat {rivals[0].claim.seat} has yet to release its claim"
    board = board_of(txn, episode)
    return boards.why_unknown(txn, board) if board else None


def allow_a_turn(txn: Transaction, episode: Episode) -> None:
    """Start the wait for an owner afresh, since the hub has just begun to look for one itself."""
    txn.update(episode, ownerless_at=txn.now)


def lacks_a_sha(txn: Transaction, episode: Episode) -> bool:
    """Whether it can have no owner yet: a claim needs the commit, and GitHub checks a report."""
    if episode.item is not None or episode.branch_id is None:
        return False
    return board_of(txn, episode) is not None or txn.model[Blockers].ci.will_decide(
        episode.branch_id
    )


def branch_of(txn: Transaction, episode: Episode) -> Branch | None:
    return None if episode.branch_id is None else txn.model[Branches][episode.branch_id]


def board_of(txn: Transaction, episode: Episode) -> Board | None:
    return txn.model[Bridge].boards.rows.get(episode.branch_id or episode.board_id or 0)


def first_board(txn: Transaction, tenant: str) -> Board | None:
    return next(iter(boards_in(txn, tenant)), None)


def boards_in(txn: Transaction, tenant: str) -> list[Board]:
    branches = txn.model[Branches]
    return [it for it in txn.model[Bridge].boards if branches[it.id].tenant == tenant]


def rivals_of(txn: Transaction, episode: Episode) -> list[Sighting]:
    """A blocker that stops merges is elected on one board, but may be claimed on any of ours."""
    if (board := board_of(txn, episode)) is None:
        return []
    if episode.branch_id is not None:
        return boards.rivals(txn, board)
    found = (boards.rivals(txn, it, episode.key) for it in boards_in(txn, episode.tenant))
    return sorted(chain.from_iterable(found), key=lambda it: it.ts)


def offer_elsewhere(txn: Transaction, episode: Episode) -> Sighting | None:
    """Another seat's offer to one of its lanes, during which nobody here may take the blocker."""
    board = board_of(txn, episode)
    offers = boards.offers(txn, board) if board else ()
    return next((seen for seen in offers if seen.claim.key == episode.key), None)


def vacated_elsewhere(txn: Transaction, episode: Episode) -> Annex | None:
    """What the latest claim on it says, if another hub left it with no owner and ours took none."""
    board = board_of(txn, episode)
    claims = txn.model[Bridge].sightings_on[board.id] if board else ()
    theirs = (it for it in claims if it.source is Source.RIVAL and it.claim.item == episode.title)
    latest = max(theirs, key=lambda it: it.ts, default=None)
    if latest is None or (episode.first_owned_at or 0) > float(latest.ts):
        return None
    return latest.claim.annex if latest.claim.released else None


def ownerless_alarm(episode: Episode) -> AlarmName:
    return AlarmName.RED_UNOWNED if episode.branch_id else AlarmName.BLOCKER_UNOWNED
