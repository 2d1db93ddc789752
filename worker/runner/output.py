"""What a wrapper and its commands print. Secrets go before anything is shown, cut or sent."""

import os
import re
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any

from onelane.common.redaction import Scrubber, redacted, redacted_within

_TAIL_BYTES = 3_000
_ANSWER_BYTES = 20_000
_CUT_SHORT = re.compile(rb"\A(?:[^\n]{0,300}\n|[\x80-\xbf]+)")
_COLOUR_OR_NUL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00")


def log(subject: str, news: str) -> None:
    printable = "".join(letter if letter.isprintable() else " " for letter in redacted(news))
    with suppress(OSError):  # a closed terminal must not cost a run its result
        sys.stderr.write(f"onelane: {subject}: {printable}\n")


def _readable(printed: bytes, most: int) -> str:
    if len(printed) == most:  # its start is gone, perhaps from the middle of a line or a letter
        printed = _CUT_SHORT.sub(b"", printed, count=1)
    return _COLOUR_OR_NUL.sub("", printed.decode(errors="replace")).strip()


class Transcript:
    """One run's output, which goes to the wrapper's own, to `ship`, and into its notes."""

    def __init__(self, secrets: Sequence[str], ship: Callable[[bytes], None] | None = None) -> None:
        self.secrets = list(secrets)
        self._ship = ship
        self._tail = self._answer = b""
        self._lock = threading.Lock()

    @property
    def tail(self) -> str:
        """Of the latest command, however it ended."""
        return _readable(self._tail, _TAIL_BYTES)

    @property
    def answer(self) -> str:
        """The same of standard output alone, where an agent prints no banners."""
        return _readable(self._answer, _ANSWER_BYTES)

    def forget_tail(self) -> None:
        self._tail = self._answer = b""

    def copy(self, stream: IO[bytes], echo: IO[str]) -> None:
        scrubber = Scrubber(self.secrets)
        with stream:
            while chunk := os.read(stream.fileno(), 65536):
                self._add(scrubber.feed(chunk), echo)
        self._add(scrubber.close(), echo)

    def say(self, text: str) -> None:
        self._add(f"{self.scrubbed(text)}\n".encode(errors="replace"), sys.stdout)

    def scrubbed(self, value: Any) -> Any:
        """Any JSON value."""
        return redacted_within(value, self.secrets)

    def _add(self, chunk: bytes, echo: IO[str]) -> None:
        with self._lock:
            self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
            if echo is sys.stdout:
                self._answer = (self._answer + chunk)[-_ANSWER_BYTES:]
            if chunk and self._ship:
                self._ship(chunk)
        with suppress(OSError):  # nobody reads our output, which is no reason to fail
            while chunk:
                chunk = chunk[os.write(echo.fileno(), chunk) :]
