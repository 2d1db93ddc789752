"""Calling the hub's verbs over HTTP."""

import io
import json
import os
import time
from collections.abc import Callable, Mapping
from typing import Any, Self
from urllib.parse import urlsplit

import requests

from onelane.common.api import LOOPBACK, USUAL_WAIT
from onelane.common.certificates import distrust
from onelane.worker.client import endpoint
from onelane.worker.client.endpoint import Endpoint, HubRefused, HubUnreachable

__all__ = ["Answer", "HubClient", "HubRefused", "HubUnreachable"]

Answer = dict[str, Any]
OnSent = Callable[[int, int], None]  # bytes so far, and in all

_CONNECT_SECONDS = 3.05
_FIRST_PAUSE = 0.1
_WORTH_RETRYING = (429, 502, 503, 504)
# Safe to repeat as they are, and too frequent to be worth a receipt each.
_REPEATABLE = ("agent heartbeat", "agent fetch", "lease renew", "lease log", "lease credential")
_CA_BUNDLE_SETTINGS = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


class _Upload(io.BytesIO):
    def __init__(self, body: bytes, on_sent: OnSent) -> None:
        super().__init__(body)
        self._size = len(body)
        self._on_sent = on_sent

    def read(self, size: int | None = -1, /) -> bytes:
        self._on_sent(self.tell(), self._size)
        return super().read(size)


class HubClient:
    """Every try of one call carries the same idempotency key, so a retry never repeats a write."""

    def __init__(self, endpoint: Endpoint, *, timeout: float = 15, retries: int = 2) -> None:
        self.endpoint = endpoint
        self.timeout = timeout  # for one try, on top of any `wait`
        self.retries = retries
        self._session = requests.Session()
        self._session.auth = self._sign  # as `auth`, so that ~/.netrc cannot replace it
        self._session.verify = next(filter(None, map(os.getenv, _CA_BUNDLE_SETTINGS)), True)

    @classmethod
    def find(cls, *, timeout: float = 15, retries: int = 2) -> Self:
        """Raises `NoHub`, which is a kind of `HubUnreachable`."""
        return cls(endpoint.find(), timeout=timeout, retries=retries)

    def call(self, verb_name: str, /, **arguments: object) -> Answer:
        return self.send(verb_name, arguments)

    def send(
        self,
        verb_name: str,
        arguments: Mapping[str, object],
        *,
        table: bool = False,
        on_sent: OnSent | None = None,
    ) -> Answer:
        """`call`. With `table`, an answer that lists things also has them as rows of words."""
        url = f"{self.endpoint.url}/v1/commands/{verb_name.replace(' ', '/')}"
        body = json.dumps({name: it for name, it in arguments.items() if it is not None})
        wait = USUAL_WAIT if arguments.get("wait") is True else arguments.get("wait")
        seconds = self.timeout + (max(wait, 0) if isinstance(wait, int | float) else 0)
        headers = {"Content-Type": "application/json"}
        if verb_name not in _REPEATABLE:
            headers["Idempotency-Key"] = os.urandom(16).hex()
        if table:
            url += "?table=true"
        try:
            return self._read(self._post(url, body.encode(), headers, seconds, on_sent))
        except (OSError, ValueError) as error:  # requests' own errors, or a missing CA bundle
            if words := distrust(error):
                raise HubUnreachable(
                    f"Could not check; hold: the hub at {self.endpoint.url} answered, "
                    f"but its {words}."
                ) from error
            raise self._unreachable(_cause(error)) from error

    def _post(
        self,
        url: str,
        body: bytes,
        headers: dict[str, str],
        seconds: float,
        on_sent: OnSent | None,
    ) -> requests.Response:
        # A proxy has no business seeing a token that is bound for this machine.
        self._session.trust_env = urlsplit(url).hostname not in LOOPBACK
        timeout = min(_CONNECT_SECONDS, seconds), seconds

        def attempt() -> requests.Response:
            data = _Upload(body, on_sent) if on_sent else body
            return self._session.post(
                url, data, headers=headers, timeout=timeout, allow_redirects=False
            )

        for tried in range(self.retries):
            try:
                if (response := attempt()).status_code not in _WORTH_RETRYING:
                    return response
            except requests.RequestException:
                pass  # the last try's failure is the one reported
            time.sleep(_FIRST_PAUSE * 3**tried)
        return attempt()

    def _read(self, response: requests.Response) -> Answer:
        try:
            answer = response.json()
        except ValueError:
            answer = None
        match response.status_code, answer:
            case 200, {"exit_code": int(), "message": str()}:
                return dict(answer)
            case status, {"error": {"code": str(code), "message": str(message)}}:
                raise HubRefused(code, message) if status < 500 else HubUnreachable(message)
        raise self._unreachable(f"HTTP {response.status_code}, and not in a hub's words")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.endpoint.token}"
        return request

    def _unreachable(self, why: str) -> HubUnreachable:
        return HubUnreachable(
            f"Could not check; hold: the hub at {self.endpoint.url} did not answer ({why}). "
            "See that `onelane serve` or `onelane up` is running, and that ONELANE_URL is right."
        )


def _cause(error: BaseException) -> str:
    """requests wraps the reason in three layers of its own."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
