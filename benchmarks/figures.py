"""Samples and goals, as the lines of a Markdown table."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

HEADING = "| Work | Onelane | Against | Ratio | Goal | Result |\n|---|---|---|---|---|---|"

_SCALES = {"ms": 1e3, "MB": 1e-6, "%": 100}  # from seconds, bytes and fractions


class Goal(NamedTuple):
    limit: float
    is_floor: bool

    def cells(self, value: float, unit: str) -> tuple[str, str]:
        is_met = value >= self.limit if self.is_floor else value <= self.limit
        sign = "≥" if self.is_floor else "≤"
        return f"{sign} {self.limit:,g}{unit}", "met" if is_met else "**missed**"


def at_least(limit: float) -> Goal:
    return Goal(limit, is_floor=True)


def at_most(limit: float) -> Goal:
    return Goal(limit, is_floor=False)


def alone(work: str, unit: str, ours: Sequence[float], goal: Goal | None = None) -> str:
    verdict = goal.cells(median(ours) * _SCALES.get(unit, 1), f" {unit}") if goal else ("", "")
    return _line(work, _spread(ours, unit), "", "", *verdict)


def versus(
    work: str,
    unit: str,
    ours: Sequence[float],
    peer: str,
    theirs: Sequence[float],
    goal: Goal | None,
) -> str:
    ratio = median(ours) / median(theirs)
    against = f"{peer}: {_spread(theirs, unit)}"
    verdict = goal.cells(ratio, "x") if goal else ("", "")
    return _line(work, _spread(ours, unit), against, f"{ratio:.2f}x", *verdict)


def _spread(samples: Sequence[float], unit: str) -> str:
    scaled = (pick(samples) * _SCALES.get(unit, 1) for pick in (median, min, max))
    middle, low, high = (f"{it:,.0f}" if it >= 100 else f"{it:.3g}" for it in scaled)
    return f"{middle} {unit} ({low} to {high})"


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
