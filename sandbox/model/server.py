"""The server: it records each request, and answers with the next step of a script."""

import asyncio
from collections import deque
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from aiohttp import web

from onelane.sandbox.model.dialects import (
    AnthropicMessages,
    Dialect,
    GeminiContent,
    OpenAiResponses,
)
from onelane.sandbox.model.homes import furnish
from onelane.sandbox.model.requests import ModelRequest
from onelane.sandbox.model.steps import (
    BadKey,
    Outage,
    Say,
    Shell,
    Silence,
    Step,
    ToolUse,
    UsageLimit,
)

_ROUTES: dict[str, Dialect] = {
    "/v1/messages": AnthropicMessages(),
    "/v1/responses": OpenAiResponses(),
    "/{version}/models/{model}:streamGenerateContent": GeminiContent(streamed=True),
    "/{version}/models/{model}:generateContent": GeminiContent(streamed=False),
}


class _Script(NamedTuple):
    cue: str
    steps: deque[Step]


class ScriptedModel:
    def __init__(self) -> None:
        self.url = ""
        self.requests: list[ModelRequest] = []
        self._scripts: list[_Script] = []
        app = web.Application(client_max_size=64 << 20)
        for path, dialect in _ROUTES.items():
            app.router.add_post(path, partial(self._serve, dialect))
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def settings(self, home: Path) -> dict[str, str]:
        """Furnish a fresh home, and return the variables that send any of the agents here."""
        return furnish(home, self.url)

    def script(self, *steps: Step, cue: str = "") -> None:
        """Add steps, each for one request of a conversation in which the user has said `cue`.

        A request gets the next step of the oldest script that fits it and is not used up.
        """
        self._scripts.append(_Script(cue, deque(steps)))

    @property
    def unused(self) -> list[Step]:
        return [step for script in self._scripts for step in script.steps]

    def clear(self) -> None:
        """Drop every script, which also ends an outage."""
        self._scripts.clear()

    def _next_step(self, request: ModelRequest) -> Step:
        said = request.said_by("user")
        for cue, steps in self._scripts:
            if steps and cue in said:
                return steps[0] if isinstance(steps[0], Outage) else steps.popleft()
        return Say("My script has no more steps.")

    async def _serve(self, dialect: Dialect, call: web.Request) -> web.Response:
        body = await call.json()
        model = call.match_info.get("model") or body["model"]
        request = ModelRequest(model, list(dialect.conversation(body)), dialect.tools(body), body)
        if not request.tools:  # not the work itself, but a title or a summary for it
            return dialect.answer(Say("Scripted work"), body)
        self.requests.append(request)
        match step := self._next_step(request):
            case Say():
                return dialect.answer(step, body)
            case Shell(command):
                return dialect.answer(_as_offered(dialect.shell(command), request.tools), body)
            case ToolUse():
                return dialect.answer(_as_offered(step, request.tools), body)
            case UsageLimit() | BadKey():
                return dialect.refuse(step)
            case Silence():
                never: asyncio.Future[web.Response] = asyncio.Future()
                return await never


def _as_offered(use: ToolUse, tools: list[str]) -> ToolUse:
    """A tool that was not offered is called all the same, so that the agent refuses it."""
    fitting = (name for name in tools if name.lower().endswith(use.name.lower()))
    return replace(use, name=min(fitting, key=len, default=use.name))
