"""Any agent that speaks the Agent Client Protocol on its standard input and output."""

import asyncio
from typing import IO

from onelane.worker.agents import foreign_settings
from onelane.worker.agents.acp.client import AcpClient
from onelane.worker.agents.acp.dialogue import converse
from onelane.worker.agents.adapter import Adapter, AgentCommand, AgentTurn, Tell
from onelane.worker.agents.events import Doing

_IGNORING = "Its project settings are ignored, since they differ from the worker's own checkout's."


class AcpAgent(Adapter):
    client = AcpClient  # a known agent has its own, which knows its habits
    project_settings: tuple[str, ...] = ()  # which a known agent ignores if they are foreign

    def command(self, turn: AgentTurn) -> AgentCommand:
        return AgentCommand([self.program, *self.arguments], turn.variables)

    def converse(self, turn: AgentTurn, stdin: IO[bytes], stdout: IO[bytes], tell: Tell) -> None:
        if foreign_settings.are_in(turn.folder, self.project_settings):
            tell(Doing(_IGNORING))
        asyncio.run(converse(self.client(turn, tell), stdin, stdout))
