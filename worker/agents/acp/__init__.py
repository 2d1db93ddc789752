"""Any agent that speaks the Agent Client Protocol on its standard input and output."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from onelane.worker.agents import litter
from onelane.worker.agents.acp.client import AcpClient
from onelane.worker.agents.acp.dialogue import converse
from onelane.worker.agents.adapter import Adapter, AgentCommand, AgentTurn, Tell
from onelane.worker.agents.events import AgentEvent, Began


class AcpAgent(Adapter):
    client = AcpClient  # a known agent has its own, which knows its habits

    def __init__(self, name: str, words: Sequence[str]) -> None:
        super().__init__(name, words)
        self._originals: dict[Path, Mapping[Path, bytes]] = {}  # by a starting turn's scratch

    def command(self, turn: AgentTurn) -> AgentCommand:
        return AgentCommand([self.program, *self.arguments], turn.variables)

    @contextmanager
    def around(self, turn: AgentTurn) -> Iterator[None]:
        """Whatever its name, since `--acp` may run opencode too."""
        with litter.of_opencode(turn.folder) as self._originals[turn.scratch]:
            try:
                yield
            finally:
                self._restore(turn)

    def converse(self, turn: AgentTurn, stdin: IO[bytes], stdout: IO[bytes], tell: Tell) -> None:
        def hear(event: AgentEvent) -> None:
            if isinstance(event, Began):
                self._restore(turn)
            tell(event)

        asyncio.run(converse(self.client(turn, hear), stdin, stdout))

    def _restore(self, turn: AgentTurn) -> None:
        """Until its session opens there has been no prompt, so any edit is the program's own."""
        for path, original in self._originals.pop(turn.scratch, {}).items():
            if path.is_file() and path.read_bytes() != original:
                path.write_bytes(original)
