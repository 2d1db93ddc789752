"""Prometheus metrics. A gauge describes the seat, and a counter this replica."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from types import SimpleNamespace

import aiohttp
from prometheus_client import CollectorRegistry, Counter, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from onelane.bot.core import replicas
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import WriterCounters
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.claims.rows import Bridge
from onelane.bot.scheduling.ledger import Series
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks.costs import Cost


class Metrics(Collector):
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._readings: list[Metric] = []
        self._slack_calls = Counter(
            "onelane_slack_calls",
            "Calls to Slack's Web API, by HTTP status. 0 is no answer.",
            ("method", "status"),
            registry=self._registry,
        )
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    def collect(self) -> list[Metric]:
        return self._readings

    def render(self, readings: list[Metric]) -> bytes:
        self._readings = readings
        return generate_latest(self._registry)

    def slack_trace(self, api_url: str) -> aiohttp.TraceConfig:
        async def count(
            session: aiohttp.ClientSession,
            context: SimpleNamespace,
            call: aiohttp.TraceRequestEndParams | aiohttp.TraceRequestExceptionParams,
        ) -> None:
            if str(call.url).startswith(api_url):  # any other URL is a secret
                answered = isinstance(call, aiohttp.TraceRequestEndParams) and call.response.status
                self._slack_calls.labels(call.url.name, int(answered)).inc()

        trace = aiohttp.TraceConfig()
        trace.on_request_end.append(count)
        trace.on_request_exception.append(count)
        return trace


async def of_seat(txn: Transaction) -> list[Metric]:
    model = txn.model
    allocator, outbox = model[Allocator], model[Outbox]
    agents = allocator.agents.rows.values()
    hidden = sum(
        id in allocator.tasks.rows for it in allocator.backlog.staged_imports for id in it.tasks
    )
    sizes = {
        "revision": ("Commits since the seat began.", model.revision),
        "replicas": ("Live hub processes.", len(await replicas.roster(txn))),
        "tasks": ("Unfinished tasks.", len(allocator.tasks.rows) - hidden),
        "leases": ("Live leases.", len(allocator.leases.rows)),
        "agents": ("Agents heard from lately.", sum(agent.fresh for agent in agents)),
        "slots": ("Their slots.", sum(agent.slots for agent in agents if agent.fresh)),
        "agents_resting": ("Agents that are resting.", sum(bool(it.rests_until) for it in agents)),
        "alarms": ("Open alarms.", len(outbox.alarms.rows)),
        "notices": ("Messages not yet sent.", sum(it.due_at is not None for it in outbox.notices)),
    }
    if Blockers in model:  # while its step is set aside, the alarm must still be scraped
        blockers = model[Blockers]
        sizes["blockers"] = ("Open blockers, red main included.", len(blockers.episodes.rows))
        sizes["owners"] = ("Blockers with an owner.", sum(it.is_won for it in blockers.tenures))
    ages = {board.channel: txn.now - board.read_at for board in model[Bridge].boards}
    return [
        *(gauge(name, words, value) for name, (words, value) in sizes.items()),
        labelled("board_age_seconds", "Time since a board was read whole.", "channel", ages),
        *_of_costs(allocator),
    ]


def _of_costs(allocator: Allocator) -> list[Metric]:
    costs = defaultdict[str, Cost](Cost)
    for total in allocator.ledger.totals.rows.values():
        if total.series is Series.PROJECT_EVER:
            costs[total.name] += total.cost
    tokens = CounterMetricFamily("onelane_tokens", "Tokens used.", labels=["project", "kind"])
    dollars = CounterMetricFamily("onelane_cost_dollars", "Reported cost.", labels=["project"])
    for project, cost in costs.items():
        tokens.add_metric([project, "input"], cost.input_tokens)
        tokens.add_metric([project, "cached"], cost.cached_tokens)
        tokens.add_metric([project, "output"], cost.output_tokens)
        if cost.dollars is not None:
            dollars.add_metric([project], cost.dollars)
    unpriced = {project: cost.unpriced_runs for project, cost in costs.items()}
    return [
        tokens,
        dollars,
        labelled("unpriced_runs", "Runs of unknown cost.", "project", unpriced),
    ]


def of_replica(tally: WriterCounters, loop_failures: Mapping[str, int]) -> Iterator[Metric]:
    for name, words, value in (
        ("operations", "Reads and writes answered.", tally.operations),
        ("transactions", "The transactions that they shared.", tally.transactions),
        ("transaction_seconds", "Time in transactions, waits included.", tally.seconds),
        ("transaction_failures", "Transactions that failed.", tally.failures),
        ("model_loads", "Times that the seat was loaded whole.", tally.loads),
    ):
        yield CounterMetricFamily(f"onelane_{name}", words, value)
    failures = CounterMetricFamily("onelane_loop_failures", "Unexpected errors.", labels=["loop"])
    for name, count in loop_failures.items():
        failures.add_metric([name], count)
    yield failures


def gauge(name: str, words: str, value: float) -> Metric:
    return GaugeMetricFamily(f"onelane_{name}", words, value)


def labelled(name: str, words: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"onelane_{name}", words, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
