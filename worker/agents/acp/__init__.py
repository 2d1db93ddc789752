"""Any agent that speaks the Agent Client Protocol on its standard input and output."""

import asyncio
from typing import IO

from onelane.worker.agents.acp.client import AcpClient
from onelane.worker.agents.acp.dialogue import converse
from onelane.worker.agents.adapter import Adapter, AgentCommand, AgentTurn, Tell


class AcpAgent(Adapter):
    client = AcpClient  # a known agent has its own, which knows its habits

    def command(self, turn: AgentTurn) -> AgentCommand:
        return AgentCommand([self.program, *self.arguments], turn.variables)

    def converse(self, turn: AgentTurn, stdin: IO[bytes], stdout: IO[bytes], tell: Tell) -> None:
        asyncio.run(converse(self.client(turn, tell), stdin, stdout))
