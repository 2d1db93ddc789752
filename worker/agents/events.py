"""What an adapter tells the worker, in the same terms for every agent."""

from typing import NamedTuple


class Began(NamedTuple):
    """The conversation has this id, by which a later turn can resume it."""

    conversation: str


class Doing(NamedTuple):
    """For people to read. With no text, it shows only that the agent is not silent."""

    text: str = ""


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


class TurnFinished(NamedTuple):
    """The agent's last message, whole. It says nothing about whether the work was done."""

    message: str


class TurnFailed(NamedTuple):
    why: str


class Unavailable(NamedTuple):
    """A usage limit, bad credentials or an overloaded service: no task would fare better."""

    why: str
    resets_at: float | None = None  # in seconds since the epoch


class OutOfMoney(NamedTuple):
    """The agent stopped itself at `Turn.dollars`."""


TurnEnding = TurnFinished | TurnFailed | Unavailable | OutOfMoney
AgentEvent = Began | Doing | ToolAnswered | ToolDenied | Spent | TurnEnding
