"""What every route shares: credentials, quota, ETags, paging and faults."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha1
from secrets import token_hex
from typing import NamedTuple

import jwt
from aiohttp import web

from onelane.sandbox.github import issue_routes
from onelane.sandbox.github.hosted import HostedRepository
from onelane.sandbox.github.model import ApiError
from onelane.sandbox.github.pull_routes import PULL_ROUTES, graphql
from onelane.sandbox.github.repository import TOKEN_OWNER, Repository
from onelane.sandbox.github.routes import ROUTES, Download, Paged, Route, found

QUOTA = 5_000


class Call(NamedTuple):
    method: str
    path: str  # with its query
    status: int

    @property
    def is_counted(self) -> bool:
        """Against the REST quota. GraphQL has one of its own."""
        return self.status != 304 and not self.path.endswith("/graphql")


@dataclass(eq=False)
class Fault:
    """What the calls that match `pattern` get: an error, or an answer from an old copy."""

    pattern: str
    error: ApiError | None = None
    old: dict[str, Repository] = field(default_factory=dict)
    is_late: bool = False  # the call takes effect, and only its answer is lost


class Server:
    def __init__(self) -> None:
        self.repositories: dict[str, Repository] = {}
        self.tokens: set[str] = set()
        self.app_keys: dict[str, str] = {}
        self.denied: set[str] = set()
        self.faults: list[Fault] = []
        self.calls: list[Call] = []
        self.called = asyncio.Event()
        self.downloads: list[str] = []
        self.downloads_url = ""
        self.remaining = QUOTA
        self.resets_at = time.time() + 3600

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._logged])
        extended = {(it.method, it.path) for it in PULL_ROUTES}
        routes = [*PULL_ROUTES, *(it for it in ROUTES if (it.method, it.path) not in extended)]
        routes += issue_routes.ISSUE_ROUTES
        for rest, graph in (("", "/graphql"), ("/api/v3", "/api/graphql")):  # Enterprise Server's
            app.router.add_post(graph, self._graphql)
            for route in routes:
                path = rest + "/repos/{owner}/{name}" + route.path
                app.router.add_route(route.method, path, partial(self._serve, route))
        app.router.add_get("/downloads/{number}", self._download)
        app.router.add_get("/repos/{owner}/{name}/installation", self._installation)
        app.router.add_post("/app/installations/1/access_tokens", self._installation_token)
        return app

    def snapshot(self) -> dict[str, Repository]:
        # A clock is shared, not copied.
        clocks = {id(repo.clock): repo.clock for repo in self.repositories.values()}
        return deepcopy(self.repositories, clocks)

    @web.middleware
    async def _logged(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            response = await handler(request)
            for fault in self._faults_for(request):
                if fault.error and fault.is_late:
                    raise fault.error.with_traceback(None)
        except ApiError as error:
            body: dict[str, object] = {"message": str(error)}
            if error.status == 422 and request.path.endswith("/pulls"):
                details = {"resource": "PullRequest", "code": "custom", **body}
                body = {"message": "Validation Failed", "errors": [details]}
            response = web.json_response(body, status=error.status, headers=error.headers)
        call = Call(request.method, request.path_qs, response.status)
        self.calls.append(call)
        self.called.set()
        self.remaining = max(self.remaining - call.is_counted, 0)
        response.headers["x-ratelimit-limit"] = str(QUOTA)
        is_graphql = request.path.endswith("/graphql") and self.remaining
        response.headers["x-ratelimit-remaining"] = str(QUOTA if is_graphql else self.remaining)
        response.headers["x-ratelimit-reset"] = str(int(self.resets_at))
        return response

    async def _serve(self, route: Route, request: web.Request) -> web.Response:
        token = self._admit(route.permission, request)
        repositories = self._as_faults_have_them(request)
        name = "{owner}/{name}".format_map(request.match_info).lower()
        if name not in repositories:
            raise ApiError(404, "Not Found")
        body = await request.json() if request.can_read_body else {}
        if repositories is self.repositories:
            repositories[name].sync()
        given = {**request.query, **body, **request.match_info, "viewer": _login(token)}
        answer = route.answer(repositories[name], given)
        if isinstance(answer, Download):
            self.downloads.append(answer.text)
            url = f"{self.downloads_url}/downloads/{len(self.downloads) - 1}"
            return web.Response(status=302, headers={"location": url})
        shown, headers = _page(request, answer) if isinstance(answer, Paged) else (answer, {})
        if route.status == 204:
            return web.Response(status=204)
        if request.method != "GET":
            return web.json_response(shown, status=route.status)
        text = json.dumps(shown)
        headers["etag"] = f'W/"{sha1((token + text).encode()).hexdigest()}"'
        if request.headers.get("if-none-match") == headers["etag"]:
            return web.Response(status=304, headers=headers)
        return web.json_response(text=text, headers=headers)

    async def _graphql(self, request: web.Request) -> web.Response:
        repositories, asked = self._as_faults_have_them(request), await request.json()
        if issue_routes.ISSUE_QUERY.match(asked["query"]):
            given = asked["variables"] | {"viewer": _login(self._admit("issues:read", request))}
            named = found(repositories, "{owner}/{name}".format_map(given).lower())
            return web.json_response(issue_routes.graphql(named, asked["query"], given))
        self._admit("pull_requests:read", request)
        repo = next(it for it in repositories.values() if isinstance(it, HostedRepository))
        repo.sync()
        try:
            return web.json_response({"data": graphql(repo, asked["query"], asked["variables"])})
        except ApiError as error:
            errors = [{"type": "UNPROCESSABLE", "message": str(error)}]
            return web.json_response({"data": None, "errors": errors})

    async def _download(self, request: web.Request) -> web.Response:
        if _credential(request):
            raise ApiError(401, "A credential was sent to a host that is not the API's")
        return web.Response(text=self.downloads[int(request.match_info["number"])])

    def _as_faults_have_them(self, request: web.Request) -> dict[str, Repository]:
        repositories = self.repositories
        for fault in self._faults_for(request):
            if not fault.is_late:
                if fault.error is not None:
                    raise fault.error.with_traceback(None)
                repositories = fault.old
        return repositories

    def _faults_for(self, request: web.Request) -> list[Fault]:
        call = f"{request.method} {request.path_qs}"
        return [fault for fault in self.faults if re.search(fault.pattern, call)]

    def _admit(self, permission: str, request: web.Request) -> str:
        if (token := _credential(request)) not in self.tokens:
            raise ApiError(401, "Bad credentials")
        if time.time() >= self.resets_at:
            self.remaining, self.resets_at = QUOTA, time.time() + 3600
        if not self.remaining:
            raise ApiError(403, "API rate limit exceeded")
        if permission in self.denied:
            raise ApiError(403, "Resource not accessible by integration")
        return token

    async def _installation(self, request: web.Request) -> web.Response:
        self._require_an_app(request)
        return web.json_response({"id": 1})

    async def _installation_token(self, request: web.Request) -> web.Response:
        self._require_an_app(request)
        self.tokens.add(token := f"ghs_sandbox{token_hex(8)}")
        return web.json_response({"token": token}, status=201)

    def _require_an_app(self, request: web.Request) -> None:
        signed = _credential(request)
        try:
            issuer = jwt.decode(signed, options={"verify_signature": False})["iss"]
            jwt.decode(signed, self.app_keys[issuer], algorithms=["RS256"])
        except (jwt.InvalidTokenError, KeyError):
            raise ApiError(401, "A JSON web token could not be decoded") from None


def _credential(request: web.Request) -> str:
    return request.headers.get("authorization", "").rpartition(" ")[2]


def _login(token: str) -> str:
    return f"{TOKEN_OWNER}[bot]" if token.startswith("ghs_") else TOKEN_OWNER


def _page(request: web.Request, paged: Paged) -> tuple[object, dict[str, str]]:
    size = min(int(request.query.get("per_page", 30)), 100)
    number = int(request.query.get("page", 1))
    items, headers = paged.items[(number - 1) * size : number * size], {}
    if number * size < len(paged.items):
        headers["link"] = f'<{request.url.update_query(page=number + 1)}>; rel="next"'
    if paged.key is None:
        return items, headers
    return {"total_count": len(paged.items), paged.key: items}, headers
