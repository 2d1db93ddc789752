"""Verbs for blockers other than red main. They post no CLAIM."""

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import Text, count, joined, moment, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership import reports
from onelane.bot.ownership.blockers import episodes, ownership, timeline
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Happening, TenureEnding
from onelane.bot.ownership.blockers.standing import Standing, Verdict
from onelane.common.api import RED_MAIN
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.blockers import owning
from onelane.handlers.commands.blockers.target import Ruling, open_episode, ruling, standing_now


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
    episode = episodes.open_blocker(
        txn, actor.tenant, key, why, stops=stops, opened_by=actor.account
    )
    found = reports.report(txn, episode, actor, why, ref)
    if found.verdict is Verdict.YOURS:
        _set_terms(txn, episode, until, ref)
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
    assigned = await owning.assign(txn, actor, owner or actor.name, force, fence, key)
    episodes.open_blocker(txn, actor.tenant, key, say(""), stops=stops)
    _set_terms(txn, episode, until, ref)
    return assigned


async def clear(
    txn: Transaction, actor: Actor, key: str, ref: str | None = None, fence: int | None = None
) -> Ruling:
    episode = open_episode(txn, actor, key, None, fence)
    cleared = owning.close(txn, episode, actor, fence, TenureEnding.CLEARED)
    if ref is not None:
        timeline.add(txn, episode.id, Happening.REF, actor.name, say("what cleared it"), ref)
    return cleared


def _set_terms(txn: Transaction, episode: Episode, until: float | None, ref: str | None) -> None:
    if until is not None:
        txn.update(episode, until=until)
    if ref is not None and (tenure := txn.model[Blockers].tenure_of.get(episode.id)):
        ownership.set_ref(txn, tenure, ref)


def _summary(txn: Transaction, episode: Episode) -> OpenBlocker:
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    return OpenBlocker(
        key=episode.key,
        owner=tenure.lane if tenure else None,
        why=episode.why,
        stops=episode.stops,
        until=episode.until,
        ref=episode.ref,
    )


def _refuse_red_main(key: str) -> None:
    if key.replace("_", "-").startswith((RED_MAIN, "redmain")):
        raise Invalid("Red main has its own command: `/redmain`.")
