"""Printing the workspace as it changes, and checking what happens in it."""

import html
import re
import time
from collections.abc import Callable
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

from onelane.sandbox.slack import Change, Message
from onelane.sandbox.slack.model import words
from onelane.sandbox.stage import Stage

T = TypeVar("T")

_TIMEOUT_SECONDS = 30


class WrongOutcome(Exception):
    pass


class Narrator:
    def __init__(self, stage: Stage) -> None:
        self.checks = 0
        self._stage = stage
        self._console = Console(highlight=False)
        self._started = time.monotonic()
        self._shown: dict[Message, list[str]] = {}
        stage.slack.observe(self._changed)

    def scene(self, title: str) -> None:
        self._console.print(Text(f"\n{title}", "bold"))

    def fail(self, words: str) -> None:
        self._console.print(Text(words, "red"))

    def check(self, claim: str, holds: object) -> None:
        if not holds:
            raise WrongOutcome(claim)
        self.checks += 1
        self.line("", Text(f"ok: {claim}", "green"))

    async def expect(self, claim: str, condition: Callable[[], T | None]) -> T:
        """Wait for something in Slack or on GitHub to be so."""
        try:
            found = await self._stage.github.until(condition, _TIMEOUT_SECONDS)
        except TimeoutError:
            raise WrongOutcome(claim) from None
        self.check(claim, found)
        return found

    async def command(self, line: str) -> str:
        """Type a slash command as the driver."""
        stage = self._stage
        self.line(stage.driver.name, Text(line, "bold"))
        return (await stage.slack.command(stage.driver, stage.board, line)).text

    def line(self, speaker: str, words: Text) -> None:
        row = Table.grid(padding=(0, 1))
        row.add_column(width=5, justify="right", style="dim")
        row.add_column(width=20, style="cyan")
        row.add_column(overflow="fold")
        row.add_row(f"{time.monotonic() - self._started:.1f}s", Text(speaker), words)
        self._console.print(row)

    def _changed(self, change: Change) -> None:
        message = change.message
        before = self._shown.get(message, [])
        lines = self._shown[message] = self._readable(_words_of(message)).splitlines()
        if news := [line for line in lines if line not in before]:
            self.line(self._speaker(message, change.kind), Text("\n".join(news)))

    def _speaker(self, message: Message, kind: str) -> str:
        if kind != "posted":
            return f"{message.author.name} ({kind})"
        if message.only_for is not None or message.channel is not self._stage.board:
            return f"{message.author.name} (private)"
        return f"{message.author.name} (thread)" if message.is_reply else message.author.name

    def _readable(self, markup: str) -> str:
        names = {member.user_id: member.name for member in self._stage.board.members}
        markup = re.sub(r"<@(\w+)>", lambda tag: f"@{names.get(tag[1], tag[1])}", markup)
        return html.unescape(re.sub(r"<(?:[^<>|]*\|)?([^<>]*)>", r"\1", markup))


def _words_of(message: Message) -> str:
    """A card's controls mean nothing in a terminal, and each of its fields needs only one line."""
    shown = [block for block in message.blocks if block["type"] != "actions"]
    return re.sub(r"(?m)^\*([\w ]+)\*\n", r"\1: ", words(shown) or message.text)
