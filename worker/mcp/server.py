"""`onelane mcp`."""

import json
import os
import signal
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from onelane.worker.client.hub import Answer, HubRefused, HubUnreachable
from onelane.worker.mcp.lane import SessionLanes, VerbSchemas
from onelane.worker.mcp.tools import Tool, tools_for

_TAKING_WORK = ("next_task", "finish_task")
_INSTRUCTIONS = (
    "Onelane keeps one owner on each blocker, and leases each task to one agent. If CI fails on "
    "main, call report_blocker before you touch it, and fix it only on the verdict `yours`. "
    "Take work with next_task, and end it with finish_task."
)


def serve(lane: str | None, verbs: VerbSchemas) -> None:
    async def over_stdio() -> None:
        server = build(lane, verbs, owns_process=True)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(over_stdio)


def build(
    name: str | None, verbs: VerbSchemas, *, owns_process: bool = False
) -> Server[SessionLanes]:
    @asynccontextmanager
    async def session(server: Server[SessionLanes]) -> AsyncIterator[SessionLanes]:
        async with anyio.create_task_group() as tasks:
            lanes = SessionLanes(name, verbs, tasks)
            if owns_process:
                tasks.start_soon(_leave_on_signal, lanes)
            yield lanes
            tasks.cancel_scope.cancel()
        await _leave(lanes)

    return Server(
        "onelane",
        version=version("onelane"),
        instructions=_INSTRUCTIONS,
        lifespan=session,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )


async def _leave_on_signal(lanes: SessionLanes) -> None:
    """Some clients end a server with a signal, and leave its standard input open."""
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        number = await anext(signals)
        await _leave(lanes)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


async def _leave(lanes: SessionLanes) -> None:
    """A session's name ends with it, so its task need not wait for the lease to run out."""
    for lane in (it for it in lanes.all if it.has_joined and not it.is_named):
        try:
            await lane.call("agent leave")
        except (HubRefused, HubUnreachable) as error:
            print(f"{lane.name} could not hand its work back: {error}", file=sys.stderr)


def _offered(lanes: SessionLanes) -> dict[str, Tool]:
    """Under `onelane work`, the wrapper takes and finishes this lane's tasks."""
    is_wrapped = "ONELANE_TASK_FILE" in os.environ
    return {
        it.name: it for it in tools_for(lanes.verbs) if not (is_wrapped and it.name in _TAKING_WORK)
    }


async def _list_tools(
    context: ServerRequestContext[SessionLanes], params: object
) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.is_read_only, destructive_hint=False
                ),
            )
            for tool in _offered(context.lifespan_context).values()
        ]
    )


async def _call_tool(
    context: ServerRequestContext[SessionLanes], params: types.CallToolRequestParams
) -> types.CallToolResult:
    lanes = context.lifespan_context
    if (tool := _offered(lanes).get(params.name)) is None:
        raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name}.")
    lane = lanes.speaking(None)
    try:
        arguments = _checked(tool, params.arguments or {})
        name = str(arguments.pop("lane", ""))
        lane = lanes.speaking(lanes.for_session("codex", _codex_session(params)) or name)
        answer = await tool.run(lane, arguments)
    except HubRefused as refusal:
        answer = {"error": {"code": refusal.code, "message": refusal.message}}
    except HubUnreachable as error:
        answer = {"error": {"code": "unreachable", "message": str(error)}}
    return _result(answer, lane.attend())


def _codex_session(params: types.CallToolRequestParams) -> str | None:
    """Codex says it with each call. The other agents' hooks fill in `lane`."""
    turn = dict(params.meta or {}).get("x-codex-turn-metadata")
    return turn.get("session_id") if isinstance(turn, dict) else None


def _checked(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The hub checks the values. The names are checked here, since the SDK leaves that to us."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if unknown := given.keys() - tool.arguments.keys():
        raise HubRefused("invalid", f"{tool.name} takes no {min(unknown)}.")
    if missing := [name for name in tool.required if name not in given]:
        raise HubRefused("invalid", f"{tool.name} needs {', '.join(missing)}.")
    return given


def _result(answer: Answer, news: list[str]) -> types.CallToolResult:
    answer = {name: value for name, value in answer.items() if name != "exit_code"}
    if news:
        answer["news"] = news
    text = types.TextContent(type="text", text=json.dumps(answer, ensure_ascii=False))
    return types.CallToolResult(
        content=[text], structured_content=answer, is_error="error" in answer
    )
