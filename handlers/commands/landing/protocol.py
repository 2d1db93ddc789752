"""A lander's two calls. It gets its leases, and ends them, as any worker does.

# Writing a lander

A lander is a worker whose heartbeat says `lands`. It gets integrate leases ahead of other workers,
and stacks them by `order`, greatest first. One lander has a branch at a time. It needs only the
capabilities given as `integrate:NAME`.

`landing report` answers `lost`, `edited`, `red`, and `blocked`: the leases to hand back. Push only
when `landing begin` answers `granted`, and within its `seconds`. For that minute, cancelling or
editing the change is refused as `too_late`. Then report `completed`, with the approved `commit` and
the branch's commit as `evidence.landed`. That is accepted even after the lease has ended, and the
task's person is told if it had been cancelled or sent back.
"""

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.text import Text, count, duration, joined, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling import agents, landing
from onelane.bot.scheduling.landing import Verified
from onelane.bot.scheduling.rows import Agent
from onelane.common.exit_codes import Outcome
from onelane.handlers.commands.agents.declarations import FENCE, LEASE_ID
from onelane.handlers.commands.agents.protocol import MOST_LEASES, current_worker, lease_id_in
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.declare import Arg, Kind
from onelane.handlers.commands.base.results import Result

_MOST_RUNS = 256
_VERIFIED = {arg.name: arg for arg in (LEASE_ID, FENCE, Arg("version", Kind.INTEGER, ""))}
_RED = "Merges are on hold: `redmain status` says why."


class QueueRenewed(Result, frozen=True):
    renewed: int
    lost: list[int]
    edited: list[int]  # since they were last renewed
    lease_seconds: float
    red: bool
    blocked: list[int]  # by that red

    def describe(self) -> Text:
        renewed = say("Renewed {}.", count(self.renewed, "lease"))
        news = _leases("Lost", self.lost), _leases("Edited", self.edited), _RED * self.red
        return joined((renewed, *news), " ")

    def outcome(self) -> Outcome:
        return Outcome.LOST if self.lost else Outcome.OK


class PushRuling(Result, frozen=True):
    granted: bool
    seconds: float
    lost: list[int]
    edited: list[int]
    held: list[int]
    red: bool

    def describe(self) -> Text:
        if self.granted:
            return say("Push within {}.", duration(self.seconds))
        named = map(_leases, ("Lost", "Edited", "Held"), (self.lost, self.edited, self.held))
        return joined(("Do not push.", *named, _RED * self.red), " ")

    def outcome(self) -> Outcome:
        if self.granted:
            return Outcome.OK
        return Outcome.LOST if self.lost else Outcome.HELD


async def report(
    txn: Transaction,
    actor: Actor,
    agent: str | None = None,
    generation: str | None = None,
    queue: object = (),
    verifying: object = (),
) -> QueueRenewed:
    lander, stacked = _lander(txn, actor, agent, generation), _in_order("queue", queue)
    runs = nested.items_of("verifying", verifying, _MOST_RUNS)
    sets = [set(_in_order("Each run in verifying", run)) for run in runs]
    agents.heard_from(txn, lander)
    lost, edited = landing.report(txn, lander, stacked, sets)
    return QueueRenewed(
        renewed=len(stacked) - len(lost),
        lost=lost,
        edited=edited,
        lease_seconds=txn.policy.lease_seconds,
        red=landing.is_red(txn, lander),
        blocked=landing.blocked(txn, lander),
    )


async def begin(
    txn: Transaction,
    actor: Actor,
    leases: object,
    commit: str,
    agent: str | None = None,
    generation: str | None = None,
) -> PushRuling:
    lander = _lander(txn, actor, agent, generation)
    if not (items := nested.items_of("leases", leases, MOST_LEASES)):
        raise Invalid("leases is empty. Name each change that the push lands.")
    try:
        said = [Verified(**nested.read_object(_VERIFIED, it, *_VERIFIED)) for it in items]
    except Invalid as refusal:
        raise nested.placed("leases", refusal) from None
    agents.heard_from(txn, lander)
    found = landing.objections(txn, lander, said)
    granted = not any(found)
    return PushRuling(
        granted=granted,
        seconds=landing.begin(txn, said, commit) if granted else 0,
        lost=found.lost,
        edited=found.edited,
        held=found.held,
        red=found.red,
    )


def _lander(txn: Transaction, actor: Actor, name: str | None, generation: str | None) -> Agent:
    agent = current_worker(txn, actor, name, generation)
    if not agent.profile.lands:
        raise Refusal("{} is not a lander. Send a heartbeat with `--lands` first.", who(agent.name))
    return agent


def _in_order(field: str, raw: object) -> list[int]:
    return list(dict.fromkeys(map(lease_id_in, nested.items_of(field, raw, MOST_LEASES))))


def _leases(what: str, ids: list[int]) -> Text | str:
    return say("{}: {}.", what, joined(f"lease {id}" for id in ids)) if ids else ""
