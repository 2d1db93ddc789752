"""The daily digest: what landed, failed, waits and cost."""

from collections.abc import Iterable

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import Text, count, duration, lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.stats import costs, finished, readers
from onelane.bot.stats.finished import FinishedCounts
from onelane.bot.stats.readers import DAY, DIGEST_HOUR
from onelane.bot.tasks.costs import Cost
from onelane.bot.tasks.rows import State
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.base.zones import zone_named
from onelane.handlers.commands.tasks import inbox
from onelane.handlers.commands.tasks.finished import FinishedTask, counted, latest
from onelane.handlers.commands.tasks.inbox import OpenDecisionList

_MOST_NAMED = 5


class DailyDigest(Result, frozen=True):
    seconds: float
    counts: FinishedCounts
    done: list[FinishedTask]  # the latest
    failed: list[FinishedTask]
    waiting: OpenDecisionList
    cost: Cost

    @property
    def is_empty(self) -> bool:
        return not (self.done or self.failed or self.waiting.total or self.cost.runs)

    def describe(self) -> Text:
        total, hours = self.waiting.total, f"{self.seconds / 3600:.0f}h"
        waits = (
            say("`{}` {} · {}", it.chain_id, shortened(it.task.title, 80), it.kind)
            for it in self.waiting.decisions
        )
        rest = say("`/allocate finished --since {}`", hours)
        return lines(
            say("In the last {}: {}.", duration(self.seconds), counted(self.counts)),
            *_bullets((it.describe() for it in self.done), self.counts.done, rest),
            *_bullets((it.describe() for it in self.failed), self.counts.failed, rest),
            say("Waiting for you: {}.", count(total, "decision")) if total else "",
            *_bullets(
                [*(it.reason for it in self.waiting.projects), *waits],
                total,
                say("`/allocate decisions`"),
            ),
            say("Cost: {}.", self.cost.describe()) if self.cost.runs else "",
        )


class DigestSetting(Result, frozen=True):
    is_on: bool
    zone: str | None  # None until Slack has been asked

    def describe(self) -> Text:
        if not self.is_on:
            return say("Your daily digest is off. `/allocate digest on` brings it back.")
        zone = self.zone or "your time"
        return say("Your daily digest comes at {}:00, {}, unless it is empty.", DIGEST_HOUR, zone)


async def digest(
    txn: Transaction, actor: Actor, switch: str | None = None, zone: str | None = None
) -> DailyDigest | DigestSetting:
    if switch is None and zone is None:
        return await compose(txn, actor, txn.now - DAY)
    if not (actor.is_person and actor.account.startswith("@")):
        raise Invalid("The daily digest goes to people in Slack. Say this there.")
    chosen = _zone(zone) if zone else None
    reader = readers.enrol(txn, actor.account, wants_digest=True)
    if zone:
        reader = txn.update(reader, chosen_zone=chosen)
    if switch == "on" and not reader.wants_digest:
        today = reader.last_day and max(reader.last_day, reader.digest_day(txn.now))
        reader = txn.update(reader, wants_digest=True, last_day=today, told_until=txn.now - DAY)
    elif switch == "off":
        reader = txn.ensure(reader, wants_digest=False)
    is_known = reader.chosen_zone or reader.zone_read_at
    return DigestSetting(is_on=reader.wants_digest, zone=str(reader.zone) if is_known else None)


async def compose(txn: Transaction, actor: Actor, since: float) -> DailyDigest:
    return DailyDigest(
        seconds=txn.now - since,
        counts=await finished.counts(txn, actor.tenant, since),
        done=await latest(txn, actor.tenant, since, [State.DONE], _MOST_NAMED),
        failed=await latest(txn, actor.tenant, since, [State.FAILED], _MOST_NAMED),
        waiting=await inbox.listed(txn, actor, limit=_MOST_NAMED),
        cost=await costs.between(txn, actor.tenant, since, txn.now),
    )


def _bullets(named: Iterable[Text], total: int, rest: Text) -> list[Text]:
    rows = [say("• {}", it) for it in named]
    hidden = total - len(rows)
    return [*rows, say("• and {} more: {}", f"{hidden:,}", rest)] if hidden > 0 else rows


def _zone(typed: str) -> str | None:
    return None if typed.strip("`.").lower() == "slack" else zone_named(typed)
