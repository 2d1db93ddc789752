"""Requests to GitHub: one at a time, revalidated by ETag, and within its limits."""

import asyncio
import math
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import aiohttp
import gidgethub
import msgspec
from gidgethub import sansio

from onelane.common.certificates import distrust
from onelane.common.github.app import AppKey

T = TypeVar("T")

PAGE = 100
WRITES_AN_HOUR = 500  # its limit on creating content

_API_VERSION = "2022-11-28"
_ANSWERS_CACHED = 4_000
_TAIL_BYTES = 256 * 1024
_LARGEST_DOWNLOAD_MB = 64
_TOKEN_SECONDS = 50 * 60  # an installation's lasts an hour
_FIRST_WAIT, _LONGEST_WAIT = 60.0, 3600.0
_NO_CHECKS_PERMISSION = (
    "A fine-grained token cannot be given access to check runs. Use a GitHub App or a classic "
    "token with `repo`, or watch a workflow or a `status:` signal instead of a `check:` one"
)


class GitHubFailed(Exception):
    """Its message names the cause and, where a person can mend it, the mend."""

    def __init__(self, why: str, status: int = 0, *, needs_a_person: bool = False) -> None:
        super().__init__(why)
        self.status = status
        self.needs_a_person = needs_a_person

    @property
    def lacks_permission(self) -> bool:
        return self.status == 403  # a limit is always given as 429


@dataclass
class _Limit:
    until: float = -math.inf
    failure: GitHubFailed | None = None
    in_a_row: int = 0


class GraphError(msgspec.Struct):
    message: str
    type: str = ""
    path: list[str | int] = []


class _GraphAnswer(msgspec.Struct):
    errors: list[GraphError] = []


class GitHub:
    """One credential's connection. Its repositories share a quota, so they share its waits."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        base_url: str,
        credential: str | AppKey,
        write_seconds: float = 1.0,
        clock: Callable[[], float] = time.monotonic,
        reserve: float = 0.0,
    ) -> None:
        """It stops when only the fraction `reserve` of a quota is left."""
        self._reserve = reserve
        self.clock = clock
        self._session = session
        self._base_url = base_url.rstrip("/")
        self._credential = credential
        self._write_seconds = write_seconds
        self._turn, self._write_turn = asyncio.Lock(), asyncio.Lock()
        self._wrote_at = -math.inf
        self._cache: OrderedDict[str, tuple[str, Any]] = OrderedDict()
        self._tokens: dict[str, tuple[str, float]] = {}
        self._written: deque[float] = deque(maxlen=WRITES_AN_HOUR)
        self._limit, self._write_limit, self._graphql_limit = _Limit(), _Limit(), _Limit()

    @property
    def has_fine_grained_token(self) -> bool:
        return isinstance(self._credential, str) and self._credential.startswith("github_pat_")

    @property
    def writes_to_spare(self) -> int:
        hour_ago = self.clock() - 3600
        return WRITES_AN_HOUR - sum(at > hour_ago for at in self._written)

    async def get(
        self, repository: str, path: str, kind: type[T], key: str | None = None, **query: object
    ) -> T:
        """The answer, or its field `key`. Only that much is cached, since answers are large."""
        url = f"/repos/{repository}{path}" + (f"?{urlencode(query)}" if query else "")
        etag, value = self._cache.get(url, (None, None))
        headers = await self._headers(repository) | ({"if-none-match": etag} if etag else {})
        status, answer_headers, data = await self._send("GET", url, headers)
        if status != 304:
            etag, value = answer_headers.get("etag"), _converted(data, kind, key)
        if etag:
            self._cache[url] = etag, value
            self._cache.move_to_end(url)
            if len(self._cache) > _ANSWERS_CACHED:
                self._cache.popitem(last=False)
        return value  # type: ignore[return-value]

    async def get_all(
        self, repository: str, path: str, kind: type[list[T]], key: str | None = None, **query: str
    ) -> list[T]:
        """Pages go by number: a cached last page would not say that another has since appeared."""
        items: list[T] = []
        while len(items) % PAGE == 0:
            number = len(items) // PAGE + 1
            page = await self.get(repository, path, kind, key, **query, per_page=PAGE, page=number)
            if not page:
                break
            items += page
        return items

    async def tail(self, repository: str, path: str, most: int = _TAIL_BYTES) -> str:
        """The last lines of a download. Credentials do not follow it to the host that has it."""
        url, kept = f"{self._base_url}/repos/{repository}{path}", bytearray()
        size = 0
        try:
            async with self._session.get(url, headers=await self._headers(repository)) as response:
                if not response.ok:
                    raise self._failure(path, response, response.reason, self._limit)
                async for chunk in response.content.iter_chunked(_TAIL_BYTES):
                    size += len(chunk)
                    if max(size, response.content_length or 0) > _LARGEST_DOWNLOAD_MB << 20:
                        raise GitHubFailed(f"it is over {_LARGEST_DOWNLOAD_MB} MB", 413)
                    kept += chunk
                    del kept[:-most]
        except (aiohttp.ClientError, TimeoutError) as error:
            raise GitHubFailed(f"the download failed ({type(error).__name__})") from error
        whole_lines = kept.partition(b"\n")[2] if size > most else kept
        return whole_lines.decode("utf-8-sig", errors="replace")

    async def post(self, repository: str, path: str, body: Mapping[str, object]) -> None:
        await self._write("POST", repository, path, body)

    async def send(
        self, method: str, repository: str, path: str, body: Mapping[str, object], kind: type[T]
    ) -> T:
        """A write whose answer matters."""
        return _converted(await self._write(method, repository, path, body), kind, None)

    async def graphql(
        self,
        repository: str,
        query: str,
        variables: Mapping[str, object],
        kind: type[T],
        is_expected: Callable[[GraphError], bool] = lambda error: False,
    ) -> T:
        """GraphQL says no with a 200 and `errors`. That is raised as the 422 that REST gives."""
        headers, body = await self._headers(repository), {"query": query, "variables": variables}
        *_, answer = await self._send("POST", "/graphql", headers, body, self._graphql_limit)
        if errors := [*filterfalse(is_expected, _converted(answer, _GraphAnswer, None).errors)]:
            if errors[0].type == "RATE_LIMITED":
                raise self._wait({}, self._graphql_limit)
            raise GitHubFailed(f"it answers: {errors[0].message[:200]}", 422)
        return _converted(answer, kind, "data")

    async def can_write(self, repository: str, login: str) -> bool:
        """`author_association` would not do: a MEMBER or COLLABORATOR may only be able to read."""
        path = f"/collaborators/{quote(login)}/permission"
        return await unless_gone(self.get(repository, path, str, "permission")) in (
            "admin",
            "write",
        )

    async def await_write_turn(self) -> None:
        """GitHub asks for a second between writes. Wait first, and then decide what to write."""
        async with self._write_turn:
            await asyncio.sleep(max(self._wrote_at + self._write_seconds - self.clock(), 0))
            self._wrote_at = self.clock()

    async def _write(
        self, method: str, repository: str, path: str, body: Mapping[str, object]
    ) -> Any:
        headers, url = await self._headers(repository), f"/repos/{repository}{path}"
        *_, data = await self._send(method, url, headers, body, self._write_limit)
        self._wrote_at = self.clock()
        self._written.append(self._wrote_at)
        return data

    async def _headers(self, repository: str) -> dict[str, str]:
        if isinstance(self._credential, str):
            return sansio.create_headers("onelane", oauth_token=self._credential)
        token, renew_at = self._tokens.get(repository, ("", -math.inf))
        if self.clock() >= renew_at:
            token = await self._installation_token(repository, self._credential)
            self._tokens[repository] = token, self.clock() + _TOKEN_SECONDS
        return sansio.create_headers("onelane", oauth_token=token)

    async def _installation_token(self, repository: str, key: AppKey) -> str:
        from gidgethub import apps  # large, and only an App needs it

        jwt = apps.get_jwt(app_id=key.app_id, private_key=key.private_key, expiration=9 * 60)
        headers = sansio.create_headers("onelane", jwt=jwt)
        *_, found = await self._send("GET", f"/repos/{repository}/installation", headers)
        url = f"/app/installations/{_converted(found, int, 'id')}/access_tokens"
        *_, made = await self._send("POST", url, headers, {})
        return _converted(made, str, "token")

    async def _send(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: object = None,
        limit: _Limit | None = None,
    ) -> tuple[int, Mapping[str, str], Any]:
        """Writes have a `limit` of their own, so that waiting it out does not hide a green."""
        limit = limit or self._limit
        async with self._turn:
            for each in (self._limit, limit):
                if each.failure is not None and self.clock() < each.until:
                    raise each.failure.with_traceback(None)
            headers = headers | {"x-github-api-version": _API_VERSION}
            # Enterprise Server has GraphQL beside /api/v3, and not under it.
            base = self._base_url.removesuffix("/v3") if url == "/graphql" else self._base_url
            try:
                async with self._session.request(
                    method, base + url, headers=headers, json=body
                ) as response:
                    content = await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                if words := distrust(error):
                    raise GitHubFailed(f"its {words}", needs_a_person=True) from error
                raise GitHubFailed(f"it is unreachable ({str(error) or 'timed out'})") from error
            self._keep_reserve(response.headers, limit if url == "/graphql" else self._limit)
            if response.status == 304:
                return 304, response.headers, None
            try:
                data, *_ = sansio.decipher_response(response.status, response.headers, content)
            except (gidgethub.HTTPException, ValueError, LookupError) as error:
                raise self._failure(url.partition("?")[0], response, error, limit) from error
            return response.status, response.headers, data

    def _keep_reserve(self, headers: Mapping[str, str], limit: _Limit) -> None:
        quota = sansio.RateLimit.from_http(headers) if self._reserve else None
        if quota and quota.remaining < self._reserve * quota.limit:
            why = "the rest of the hourly quota is kept for watching main. It resumes by itself"
            limit.failure = GitHubFailed(why, 429)
            seconds = quota.reset_datetime.timestamp() - time.time()
            limit.until = self.clock() + min(seconds, _LONGEST_WAIT)

    def _failure(
        self, path: str, response: aiohttp.ClientResponse, error: object, limit: _Limit
    ) -> GitHubFailed:
        status, said = response.status, str(error)[:200]
        if status == 429 or (status == 403 and _is_a_limit(response.headers, said)):
            return self._wait(response.headers, limit)
        if status == 401:
            self._tokens.clear()
            names = "GITHUB_TOKEN" if isinstance(self._credential, str) else "the App's id and key"
            why = f"it refuses the credentials ({said}). Renew {names}, and restart Onelane"
        elif status == 403 and path.endswith("/check-runs") and self.has_fine_grained_token:
            why = f"it answers 403 ({said}) for {path}. {_NO_CHECKS_PERMISSION}"
        elif status in (403, 404):
            why = (
                f"it answers {status} ({said}) for {path}. Check the repository and branch, and "
                "that the credentials have the permissions that `onelane doctor` lists"
            )
        else:
            return GitHubFailed(f"it answers {status} ({said}) for {path}", status)
        return GitHubFailed(why, status, needs_a_person=True)

    def _wait(self, headers: Mapping[str, str], limit: _Limit) -> GitHubFailed:
        is_spent = headers.get("x-ratelimit-remaining") == "0"
        limit = self._limit if is_spent else limit
        if self.clock() > limit.until + 5 * _FIRST_WAIT:
            limit.in_a_row = 0
        seconds = _FIRST_WAIT * 2 ** min(limit.in_a_row, 6)
        if headers.get("retry-after", "").isdecimal():
            seconds = float(headers["retry-after"])
        elif is_spent and headers.get("x-ratelimit-reset", "").isdecimal():
            seconds = max(float(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
        why = "it has asked Onelane to slow down"
        if is_spent:
            why = "the hourly quota is spent. It resumes by itself; an App has a quota of its own"
        limit.failure = GitHubFailed(why, 429, needs_a_person=is_spent)
        limit.until = self.clock() + min(seconds, _LONGEST_WAIT)
        limit.in_a_row += 1
        return limit.failure


async def unless_gone(call: Awaitable[T]) -> T | None:
    try:
        return await call
    except GitHubFailed as failure:
        if failure.status in (404, 410):
            return None
        raise


def _is_a_limit(headers: Mapping[str, str], said: str) -> bool:
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    return is_spent or "retry-after" in headers or "rate limit" in said.lower()


def _converted(data: Any, kind: type[T], key: str | None) -> T:
    try:
        return msgspec.convert(data if key is None else data[key], kind)
    except (msgspec.ValidationError, LookupError, TypeError) as error:
        raise GitHubFailed(f"its answer is not the API's ({error}). Check GITHUB_API_URL") from None
