"""Agents that take a prompt on standard input, and then print one JSON event on each line."""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Any

from onelane.worker.agents.adapter import Adapter, AgentTurn, Tell
from onelane.worker.agents.events import AgentEvent, Doing

Printed = dict[str, Any]
Translate = Callable[[Printed], Iterable[AgentEvent]]


class StreamAdapter(Adapter):
    @abstractmethod
    def translator(self, turn: AgentTurn) -> Translate:
        """A new one, which may remember the turn's earlier events."""

    def converse(self, turn: AgentTurn, stdin: IO[bytes], stdout: IO[bytes], tell: Tell) -> None:
        with suppress(BrokenPipeError), stdin:  # it has exited, and its output says why
            stdin.write(turn.prompt.encode(errors="replace"))
        translate = self.translator(turn)
        for line in stdout:
            text = line.decode(errors="replace")
            try:
                printed = json.loads(text)
            except ValueError:
                printed = None
            if isinstance(printed, dict):
                for event in (Doing(), *translate(printed)):
                    tell(event)
            elif not text.startswith("{"):  # a wrapper's banner, and not an event cut short
                tell(Doing(text))
