"""Lines of news, and on a terminal one last line that is redrawn: a summary, or a question."""

import os
import select
import shutil
import sys
import termios
import time
from contextlib import suppress
from enum import Enum
from textwrap import indent

import click

from onelane.handlers.cli.output import harmless

_ERASE_LINE = "\r\x1b[K"
_MARGIN = " " * 10


class Tone(Enum):
    PLAIN = None
    GOOD = "green"
    BAD = "red"
    FOR_YOU = "yellow"


class Screen:
    def __init__(self) -> None:
        self._is_live = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._summary = ""
        self._question: str | None = None
        self._has_input = os.isatty(0)

    @property
    def can_ask(self) -> bool:
        """A job in the background would be suspended for reading."""
        with suppress(OSError):  # or it is not our controlling terminal, and has no jobs
            if self._has_input and os.tcgetpgrp(0) != os.getpgrp():
                return False
        return self._has_input

    def say(self, text: str, tone: Tone = Tone.PLAIN) -> None:
        text = harmless(text.encode(errors="replace").decode())
        if self._is_live and tone.value and not os.environ.get("NO_COLOR"):
            first, newline, rest = text.partition("\n")
            text = click.style(first, fg=tone.value) + newline + rest
        self._draw(f"{text}\n")

    def news(self, text: str, tone: Tone = Tone.PLAIN, at: float | None = None) -> None:
        first, newline, rest = text.rstrip().partition("\n")
        clock = time.strftime("%H:%M:%S", time.localtime(at))
        self.say(f"{clock}  {first}{newline}{indent(rest, _MARGIN)}", tone)

    def summarise(self, summary: str) -> None:
        if summary != self._summary:
            self._summary = summary
            if self._question is None:
                self._draw("")

    def ask(self, question: str | None) -> None:
        """What was typed before it was asked is no answer. None takes the question away."""
        if question is not None:
            with suppress(termios.error):
                termios.tcflush(0, termios.TCIFLUSH)
        self._question = question and harmless(question)
        self._draw("")

    def answer(self, seconds: float | None) -> str | None:
        """The line that has been typed, if any. Raises `EOFError` if none ever will be."""
        if not select.select([0], [], [], seconds)[0]:
            return None
        typed = b""
        with suppress(OSError):
            typed = os.read(0, 65_536)
        self._question = None
        if not typed:
            self._has_input = False
            raise EOFError
        return typed.decode(errors="replace").strip()

    def _draw(self, lines: str) -> None:
        with suppress(OSError):  # the terminal has closed, or nobody reads the pipe
            if self._is_live:
                # A last line that wrapped could not be erased.
                last = (self._question or self._summary)[: shutil.get_terminal_size().columns - 1]
                lines = f"{_ERASE_LINE}{lines}{last}"
            elif self._question and not lines:
                lines = f"{self._question}\n"
            _write(lines)


def _write(text: str) -> None:
    """Unbuffered, so that nothing is left to fail again at exit."""
    data = text.encode(sys.stdout.encoding, "replace")
    while data:
        data = data[os.write(1, data) :]
