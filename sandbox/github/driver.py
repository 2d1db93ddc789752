"""The handle by which tests and the demo set up, break and watch the sandbox."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Self, TypeVar

from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from onelane.sandbox.github.hosted import HostedRepository
from onelane.sandbox.github.model import ApiError
from onelane.sandbox.github.repository import Repository
from onelane.sandbox.github.server import QUOTA, Fault, Server

T = TypeVar("T")

RUN_LISTS = r"/actions/runs\?"


class GitHub:
    """Served on a loopback port for the length of an `async with` block.

    A fault applies to each call whose "METHOD /path?query" its pattern is found in.
    """

    def __init__(self, *, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._server = Server()
        self._runner = web.AppRunner(self._server.application(), access_log=None)
        self.token = f"ghp_sandbox{token_hex(8)}"
        self._server.tokens.add(self.token)
        self.calls = self._server.calls
        self.denied = self._server.denied
        """Permissions that credentials lack, such as "statuses:write"."""

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        for _ in ("the API", "downloads"):
            await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._server.downloads_url = f"http://127.0.0.1:{self._runner.addresses[1][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @property
    def api_url(self) -> str:
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def add_repository(
        self, name: str = "acme/shop", *, branch: str = "main", ci: str | None = "ci.yml"
    ) -> Repository:
        """It has one commit, on which the workflow `ci` has passed."""
        repo = Repository(len(self._server.repositories) + 1, name, branch, self._clock)
        first = repo.push("Start")
        if ci is not None:
            repo.run(first, "success", workflow=ci)
        return self._server.repositories.setdefault(name.lower(), repo)

    def host(self, folder: Path, name: str = "acme/shop") -> HostedRepository:
        """Serve a bare git repository, at first with no rules. GraphQL knows only the first."""
        repo = HostedRepository(len(self._server.repositories) + 1, name, folder, self._clock)
        self._server.repositories[name.lower()] = repo
        return repo

    def settings(self, repo: Repository, poll_seconds: float = 0.2) -> dict[str, str]:
        """What ties a hub to the repository, at a pace that suits a test or a demo."""
        return {
            "ONELANE_REPO": repo.name,
            "GITHUB_TOKEN": self.token,
            "GITHUB_API_URL": self.api_url,
            "ONELANE_POLL_SECONDS": str(poll_seconds),
            "ONELANE_GATE_WRITE_SECONDS": "0",
        }

    def add_app(self, app_id: str = "1234") -> str:
        """Install an App on every repository, and return its private key."""
        key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
        public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
        self._server.app_keys[app_id] = public.decode()
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return key.private_bytes(pem, form, serialization.NoEncryption()).decode()

    def stale(self, pattern: str = RUN_LISTS) -> AbstractContextManager[None]:
        """Answer as things stand now, whatever happens next. It can be entered later."""
        return self._during(Fault(pattern, old=self._server.snapshot()))

    def failing(self, pattern: str = "", status: int = 502) -> AbstractContextManager[None]:
        return self._during(Fault(pattern, ApiError(status, "Something went wrong")))

    def losing_answers(self, pattern: str) -> AbstractContextManager[None]:
        """The call takes effect, and is then answered with an error."""
        return self._during(Fault(pattern, ApiError(502, "Bad Gateway"), is_late=True))

    def slowed(self, pattern: str = "^POST", seconds: int = 60) -> AbstractContextManager[None]:
        """A secondary rate limit."""
        words, headers = "You have exceeded a secondary rate limit", {"retry-after": str(seconds)}
        return self._during(Fault(pattern, ApiError(403, words, headers)))

    def accept(self, token: str) -> None:
        self._server.tokens.add(token)

    @contextmanager
    def tokens_expired(self) -> Iterator[None]:
        valid, self._server.tokens = self._server.tokens, set()
        try:
            yield
        finally:
            self._server.tokens |= valid

    @contextmanager
    def quota_spent(self, seconds: float = 600, left: int = 0) -> Iterator[None]:
        self._server.remaining, self._server.resets_at = left, time.time() + seconds
        try:
            yield
        finally:
            self._server.remaining = QUOTA

    async def until(self, condition: Callable[[], T | None], timeout: float = 20) -> T:
        """Wait for the condition's first truthy result and return it, or raise TimeoutError."""
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                self._server.called.clear()
                await self._server.called.wait()
        return result

    @contextmanager
    def _during(self, fault: Fault) -> Iterator[None]:
        self._server.faults.append(fault)
        try:
            yield
        finally:
            self._server.faults.remove(fault)
