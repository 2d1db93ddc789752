"""The interface to a coding agent. One turn is one process, which is given one prompt.

The worker starts, watches and stops the process, and reads the verdict from the last message.
An adapter only says how to start it, and translates what passes over its pipes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from onelane.worker.agents.events import AgentEvent

Tell = Callable[[AgentEvent], None]


class Turn(NamedTuple):
    prompt: str
    folder: Path  # where the agent works
    scratch: Path  # the run's own folder, with its task and result files. It goes with the run
    variables: Mapping[str, str]
    may_edit: bool = True  # a reviewer may not
    resume: str | None = None  # the id of a conversation to continue
    dollars: float | None = None  # what is left of the budget


class AgentCommand(NamedTuple):
    words: Sequence[str]
    variables: Mapping[str, str]  # its whole environment


class Adapter(ABC):
    """One is shared by all of a worker's slots, so it keeps nothing about a turn."""

    def __init__(self, name: str, words: Sequence[str]) -> None:
        self.name = name
        self.program, *self.arguments = words  # its whole path, and what the user added

    @abstractmethod
    def command(self, turn: Turn) -> AgentCommand:
        """It may write files in `turn.scratch`."""

    @abstractmethod
    def converse(self, turn: Turn, stdin: IO[bytes], stdout: IO[bytes], tell: Tell) -> None:
        """Give the prompt, and tell what happens, up to a `TurnEnding`, on a thread of its own.

        It must return when `stdout` ends. Once it returns, or tells `Unavailable`, the process is
        stopped. A resumed turn that fails before `Began` is run again as a new conversation.
        """
