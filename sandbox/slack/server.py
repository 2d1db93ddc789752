"""The HTTP side: decode each request, log it, and pass it through the fault switches."""

import json
from collections.abc import Callable
from email.utils import formatdate
from http import HTTPStatus

from aiohttp import web

from onelane.sandbox.slack.faults import Fault
from onelane.sandbox.slack.limits import RateLimits
from onelane.sandbox.slack.model import Call, Json, SlackError
from onelane.sandbox.slack.sockets import hang_up
from onelane.sandbox.slack.surfaces import Surfaces
from onelane.sandbox.slack.webapi import WebApi
from onelane.sandbox.slack.workspace import Workspace

_REFUSALS = ("outage", "rate_limit", "server_error", "error")
_JSON_ARGS = {"attachments", "blocks", "metadata", "view"}


class Server:
    def __init__(self, workspace: Workspace, surfaces: Surfaces, limits: RateLimits) -> None:
        self.calls: list[Call] = []
        self._workspace = workspace
        self._surfaces = surfaces
        self._limits = limits
        self._faults = workspace.sockets.faults
        self._api = WebApi(workspace, surfaces)
        app = web.Application(client_max_size=16 * 2**20)
        app.router.add_route("*", "/api/{method}", self._serve_method)
        app.router.add_post("/respond/{id}", self._serve_response_url)
        app.router.add_get("/link", workspace.sockets.serve)
        app.on_response_prepare.append(self._stamp)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    async def start(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self._workspace.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def stop(self) -> None:
        self._faults.clear()
        self._faults.outage()
        await self._runner.cleanup()

    async def _stamp(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers["Date"] = formatdate(self._workspace.now(), usegmt=True)

    async def _serve_method(self, request: web.Request) -> web.Response:
        args = await _arguments(request)
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer").strip()
        token = args.pop("token", bearer)
        app = self._api.owner(token)
        call = Call(app, request.match_info["method"], args)
        response = await self._run(request, call, lambda: self._api.call(call.method, token, args))
        if app:
            scopes = app.scopes if token == app.bot_token else ["connections:write"]
            response.headers["x-oauth-scopes"] = ",".join(scopes)
        return response

    async def _serve_response_url(self, request: web.Request) -> web.Response:
        id = request.match_info["id"]
        reply = self._surfaces.replies.get(id)
        call = Call(reply.app if reply else None, "response_url", await _arguments(request))
        response = await self._run(request, call, lambda: self._surfaces.respond(id, call.args))
        if call.answer and not call.answer["ok"]:
            response.set_status(404 if call.answer["error"].endswith("_url") else 400)
        return response

    async def _run(
        self, request: web.Request, call: Call, work: Callable[[], Json]
    ) -> web.Response:
        self.calls.append(call)
        self._workspace.activity.wake()
        if refusal := self._take(call, *_REFUSALS) or self._over_limit(call):
            return _refusal(refusal)
        if late := self._take(call, "late_write"):
            self._workspace.activity.spawn(self._perform_late(late, call, work))
            hang_up(request)
            return web.Response()
        self._perform(call, work)
        if slow := self._take(call, "slow"):
            await slow.hold()
        if self._take(call, "lose_answer"):
            hang_up(request)
        return web.json_response(call.answer)

    def _take(self, call: Call, *kinds: str) -> Fault | None:
        if fault := self._faults.take(call.app, call.method, *kinds):
            call.fault = fault.kind
        return fault

    def _over_limit(self, call: Call) -> Fault | None:
        if call.app is None or call.method == "response_url":
            return None
        is_post = call.method == "chat.postMessage"
        channel = self._api.channel_id(call.app, call.args) if is_post else None
        if not (seconds := self._limits.retry_after(call.app, call.method, channel)):
            return None
        call.fault = "rate_limit"
        return Fault(call.fault, detail=f"{seconds:g}")

    def _perform(self, call: Call, work: Callable[[], Json]) -> None:
        try:
            call.answer = {"ok": True} | work()
        except SlackError as refusal:
            call.answer = refusal.body
        self._workspace.activity.wake()

    async def _perform_late(self, fault: Fault, call: Call, work: Callable[[], Json]) -> None:
        await fault.hold()
        self._perform(call, work)


async def _arguments(request: web.Request) -> Json:
    try:
        is_json = request.content_type == "application/json" and request.body_exists
        args = {**request.query, **await (request.json() if is_json else request.post())}
        return {
            key: json.loads(value) if key in _JSON_ARGS and isinstance(value, str) else value
            for key, value in args.items()
        }
    except (ValueError, TypeError):
        body = json.dumps(SlackError("invalid_json").body)
        raise web.HTTPOk(text=body, content_type="application/json") from None


def _refusal(fault: Fault) -> web.Response:
    if fault.kind == "error":
        return web.json_response(SlackError(fault.detail).body)
    if fault.kind == "rate_limit":
        headers = {"Retry-After": fault.detail}
        return web.json_response(SlackError("ratelimited").body, status=429, headers=headers)
    phrase = HTTPStatus(fault.status).phrase
    text = f"<html><h1>{phrase}</h1></html>" if fault.detail == "text/html" else phrase
    return web.Response(status=fault.status, text=text, content_type=fault.detail)
