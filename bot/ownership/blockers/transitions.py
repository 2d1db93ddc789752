"""The life of a tenure, as one table.

Theory of operation ------------------- A tenure is one lane's time as a blocker's owner, and its id
is that lane's fencing token. It is always in one phase. Something happens to it, a `Move` or an
`TenureEnding`, and `TRANSITIONS` gives the phase that follows, or `OVER`. What the table does not
list cannot happen, and raises.

Where other seats share a board, a lane must first win an election. It may work once it has won:

    READING --> POSTING --> SETTLING --> WORKING <--> VERIFYING
     the board   our claim   alone after   a fix is    CI has yet
     is free?    is sent     the wait?     being made  to confirm it

With no board there is nobody to ask, so a tenure starts in WORKING. If a board is attached later,
its owner goes back to READING with the same fence, and may not work until it has won.

A tenure never changes hands. A handover ends it, and starts the heir's in the same phase.
A pause beside another seat's claim is not a phase: it lasts exactly as long as the claim shows.

This module is the only one that writes `phase`, `phase_at`, `ended_at` or `ending`. It decides
nothing and tells nobody: `tenures`, `liveness`, `ownership` and the election do that.
"""

from enum import Enum, auto
from typing import Final

from msgspec.structs import replace

from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers.rows import Phase, Reporter, Tenure, TenureEnding


class Move(Enum):
    BOARD_FREE = auto()
    POSTED = auto()
    POST_FAILED = auto()
    WON = auto()
    FORCED = auto()  # by an admin, while the board cannot be checked
    CLOCK_STEPPED_BACK = auto()  # so the phase's wait starts afresh
    FIXED = auto()
    FIX_FAILED = auto()
    BOARD_ATTACHED = auto()


OVER: Final = None

_IN_ANY_PHASE: dict[Move | TenureEnding, Phase | None] = {
    TenureEnding.CLEARED: OVER,
    TenureEnding.DISMISSED: OVER,
    TenureEnding.RELEASED: OVER,
    TenureEnding.REFUSED: OVER,
    TenureEnding.HANDED_OVER: OVER,
    TenureEnding.TAKEN: OVER,
    TenureEnding.LAPSED: OVER,
}

TRANSITIONS: dict[Phase, dict[Move | TenureEnding, Phase | None]] = {
    Phase.READING: {
        Move.BOARD_FREE: Phase.POSTING,
        Move.FORCED: Phase.WORKING,
        Move.CLOCK_STEPPED_BACK: Phase.READING,
        TenureEnding.LOST: OVER,
        **_IN_ANY_PHASE,
    },
    Phase.POSTING: {
        Move.POSTED: Phase.SETTLING,
        Move.POST_FAILED: Phase.READING,
        Move.FORCED: Phase.WORKING,
        Move.CLOCK_STEPPED_BACK: Phase.POSTING,
        TenureEnding.LOST: OVER,
        **_IN_ANY_PHASE,
    },
    Phase.SETTLING: {
        Move.WON: Phase.WORKING,
        Move.FORCED: Phase.WORKING,
        Move.CLOCK_STEPPED_BACK: Phase.SETTLING,
        TenureEnding.LOST: OVER,
        **_IN_ANY_PHASE,
    },
    Phase.WORKING: {
        Move.FIXED: Phase.VERIFYING,
        Move.FIX_FAILED: Phase.WORKING,  # it merged and failed between two reads of CI
        Move.BOARD_ATTACHED: Phase.READING,
        TenureEnding.ORPHANED: OVER,
        TenureEnding.YIELDED: OVER,
        TenureEnding.DELETED: OVER,
        **_IN_ANY_PHASE,
    },
    Phase.VERIFYING: {
        Move.FIXED: Phase.VERIFYING,  # the fix has merged, and CI's time runs from now
        Move.FIX_FAILED: Phase.WORKING,
        TenureEnding.UNVERIFIED: OVER,
        TenureEnding.YIELDED: OVER,
        TenureEnding.DELETED: OVER,
        **_IN_ANY_PHASE,
    },
}


class IllegalTenureMove(Exception):
    """A fault in the hub, never in what a lane asked for."""


def start(txn: Transaction, lane: Reporter, *, has_board: bool) -> Tenure:
    phase = Phase.READING if has_board else Phase.WORKING
    whose = (lane.episode_id, lane.id, lane.lane)
    return txn.insert(Tenure(txn.next_id(Tenure), *whose, txn.now, phase, txn.now, txn.now))


def apply(txn: Transaction, tenure: Tenure, event: Move | TenureEnding) -> Tenure:
    tenure = txn.latest(tenure)
    if tenure.ending is not None or event not in TRANSITIONS[tenure.phase]:
        state = tenure.ending or tenure.phase
        raise IllegalTenureMove(f"tenure {tenure.id} is {state}, so it cannot take {event.name}")
    if isinstance(event, TenureEnding):
        return txn.update(tenure, ended_at=txn.now, ending=event)
    phase = TRANSITIONS[tenure.phase][event]
    assert phase is not OVER
    return txn.update(tenure, phase=phase, phase_at=txn.now)


def inherit(txn: Transaction, old: Tenure, heir: Reporter) -> Tenure:
    """The heir's tenure, which carries on from one that has just been passed on."""
    old = txn.latest(old)
    if old.ending not in (TenureEnding.HANDED_OVER, TenureEnding.TAKEN):
        raise IllegalTenureMove(f"tenure {old.id} was not passed on, so it has no heir")
    new = replace(old, id=txn.next_id(Tenure), reporter_id=heir.id, lane=heir.lane)
    new = replace(new, started_at=txn.now, alive_at=txn.now, asked_at=None)
    return txn.insert(replace(new, ended_at=None, ending=None))
