"""Keeping track of other people's claims. Events may add a hold; only history lifts one."""

from msgspec.structs import replace

from onelane.bot.core.actors import Address
from onelane.bot.core.errors import NotFound, Refusal
from onelane.bot.core.text import link, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms, notices
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.blockers import vacancies
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.calls import LOOKBACK_SECONDS, Read
from onelane.bot.ownership.claims.messages import Message
from onelane.bot.ownership.claims.rows import Board, Bridge, Sighting, Source
from onelane.bot.ownership.claims.wire import Claim
from onelane.bot.ownership.election import postings

_IGNORED = {
    Source.PASTE: say(
        "This claim owns nothing, because a person posted it. To take a red, use "
        "`/redmain report SHA`. To have your own posts count, ask to join ONELANE_SIBLINGS."
    ),
    Source.REPLY: say(
        "A claim in a thread owns nothing, because other seats cannot see it. Post it top-level."
    ),
}


def hear(txn: Transaction, board: Board, message: Message, event_ts: str) -> None:
    known = txn.model[Bridge].sighting_at.get((board.id, message.ts))
    if message.claim and _may_say_more(known, message.claim):
        boards.want_read(txn, board)
    if known is not None:
        if event_ts <= known.event_ts or message.digest == known.digest:
            txn.ensure(known, event_ts=max(event_ts, known.event_ts))
            return
        known = txn.update(known, event_ts=event_ts)
    claim = message.claim
    if claim is not None and claim.released:
        postings.beat_at_once(txn, board)
    if claim is not None and (known is None or _holds_no_less(claim, known)):
        if known and not _names_a_lane(claim) and not (claim.released or known.claim.released):
            claim = replace(claim, annex=known.claim.annex)
        txn.update(_note(txn, board, message, claim), event_ts=event_ts, heard_at=txn.now)
    elif known is not None:
        txn.update(known, heard_at=0.0)
        boards.want_read(txn, board)


def absorb(txn: Transaction, board: Board, read: Read, shown: dict[str, Message]) -> None:
    """Bring the sightings into line with a complete read."""
    before = boards.rivals(txn, board)
    for known in list(txn.model[Bridge].sightings_on[board.id]):
        if _is_history(txn, known) or _is_gone(txn, known, read, shown.get(known.ts)):
            txn.delete(known)
    for message in shown.values():
        if message.claim is not None and not message.is_ours:
            _absorb_claim(txn, board, read, message, message.claim)
    _notice_releases(txn, board, before)


def void(txn: Transaction, board: Board, ts: str, *, force: bool) -> Sighting:
    rival = next((seen for seen in boards.live_claims(txn, board) if seen.ts == ts), None)
    if rival is None:
        raise NotFound("No live claim has the ts {}. `/redmain board` lists them.", ts)
    if not force and boards.doubt_about(txn, rival.claim) is None:
        raise Refusal(
            "That claim by {} is well formed and live, so voiding it risks two owners. "
            "Ask them to release it, or add --force.",
            boards.describe(board, rival),
        )
    return txn.update(rival, voided=True)


def raise_doubts(txn: Transaction, board: Board) -> None:
    doubted = set()
    for rival in boards.live_claims(txn, board):
        if doubt := boards.doubt_about(txn, rival.claim):
            doubted.add(subject := f"{board.id}/{rival.ts}")
            text = say(
                "{} holds this seat, and {}. Have its author mend it, or run `/redmain void {}`.",
                link(board.permalink(rival.ts), f"A claim by {rival.claim.seat}"),
                doubt,
                rival.ts,
            )
            alarms.sound(txn, AlarmName.CLAIM_UNREADABLE, subject, text)
    for alarm in list(txn.model[Outbox].alarms_named[AlarmName.CLAIM_UNREADABLE]):
        if alarm.subject.startswith(f"{board.id}/") and alarm.subject not in doubted:
            alarms.clear(txn, alarm.name, alarm.subject, say("that claim is no longer in doubt."))


def _absorb_claim(
    txn: Transaction, board: Board, read: Read, message: Message, claim: Claim
) -> None:
    known = txn.model[Bridge].sighting_at.get((board.id, message.ts))
    if known is None:
        _note(txn, board, message, claim)
    elif (known.digest, known.source) != (message.digest, _source(txn, message)):
        newer_than_the_event = read.started_at >= known.heard_at + txn.policy.timing.settle
        if newer_than_the_event or _holds_no_less(claim, known):
            _note(txn, board, message, claim)
    elif known.claim != claim:
        txn.update(known, claim=claim)  # only its annex has changed, which cancels no void


def _may_say_more(known: Sighting | None, claim: Claim) -> bool:
    """Slack does not promise that an event carries metadata, so history is asked for it."""
    return not _names_a_lane(claim) if known is None else known.claim.annex != claim.annex


def _names_a_lane(claim: Claim) -> bool:
    return claim.annex is not None and claim.annex.lane != ""


def _note(txn: Transaction, board: Board, message: Message, claim: Claim) -> Sighting:
    source = _source(txn, message)
    if known := txn.model[Bridge].sighting_at.get((board.id, message.ts)):
        return txn.update(known, source=source, claim=claim, digest=message.digest, voided=False)
    if source is not Source.RIVAL and claim.is_live(txn.now):
        _explain_once(txn, board, message, source)
    seen = Sighting(
        id=txn.next_id(Sighting),
        board_id=board.id,
        ts=message.ts,
        thread_ts=message.thread_ts,
        author=message.author,
        source=source,
        claim=claim,
        digest=message.digest,
    )
    return txn.insert(seen)


def _source(txn: Transaction, message: Message) -> Source:
    if not message.is_top_level:
        return Source.REPLY
    return Source.RIVAL if message.can_own(txn.policy.siblings) else Source.PASTE


def _explain_once(txn: Transaction, board: Board, message: Message, source: Source) -> None:
    others = txn.model[Bridge].sightings_on[board.id]
    if not any(seen.thread_ts == message.thread_ts and seen.source is source for seen in others):
        thread = Address(channel=board.channel, thread_ts=message.thread_ts)
        notices.tell(txn, thread, _IGNORED[source])


def _holds_no_less(new: Claim, known: Sighting) -> bool:
    old = known.claim
    if known.is_spent:
        return False  # a stale event would open its blocker again, and tell the admins so
    if new.doubt is not None or old.released or known.voided:
        return True
    return old.doubt is None and not new.released and (new.until or 0) >= (old.until or 0)


def _is_gone(txn: Transaction, known: Sighting, read: Read, shown: Message | None) -> bool:
    was_looked_for = known.ts > read.oldest or known.ts in read.refetch
    if known.source is Source.REPLY or not was_looked_for or (shown and shown.claim):
        return False
    # History lags, so a message that an event has just announced may not be in it yet.
    return read.started_at >= known.heard_at + txn.policy.timing.margin


def _is_history(txn: Transaction, seen: Sighting) -> bool:
    long_ago = txn.now - LOOKBACK_SECONDS
    holds = seen.source is Source.RIVAL and seen.claim.is_live(long_ago)
    is_followed = seen.episode_id in txn.model[Blockers].episodes.rows
    return float(seen.ts) < long_ago and not holds and not is_followed


def _notice_releases(txn: Transaction, board: Board, before: list[Sighting]) -> None:
    """Act on claims that their authors withdrew, as opposed to ones that ran out."""
    latest = txn.model[Bridge].sightings.rows
    withdrawn = [r for r in before if r.id not in latest or latest[r.id].claim.released]
    if not withdrawn:
        return
    postings.beat_at_once(txn, board)
    # The earliest claim is the one that won. Its author may only have moved to a fresh message.
    owner = before[0]
    has_moved = any(rival.author == owner.author for rival in boards.rivals(txn, board))
    if owner in withdrawn and not has_moved and not _never_settled(txn, owner):
        vacancies.rival_released(txn, board, txn.latest(owner))


def _never_settled(txn: Transaction, seen: Sighting) -> bool:
    """Whether, by Slack's own clock, it was withdrawn too soon to have won."""
    heard_its_end = bool(seen.event_ts) and not seen.heard_at
    return heard_its_end and float(seen.event_ts) - float(seen.ts) < txn.policy.timing.settle
