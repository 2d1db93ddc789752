"""`stats`, for blockers, for the allocator, or for both."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, duration, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.reasons import Code
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import delivery, episodes, flakes, reds, waits, work
from onelane.bot.stats.charts import bar, sparkline
from onelane.bot.stats.delivery import MOST_DELIVERIES, DeliveryFigures
from onelane.bot.stats.episodes import MOST_EPISODES, EpisodeFigures, Spread
from onelane.bot.stats.flakes import FlakyJob
from onelane.bot.stats.reds import RedsReport
from onelane.bot.tasks import rollups
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.stats import money, red_report
from onelane.handlers.commands.stats.money import CostFigures

_WEEK = 7 * 86400
_REASONS_SHOWN = 5


class WorkFigures(Struct, frozen=True):
    completed: int
    failed: int
    completions: list[int]  # in each equal period, oldest first
    leases: int
    ready_to_lease_median: float | None
    ready_to_lease_p90: float | None
    waiting: dict[Code, int]  # now, commonest first


class Stats(Result, frozen=True, kw_only=True):
    seconds: float
    red_main: EpisodeFigures | None = None
    reds: RedsReport | None = None
    flaky_jobs: list[FlakyJob] | None = None  # the costliest first
    blockers: EpisodeFigures | None = None
    work: WorkFigures | None = None
    delivery: DeliveryFigures | None = None  # once anything has landed
    cost: CostFigures | None = None  # once any run has reported one

    def describe(self) -> Text:
        return lines(
            say("In the last {}:", duration(self.seconds)),
            _episodes("Red main", "green", self.red_main) if self.red_main else "",
            red_report.describe(self.reds) if self.reds else "",
            _flaky(self.flaky_jobs) if self.flaky_jobs else "",
            _episodes("Other blockers", "clear", self.blockers) if self.blockers else "",
            _work(self.work, self.seconds) if self.work else "",
            _delivery(self.delivery) if self.delivery else "",
            self.cost.describe() if self.cost else "",
        )


async def red_main(txn: Transaction, actor: Actor, since: float = _WEEK) -> Stats:
    found = await episodes.figures(txn, actor.tenant, txn.now - since, red_main=True)
    flaky = await flakes.costliest(txn, actor.tenant, txn.now - since)
    is_in_house = actor.role > Role.READER and not actor.is_overheard
    report = await reds.report(txn, actor.tenant, txn.now - since, is_in_house=is_in_house)
    return Stats(seconds=since, red_main=found, reds=report, flaky_jobs=flaky)


async def blockers(txn: Transaction, actor: Actor, since: float = _WEEK) -> Stats:
    found = await episodes.figures(txn, actor.tenant, txn.now - since, red_main=False)
    return Stats(seconds=since, blockers=found)


async def allocator(txn: Transaction, actor: Actor, since: float = _WEEK) -> Later[Stats]:
    moved = await rollups.totals(txn, actor.tenant, txn.now - since)
    median, p90 = await work.ready_to_lease(txn, actor.tenant, moved.assigned)
    completions = await work.completions(txn, actor.tenant, since)
    landed = await delivery.figures(txn, actor.tenant, txn.now - since)
    cost = await money.figures(txn, actor.tenant, txn.now - since)

    def answer() -> Stats:
        found = WorkFigures(
            completed=moved.completed,
            failed=moved.failed,
            completions=completions,
            leases=moved.assigned,
            ready_to_lease_median=median,
            ready_to_lease_p90=p90,
            waiting=work.waiting(txn.model[Allocator], actor.tenant),
        )
        return Stats(seconds=since, work=found, delivery=landed, cost=cost)

    return Later(answer)


async def everything(txn: Transaction, actor: Actor, since: float = _WEEK) -> Later[Stats]:
    main, others = await red_main(txn, actor, since), await blockers(txn, actor, since)
    tasks = await allocator(txn, actor, since)
    return Later(
        lambda: replace(
            tasks.answer(),
            red_main=main.red_main,
            reds=main.reds,
            flaky_jobs=main.flaky_jobs,
            blockers=others.blockers,
        )
    )


def _episodes(name: str, end: str, found: EpisodeFigures) -> Text:
    if not found.episodes:
        return say("{}: no episodes.", name)
    counted = count(found.episodes, "episode")
    total = [
        f"the latest {counted}" if found.episodes == MOST_EPISODES else counted,
        f"{found.still_open} still open" if found.still_open else "",
        f"{found.dismissed} dismissed" if found.dismissed else "",
    ]
    return lines(
        say("{}: {}.", name, joined(total)),
        say(
            "• Time {}, in all: {}",
            "red" if end == "green" else "blocked",
            duration(found.seconds_open),
        ),
        say("• Time to an owner: {}", _spread(found.to_owner)),
        say("• Time to a fix: {}", _spread(found.to_fix)) if found.to_fix else "",
        say("• Time to {}: {}", end, _spread(found.to_clear)),
        say("• Duplicate fixes avoided: {}", f"{found.duplicates_avoided:,}"),
        say("• Reports turned away: {}", f"{found.turned_away:,}"),
    )


def _flaky(jobs: list[FlakyJob]) -> Text:
    several = len({it.repository for it in jobs}) > 1
    rows = (
        say("• {}: {}, in {}", name, duration(it.seconds), count(it.flakes, "flake"))
        for it in jobs
        for name in [f"{it.job} ({it.repository})" if several else it.job]
    )
    return lines(say("Flaky jobs, by the time that they kept main red:"), *rows)


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return "none yet"
    chart = f" {sparkline(spread.latest)}" if spread.samples > 1 else ""
    return _median_and_p90(spread.median, spread.p90) + chart


def _work(found: WorkFigures, seconds: float) -> Text:
    wait = "none yet"
    if found.ready_to_lease_median is not None and found.ready_to_lease_p90 is not None:
        wait = _median_and_p90(found.ready_to_lease_median, found.ready_to_lease_p90)
    unit, size = ("day", 86400) if seconds >= 2 * 86400 else ("hour", 3600)
    rate = f"{found.completed * size / max(seconds, 1):,.1f} per {unit}"
    top = list(found.waiting.items())[:_REASONS_SHOWN]
    return lines(
        say("Tasks: {} completed, {} failed.", f"{found.completed:,}", f"{found.failed:,}"),
        say("• Throughput: {} {}", rate, sparkline(found.completions)),
        say("• Wait for an agent: {}", wait),
        say("• Waiting now: {}", count(sum(found.waiting.values()), "task")),
        *(f"    {bar(n, top[0][1])} {n:,} {waits.words_for(code)}" for code, n in top),
    )


def _delivery(found: DeliveryFigures) -> Text:
    landed, spent = count(found.landed, "change"), asdict(found.time_spent)
    rework = "none"
    if found.reworked:
        rounds, changes = count(found.rework_rounds, "round"), count(found.reworked, "change")
        rework = f"{rounds}, in {changes}; at most {found.most_rounds} for one"
    total, most = sum(spent.values()), max(spent.values())
    return lines(
        say("Landed: {}{}.", "the latest " * (found.landed == MOST_DELIVERIES), landed),
        say("• Add to main: {}", _median_and_p90(found.add_to_main_median, found.add_to_main_p90)),
        say("• Rework: {}", rework),
        say("• Where a change's time went, on average:") if total else "",
        *(
            f"    {bar(seconds, most)} {seconds / total:.0%} {phase}, {duration(seconds)}"
            for phase, seconds in spent.items()
            if seconds
        ),
    )


def _median_and_p90(median: float, p90: float) -> str:
    return f"median {duration(median)}, p90 {duration(p90)}"
