"""A verdict as the last line of a message, which any agent can give with no tool or permission."""

import re
from collections.abc import Collection
from typing import TypeVar

T = TypeVar("T", bound=str)

_LINE = re.compile(r"[\s*_`#]*outcome[\s*_`]*:[\s*_`]*(no.change|[a-z]+)[\s*_`.]*(.*)", re.I)


def outcome_line(outcome: str) -> str:
    return f"OUTCOME: {outcome}"


def split_outcome(message: str, allowed: Collection[T]) -> tuple[T | None, str]:
    """The outcome, if one is plainly stated, and the rest of the message.

    Only the last line counts, since any other may be a quotation.
    """
    summary, _, last = message.strip().rpartition("\n")
    if stated := _LINE.fullmatch(last):
        outcome, more = re.sub("[^a-z]", "_", stated[1].lower()), stated[2].lstrip("-—:, ")
        is_qualified = outcome in ("done", "no_change") and more  # "done, if you add a test"
        if (known := next((it for it in allowed if it == outcome), None)) and not is_qualified:
            return known, f"{summary}\n{more}".strip()
    return None, message.strip()
