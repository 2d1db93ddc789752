"""What a run's agent has spent and is doing, which the hub is told as it happens."""

from collections.abc import Mapping
from typing import Any

from onelane.worker.agents.events import Spent


class RunMeter:
    """Written by the thread that listens to the agent, and read by those that call the hub."""

    def __init__(self) -> None:
        self.turns: list[Spent] = []
        self.activity: str | None = None
        self.conversation: dict[str, str] | None = None
        self.pr: int | None = None  # one that the agent opened
        self.is_over_budget = False

    @property
    def spent(self) -> Spent:
        return Spent.total(tuple(self.turns))

    def readings(self) -> dict[str, Any]:
        """As arguments of any of a lease's verbs."""
        usage = _known(self.spent._asdict()) if any(self.spent) else None
        return _known(
            {"usage": usage, "activity": self.activity, "conversation": self.conversation}
        )

    def heed(self, answer: Mapping[str, Any]) -> None:
        self.is_over_budget = answer.get("stop") == "budget"


def _known(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: it for name, it in values.items() if it is not None}
