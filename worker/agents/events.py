"""What an adapter tells the worker, in the same terms for every agent."""

from collections.abc import Collection
from typing import Literal, NamedTuple

RestCause = Literal["limit", "credentials", "overloaded"]


class Began(NamedTuple):
    """The conversation has this id, by which a later turn can resume it."""

    conversation: str


class Doing(NamedTuple):
    """For people to read. With no text, it shows only that the agent is not silent."""

    text: str = ""
    is_tool_call: bool = False  # and not the agent's own words


class ToolAnswered(NamedTuple):
    """`call` is the shell line, or the tool's name. A pull request is recognised from these."""

    call: str
    output: str


class ToolDenied(NamedTuple):
    call: str
    remedy: str  # the setting that would allow it


class Spent(NamedTuple):
    """In this turn so far. Each replaces the last."""

    input_tokens: int = 0  # less those read from a cache
    cached_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None

    @classmethod
    def total(cls, parts: Collection["Spent"]) -> "Spent":
        priced = [it.dollars for it in parts if it.dollars is not None]
        return cls(
            sum(it.input_tokens for it in parts),
            sum(it.cached_tokens for it in parts),
            sum(it.output_tokens for it in parts),
            sum(priced) if priced else None,
        )

    def since(self, earlier: "Spent") -> "Spent":
        if any((now or 0) < (then or 0) for now, then in zip(self, earlier, strict=True)):
            return self  # the agent began its count again
        return Spent(
            self.input_tokens - earlier.input_tokens,
            self.cached_tokens - earlier.cached_tokens,
            self.output_tokens - earlier.output_tokens,
            self.dollars and round(self.dollars - (earlier.dollars or 0), 9),
        )


class ConversationSpent(NamedTuple):
    """In place of `Spent`, from an agent whose count includes the turns before it was resumed."""

    total: Spent


class TurnFinished(NamedTuple):
    """The agent's last message, whole. It says nothing about whether the work was done."""

    message: str


class TurnFailed(NamedTuple):
    why: str


class Outage(NamedTuple):
    """A usage limit, bad credentials or an overloaded service: no task would fare better."""

    why: str
    resets_at: float | None = None  # in seconds since the epoch
    cause: RestCause = "limit"


class OutOfMoney(NamedTuple):
    """The agent stopped itself at `AgentTurn.dollars`."""


TurnEnding = TurnFinished | TurnFailed | Outage | OutOfMoney
AgentEvent = Began | Doing | ToolAnswered | ToolDenied | Spent | ConversationSpent | TurnEnding
