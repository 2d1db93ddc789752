"""What each of our messages should tell the other hubs."""

from msgspec.structs import replace

from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Phase, Reporter, Tenure
from onelane.bot.ownership.claims.annex import Annex, Tenancy, one_line
from onelane.bot.ownership.claims.rows import Bridge, Posting

_SETTLES_TO_CLAIM = 5  # for a lane that accepts at the last moment


def of_tenure(txn: Transaction, tenure: Tenure) -> Annex:
    blockers = txn.model[Blockers]
    stage = Tenancy.VERIFYING if tenure.phase is Phase.VERIFYING else Tenancy.WORKING
    said = replace(_terms(blockers.episodes[tenure.episode_id], stage), pr=tenure.pr)
    return _naming(said, blockers.reporters[tenure.reporter_id])


def of_release(txn: Transaction, posting: Posting) -> Annex:
    blockers = txn.model[Blockers]
    if (episode := blockers.episodes.rows.get(posting.episode_id or 0)) is None:
        return posting.last_word or Annex(Tenancy.DISMISSED if posting.is_hold else Tenancy.VACANT)
    said = replace(_terms(episode, Tenancy.VACANT), removed=episode.removed_in_slack)
    if episode.offered_to is None or episode.offered_until is None:
        return said
    until = int(episode.offered_until + _SETTLES_TO_CLAIM * txn.policy.timing.settle)
    return _naming(replace(said, offered_until=until), blockers.reporters[episode.offered_to])


def is_outdated(txn: Transaction, posting: Posting) -> bool:
    """Whether a message that we have released must be edited again."""
    if not is_latest(txn, posting) or posting.annex == (wanted := of_release(txn, posting)):
        return False
    episode = txn.model[Blockers].episodes.rows.get(posting.episode_id or 0)
    if episode is not None and episode.id in txn.model[Blockers].tenure_of:
        return False  # its next message is on the way
    if posting.is_hold:
        return True
    # A script that keeps the last write must not find our release after somebody's live claim.
    is_quiet = episode is not None and not episodes.rivals_of(txn, episode)
    return is_quiet and wanted.offered_until != (posting.annex and posting.annex.offered_until)


def is_latest(txn: Transaction, posting: Posting) -> bool:
    ours = txn.model[Bridge].postings_on[posting.board_id]
    return not any((it.ts or "") > (posting.ts or "") and it.key == posting.key for it in ours)


def is_still_needed(txn: Transaction, posting: Posting) -> bool:
    """Whether it may yet have to carry an offer, or the news that the blocker has cleared."""
    is_open = posting.episode_id in txn.model[Blockers].episodes.rows
    is_wanted = posting.is_hold or (posting.annex and posting.annex.offered_until)
    return bool(is_open and is_wanted and is_latest(txn, posting)) or is_outdated(txn, posting)


def _terms(episode: Episode, stage: Tenancy) -> Annex:
    ends_at = int(episode.until) if episode.until else None
    return Annex(stage, why=one_line(episode.why, 200), ends_at=ends_at)


def _naming(said: Annex, lane: Reporter) -> Annex:
    """A token's name means nothing on another seat."""
    account = lane.account if lane.account.startswith("@") else ""
    return replace(said, lane=lane.lane, account=account, alias=lane.alias)
