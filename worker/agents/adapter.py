"""The interface to a coding agent. One turn is one process, which is given one prompt.

The worker starts, watches and stops the process, and reads the verdict from the last message.
An adapter only says how to start it, and translates what passes over its pipes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, NamedTuple

from onelane.worker.agents import foreign_settings
from onelane.worker.agents.events import AgentEvent

Tell = Callable[[AgentEvent], None]


class AgentTurn(NamedTuple):
    prompt: str
    folder: Path  # where the agent works
    scratch: Path  # the run's own folder, with its task and result files. It goes with the run
    variables: Mapping[str, str]
    may_edit: bool = True  # a reviewer may not
    resume: str | None = None  # the id of a conversation to continue
    dollars: float | None = None  # what is left of the budget
    may_publish: bool = False  # it must push or open a pull request itself, so it needs the network


class AgentCommand(NamedTuple):
    words: Sequence[str]
    variables: Mapping[str, str]  # its whole environment


class BadArguments(Exception):
    """The user's, found when an adapter is made."""


class Adapter(ABC):
    """One is shared by all of a worker's slots, whose turns run at once."""

    project_settings: tuple[str, ...] = ()  # patterns of the files that a branch may not bring

    def __init__(self, name: str, words: Sequence[str]) -> None:
        self.name = name
        self.program, *self.arguments = words  # its whole path, and what the user added

    @abstractmethod
    def command(self, turn: AgentTurn) -> AgentCommand:
        """It may write files in `turn.scratch`."""

    def ignores_the_project(self, turn: AgentTurn) -> bool:
        return foreign_settings.are_in(turn.folder, self.project_settings)

    def around(self, turn: AgentTurn) -> AbstractContextManager[None]:
        """Entered before the process starts, and left once nothing remains of it."""
        return nullcontext()

    @abstractmethod
    def converse(self, turn: AgentTurn, stdin: IO[bytes], stdout: IO[bytes], tell: Tell) -> None:
        """Give the prompt, and tell what happens, up to a `TurnEnding`, on a thread of its own.

        It must return when `stdout` ends. Once it returns, or tells `Outage`, the process is
        stopped. A resumed turn that fails before `Began` is run again as a new conversation.
        """
