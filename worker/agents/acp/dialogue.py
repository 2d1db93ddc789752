"""Our side's requests in one turn: greet the agent, open a session, and give the prompt."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, cast

from acp import PROTOCOL_VERSION, Client, RequestError, connect_to_agent
from acp.client.connection import ClientSideConnection
from acp.schema import TextContentBlock

from onelane.worker.agents.acp.bookmark import Bookmark
from onelane.worker.agents.acp.client import AcpClient
from onelane.worker.agents.events import TurnEnding, TurnFailed, TurnFinished
from onelane.worker.agents.outages import ending_for

# The protocol's own codes, as the statuses of HTTP. Gemini gives a status as its code.
_STATUSES = {-32000: 401, -32003: 429, -32004: 503}
# The protocol has no way to give a reason with a refusal.
_ABOUT_REFUSALS = (
    "If a tool call is cancelled or rejected, Onelane refused it: do not work around that. For a "
    "shell command, `onelane guard -- 'COMMAND'` says why."
)
_CUT_SHORT = {
    "max_tokens": "It ran out of room in its context.",
    "max_turn_requests": "It reached its limit of steps, or was going in circles.",
    "refusal": "The model refused to go on.",
    "cancelled": "It cancelled its own turn.",
}


async def converse(client: AcpClient, stdin: IO[bytes], stdout: IO[bytes]) -> None:
    ending: TurnEnding
    try:
        async with _connected(client, stdin, stdout) as agent:
            ending = await _take_turn(agent, client)
    except RequestError as error:
        details = error.data.get("details") if isinstance(error.data, dict) else error.data
        words = f"{error}: {details}" if details else str(error)
        ending = ending_for(words, _STATUSES.get(error.code, error.code))
    except ConnectionError:
        return  # it has exited, and the worker says how
    client.tell(ending)


async def _take_turn(agent: ClientSideConnection, client: AcpClient) -> TurnEnding:
    turn = client.turn
    bookmark = Bookmark.read(turn.resume) if turn.resume else None
    if bookmark and not bookmark.is_for(turn.folder):
        return TurnFailed("Its conversation was in another folder.")
    can = (await agent.initialize(PROTOCOL_VERSION)).agent_capabilities
    folder = str(turn.folder)
    if bookmark:
        # Loading replays the whole conversation to us, which resuming does not.
        resumes = can and can.session_capabilities and can.session_capabilities.resume
        reopen = agent.resume_session if resumes else agent.load_session
        await reopen(session_id=bookmark.session, cwd=folder, mcp_servers=[*client.mcp_servers()])
    else:
        opened = await agent.new_session(folder, mcp_servers=[*client.mcp_servers()])
        bookmark = Bookmark.of(opened.session_id, turn.folder)
    client.begin(bookmark)
    prompt = TextContentBlock(type="text", text=f"{_ABOUT_REFUSALS}\n\n{turn.prompt}")
    answer = await agent.prompt(bookmark.session, [prompt])
    message = client.end_message()
    if why := _CUT_SHORT.get(answer.stop_reason):
        return TurnFailed(f"{why}\n\n{message}".strip())
    return TurnFinished(message)


@asynccontextmanager
async def _connected(
    client: AcpClient, stdin: IO[bytes], stdout: IO[bytes]
) -> AsyncIterator[ClientSideConnection]:
    """On copies of the pipes, which asyncio closes: the worker closes its own."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    reading, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(os.dup(stdout.fileno()), "rb")
    )
    writing, flow = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()),
        os.fdopen(os.dup(stdin.fileno()), "wb"),
    )
    writer = asyncio.StreamWriter(writing, flow, None, loop)
    agent = connect_to_agent(
        cast(Client, client),
        writer,
        reader,
        use_unstable_protocol=True,
        observers=[client.overhear],
    )
    try:
        yield agent
    finally:
        await agent.close()
        writing.close()
        reading.close()
