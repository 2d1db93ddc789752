"""Tokens and dollars. What an agent did not report is unknown, and is never taken for nothing."""

from collections.abc import Iterable

from msgspec import Struct

from onelane.bot.core.text import count


class Cost(Struct, frozen=True):
    """Of one run, or of many."""

    input_tokens: int = 0  # not counting the cached
    cached_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None  # None unless some run reported any
    runs: int = 0
    unpriced_runs: int = 0  # those that `dollars` leaves out

    def __add__(self, other: "Cost") -> "Cost":
        priced = [it.dollars for it in (self, other) if it.dollars is not None]
        return Cost(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            round(sum(priced), 6) if priced else None,
            self.runs + other.runs,
            self.unpriced_runs + other.unpriced_runs,
        )

    @property
    def is_known(self) -> bool:
        """In part, at least."""
        return bool(self.dollars) or (self.dollars is not None and not self.unpriced_runs)

    @property
    def price(self) -> str:
        if self.dollars is None or not self.is_known:
            return "unknown"
        unknown = f" and {count(self.unpriced_runs, 'run')} of unknown cost"
        return money(self.dollars) + unknown * bool(self.unpriced_runs)

    @property
    def tokens(self) -> str:
        counts = {"in": self.input_tokens, "cached": self.cached_tokens, "out": self.output_tokens}
        return ", ".join(f"{number:,} {kind}" for kind, number in counts.items() if number)

    def describe(self) -> str:
        return f"{self.price} (tokens: {self.tokens})" if self.tokens else self.price


NO_COST = Cost()


def total(costs: Iterable[Cost]) -> Cost:
    return sum(costs, NO_COST)


def money(dollars: float) -> str:
    return "under $0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"
