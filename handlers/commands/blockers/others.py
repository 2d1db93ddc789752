"""Verbs for blockers other than red main."""

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, Invalid
from onelane.bot.core.text import Text, count, joined, moment, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership import reports
from onelane.bot.ownership.blockers import episodes, ownership, standing, stopping, timeline
from onelane.bot.ownership.blockers.rows import Blockers, Branches, Episode, Happening, TenureEnding
from onelane.bot.ownership.blockers.standing import Standing, Verdict
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.ownership.election import shared_holds
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.blockers import owning
from onelane.handlers.commands.blockers.target import Ruling, open_episode, ruling, standing_now

_LONGEST_STOP_DAYS = 30


class OpenBlocker(Result, frozen=True, kw_only=True):
    key: str
    owner: str | None
    why: str
    stops: tuple[str, ...]
    until: float | None
    ref: str | None


class OpenBlockers(Result, frozen=True, kw_only=True):
    blockers: list[OpenBlocker]

    def describe(self) -> Text:
        return say("{} open, apart from red main.", count(len(self.blockers), "blocker"))

    def listing(self) -> Listing:
        rows = [
            (
                say("`{}`", blocker.key),
                who(blocker.owner or "no owner"),
                say("stops {}", joined(blocker.stops)) if blocker.stops else say(""),
                say("until {}", moment(blocker.until)) if blocker.until else say(""),
                joined([blocker.why, blocker.ref or ""], " "),
            )
            for blocker in self.blockers
        ]
        return Listing(("Blocker", "Owner", "Stops", "Until", "Why"), rows)


async def status(
    txn: Transaction, actor: Actor, key: str | None = None, fence: int | None = None
) -> Ruling | OpenBlockers:
    known = txn.model[Blockers].episode_for
    if key is None:
        ours = (episode for episode in known.values() if episode.tenant == actor.tenant)
        return OpenBlockers(blockers=[_summary(txn, episode) for episode in ours])
    _refuse_red_main(key)
    if fence is None and (actor.tenant, key) not in known:
        return ruling(Standing(Verdict.GREEN, say("No blocker `{}` is open.", key)))
    episode = open_episode(txn, actor, key, None, fence)
    ownership.check_fence(txn, episode, fence)
    return ruling(standing_now(txn, episode, actor))


async def report(
    txn: Transaction,
    actor: Actor,
    key: str,
    note: str = "",
    stops: tuple[str, ...] = (),
    until: float | None = None,
    ref: str | None = None,
) -> Ruling:
    _refuse_red_main(key)
    ownership.require_lane(actor)
    why = say("{}", note)
    known = txn.model[Blockers].episode_for.get((actor.tenant, key))
    _require_may_set(txn, actor, known, stops, until)
    episode = known or episodes.open_blocker(txn, actor.tenant, key, why, opened_by=actor.account)
    if known is None or actor.role >= Role.ADMIN:
        episode = _stop(txn, episode, actor, stops)
    found = reports.report(txn, episode, actor, why, ref)
    if found.tenure is not None and found.verdict is not Verdict.HELD:
        _set_terms(txn, episode, until, ref)
        if not set(stops) <= set(episode.stops):
            episode = _stop(txn, episode, actor, stops)
            found = standing_now(txn, episode, actor)
    elif unheeded := joined(stop for stop in stops if stop not in episode.stops):
        remark = say("It does not stop {}: only its owner or an admin can add that.", unheeded)
        found = replace(found, words=joined([found.words, remark], " "))
    return ruling(found)


async def assign(
    txn: Transaction,
    actor: Actor,
    key: str,
    owner: str | None = None,
    force: bool = False,
    stops: tuple[str, ...] = (),
    until: float | None = None,
    ref: str | None = None,
    fence: int | None = None,
) -> Ruling:
    episode = open_episode(txn, actor, key, None, fence)
    _require_may_set(txn, actor, episode, stops, until)
    assigned = await owning.assign(txn, actor, owner or actor.name, force, fence, key)
    _stop(txn, episode, actor, stops)
    _set_terms(txn, episode, until, ref)
    return assigned


async def clear(
    txn: Transaction, actor: Actor, key: str, ref: str | None = None, fence: int | None = None
) -> Ruling:
    episode = open_episode(txn, actor, key, None, fence)
    cleared = owning.close(txn, episode, actor, fence, TenureEnding.CLEARED)
    if ref is not None:
        timeline.add(txn, episode.id, Happening.REF, actor.name, say("what cleared it"), ref)
    shared_holds.announce_end(txn, episode)
    return cleared


def _require_may_set(
    txn: Transaction,
    actor: Actor,
    episode: Episode | None,
    stops: tuple[str, ...],
    until: float | None,
) -> None:
    if not stops and not (until and episode and episode.stops):
        return
    if actor.role < Role.MEMBER:
        raise Forbidden(
            "Only members can stop work, so nothing changed. Report it with no --stops or --until, "
            "or ask an admin to add you to ONELANE_MEMBERS."
        )
    if until and until > txn.now + _LONGEST_STOP_DAYS * 86400:
        raise Invalid(
            "--until can stop work for {} days at most. Without it, the blocker lasts until it is "
            "cleared.",
            _LONGEST_STOP_DAYS,
        )


def _stop(txn: Transaction, episode: Episode, actor: Actor, stops: tuple[str, ...]) -> Episode:
    episode = stopping.widen(txn, episode, stops, who(actor.name))
    if not episode.stops_merges:
        return episode
    here = txn.model[Bridge].board_in.get((actor.address and actor.address.channel) or "")
    is_ours = here is not None and txn.model[Branches][here.id].tenant == actor.tenant
    return shared_holds.place(txn, episode, here if is_ours else None)


def _set_terms(txn: Transaction, episode: Episode, until: float | None, ref: str | None) -> None:
    if until is not None:
        txn.update(episode, until=until)
    if ref is not None and (tenure := txn.model[Blockers].tenure_of.get(episode.id)):
        ownership.set_ref(txn, tenure, ref)


def _summary(txn: Transaction, episode: Episode) -> OpenBlocker:
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    return OpenBlocker(
        key=episode.key,
        owner=tenure.lane if tenure else standing.in_episode(txn, episode, None).owner_anywhere,
        why=episode.why,
        stops=episode.stops,
        until=episode.until,
        ref=episode.ref,
    )


def _refuse_red_main(key: str) -> None:
    if wire.means_red_main(key):
        raise Invalid("Red main has its own command: `/redmain`.")
