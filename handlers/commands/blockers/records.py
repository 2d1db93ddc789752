"""Looking at the board and the timeline."""

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import NotFound
from onelane.bot.core.text import Text, count, duration, joined, link, moment, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership import registry
from onelane.bot.ownership.blockers import timeline
from onelane.bot.ownership.blockers.rows import Episode, TimelineEntry
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Board, Bridge, Posting, PostingState, Sighting, Source
from onelane.common.api import RED_MAIN
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.base.results import Listing, Result

_PAGE = 50


class ClaimView(Struct, frozen=True):
    ts: str
    url: str
    seat: str
    item: str
    reading: str
    until: float | None


class BoardView(Result, frozen=True, kw_only=True):
    claims: list[ClaimView]
    read_seconds_ago: float
    unknown: str | None

    def describe(self) -> Text:
        if self.unknown is not None:
            return say("Could not check: {}. These claims may be out of date.", self.unknown)
        claims, age = count(len(self.claims), "recent claim"), duration(self.read_seconds_ago)
        return say("{} on the board, read {} ago.", claims, age)

    def listing(self) -> Listing:
        rows = [
            (
                link(claim.url, claim.ts),
                say("{}", claim.seat),
                say("`{}`", claim.item),
                say("{}", claim.reading),
                say("until {}", moment(claim.until)) if claim.until else say(""),
            )
            for claim in self.claims
        ]
        return Listing(("Message", "Seat", "Item", "Read as", "Until"), rows)

    def outcome(self) -> Outcome:
        return Outcome.COULD_NOT_CHECK if self.unknown else Outcome.OK


class History(Result, frozen=True, kw_only=True):
    item: str
    opened_at: float
    closed_at: float | None
    entries: list[TimelineEntry]
    more: bool

    def describe(self) -> Text:
        state = say("still open")
        if self.closed_at is not None:
            state = say("closed after {}", duration(self.closed_at - self.opened_at))
        earlier = " Earlier entries are on the next --page." if self.more else ""
        return say("`{}`: opened {}, {}.{}", self.item, moment(self.opened_at), state, earlier)

    def listing(self) -> Listing:
        rows = [
            (
                say("+{}", duration(entry.at - self.opened_at)),
                say("{}", entry.kind.replace("_", " ")),
                who(entry.lane or ""),
                joined([entry.detail, entry.ref or ""], " "),
            )
            for entry in self.entries
        ]
        return Listing(("When", "What", "Lane", "Detail"), rows)


async def board(txn: Transaction, actor: Actor, repo: str | None = None) -> BoardView:
    chosen, bridge = registry.choose_board(txn, actor, repo), txn.model[Bridge]
    live = boards.live_claims(txn, chosen)
    claims = [_theirs(txn, chosen, seen, seen in live) for seen in bridge.sightings_on[chosen.id]]
    claims += [_ours(txn, chosen, p, p.ts) for p in bridge.postings_on[chosen.id] if p.ts]
    claims.sort(key=lambda claim: (claim.reading.startswith("holds"), claim.ts), reverse=True)
    return BoardView(
        claims=claims[:_PAGE],
        read_seconds_ago=txn.now - chosen.read_at,
        unknown=boards.why_unknown(txn, chosen),
    )


async def history(
    txn: Transaction,
    actor: Actor,
    key: str | None = None,
    back: int = 0,
    page: int = 1,
    repo: str | None = None,
) -> History:
    branch_id = registry.choose(txn, actor, repo).id if key is None else 0
    blocker = (actor.tenant, key or RED_MAIN, branch_id)
    found = await txn.store.select(Episode, "earlier_episode", *blocker, back)
    if not found:
        missing = "such episode" if back else "episode"
        raise NotFound("`{}` has no {} on record.", key or RED_MAIN, missing)
    episode = txn.latest(found[0])
    entries = await timeline.of(txn, episode, _PAGE + 1, skip=(page - 1) * _PAGE)
    return History(
        item=episode.title,
        opened_at=episode.opened_at,
        closed_at=episode.closed_at,
        entries=entries[-_PAGE:],
        more=len(entries) > _PAGE,
    )


def _theirs(txn: Transaction, board: Board, seen: Sighting, is_live: bool) -> ClaimView:
    claim = seen.claim
    if seen.source is not Source.RIVAL:
        reading = f"owns nothing: a {seen.source}"
    elif is_live:
        doubt = boards.doubt_about(txn, claim)
        reading = f"holds, in doubt: {doubt}" if doubt else "holds"
    else:
        reading = "voided" if seen.voided else "released" if claim.released else "expired"
    return ClaimView(
        seen.ts, board.permalink(seen.ts), claim.seat, claim.item, reading, claim.until
    )


def _ours(txn: Transaction, board: Board, posting: Posting, ts: str) -> ClaimView:
    reading = "ours, released" if posting.state is PostingState.RELEASED else "holds, ours"
    return ClaimView(ts, board.permalink(ts), txn.policy.seat, posting.item, reading, posting.until)
