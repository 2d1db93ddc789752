"""What a board says: who else holds it, and whether we can tell."""

from onelane.bot.core.text import Text, joined, link, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.failures import is_silence
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.annex import Annex, Tenancy
from onelane.bot.ownership.claims.rows import Board, Bridge, Sighting, Source
from onelane.common.api import RED_MAIN


def rivals(txn: Transaction, board: Board, key: str = RED_MAIN) -> list[Sighting]:
    """Other seats' live claims on one blocker, earliest first."""
    if not txn.model[Bridge].unreleased_on[board.id]:
        return []
    return [seen for seen in live_claims(txn, board) if seen.claim.key == key]


def live_claims(txn: Transaction, board: Board) -> list[Sighting]:
    unreleased = txn.model[Bridge].unreleased_on[board.id]
    # A claim expires by the start of a read, never by the clock: it may have been renewed since.
    as_of = board.read_at - txn.policy.timing.margin
    return sorted((seen for seen in unreleased if seen.claim.is_live(as_of)), key=lambda s: s.ts)


def offers(txn: Transaction, board: Board) -> list[Sighting]:
    """Claims that were released to a lane on their own seat, whose time to accept is not up."""
    bridge, timing = txn.model[Bridge], txn.policy.timing
    return [
        seen
        for seen in bridge.offers_on[board.id]
        if board.read_at - timing.margin
        < (annex_of(seen).offered_until or 0)
        < txn.now + timing.ttl
        and not any(_supersedes(it, seen) for it in bridge.sightings_on[board.id])
    ]


def may_yet_offer(txn: Transaction, board: Board) -> list[Sighting]:
    """Each hub's last claim, if lately released. It may since have been edited into an offer."""
    seen = sorted(txn.model[Bridge].sightings_on[board.id], key=lambda it: it.ts)
    last = {(it.author, it.claim.key): it for it in seen if it.source is Source.RIVAL}
    lately = txn.now - txn.policy.timing.ttl
    return [
        it
        for it in last.values()
        if it.claim.released and it.claim.annex and (it.claim.until or 0) > lately
    ]


def annex_of(seen: Sighting) -> Annex:
    """A script's claim has none, and so names nobody."""
    return seen.claim.annex or Annex(Tenancy.VACANT if seen.claim.released else Tenancy.WORKING)


def why_unknown(txn: Transaction, board: Board) -> str | None:
    """Why an absence of rivals proves nothing just now."""
    if board.failure is not None:
        return f"Slack's channel cannot be read ({board.failure})"
    timing = txn.policy.timing
    if board.cold or txn.now - board.read_at > 2 * timing.beat + timing.settle:
        return "Slack's channel has not been read yet"
    return None


def is_out_of_reach(txn: Transaction, board: Board, since: float) -> bool:
    """Whether reads since then have got no answer, and none is due before that has lasted a BEAT.

    A retry is due within half a BEAT of a failure, so an earlier reader's failures cannot count.
    """
    if not is_silence(board.failure) or board.failing_since is None:
        return False
    return board.retry_at >= max(board.failing_since, since) + txn.policy.timing.beat


def doubt_about(txn: Transaction, claim: wire.Claim) -> str | None:
    if claim.doubt is None and (claim.until or 0) > txn.now + 2 * txn.policy.timing.ttl:
        return "its `until` is more than twice the claim lifetime away, or has no time zone"
    return claim.doubt


def name_for(txn: Transaction, board: Board, sha: str | None) -> str | None:
    """What the board calls this red: a live claim's name, or else that of a claim on its sha."""
    live = [wire.sha_of(rival.claim.item) for rival in rivals(txn, board)]
    if named := next(filter(None, live), None):
        return wire.item_for(named)
    for seen in txn.model[Bridge].sightings_on[board.id]:
        if sha and (named := wire.sha_of(seen.claim.item)) and wire.same_commit(named, sha):
            return wire.item_for(named)
    return None


def describe(board: Board, rival: Sighting) -> Text:
    """Such as "lane-7 (seat clara, PR #12, claim)", where the last word links to the message."""
    url = board.permalink(rival.ts) if rival.board_id == board.id else ""
    claim, said = link(url, "claim"), annex_of(rival)
    if not said.lane:
        return say("{} ({})", rival.claim.seat, joined([rival.claim.human, claim]))
    facts = [
        f"seat {rival.claim.seat}",
        f"PR #{said.pr}" if said.pr else "",
        "fixed and being verified" if said.stage is Tenancy.VERIFYING else "",
        claim,
    ]
    return say("{} ({})", who(said.lane), joined(facts))


def paused_by(board: Board, rival: Sighting) -> Text:
    what = say("`{}`", rival.claim.item) if rival.claim.is_hold else "red main"
    return say("Paused: {} claims {} too. Don't push or merge.", describe(board, rival), what)


def election_delayed(trouble: str) -> Text:
    return say("Could not check; hold: {}. I'll try again when Slack is back.", trouble)


def want_read(txn: Transaction, board: Board) -> None:
    txn.update(board, read_wanted_at=txn.now)


def _supersedes(later: Sighting, seen: Sighting) -> bool:
    return later.ts > seen.ts and (later.author, later.claim.key) == (seen.author, seen.claim.key)
