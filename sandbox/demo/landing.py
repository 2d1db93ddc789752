"""`onelane up` takes a small backlog to main, on a real repository."""

import asyncio
import re
import signal
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from rich.text import Text

from onelane.sandbox.demo import pretend_agent
from onelane.sandbox.demo.narrator import Narrator, WrongOutcome
from onelane.sandbox.hubs import send_signal
from onelane.sandbox.shop import Shop
from onelane.sandbox.stage import Stage

_SEAT = "clara"
_TIMEOUT_SECONDS = 90
_NEWS = re.compile(r"\d\d:\d\d:\d\d  [0-9a-f]{14}  (.*)")
_REASON = re.compile(r" {10}(?!Traceback)(\S.*)")
_ROUTINE = (": added", ": writing", ": reviewing", ": queued to land")


class _Progress:
    """What `onelane up` prints."""

    def __init__(self, output: asyncio.StreamReader, narrator: Narrator) -> None:
        self.printed = ""
        self._output = output
        self._narrator = narrator

    async def show_until(self, words: str, times: int = 1) -> None:
        with suppress(TimeoutError, asyncio.IncompleteReadError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                while self.printed.count(words) < times and ": needs you" not in self.printed:
                    self._show((await self._output.readuntil()).decode())
        if self.printed.count(words) < times:
            raise WrongOutcome(f"{words!r}, {times} in all, from `onelane up`:\n{self.printed}")

    def _show(self, line: str) -> None:
        self.printed += line
        if (news := _NEWS.match(line)) and not news[1].endswith(_ROUTINE):
            self._narrator.line("onelane up", Text(news[1]))
        elif reason := _REASON.match(line):
            self._narrator.line("", Text(reason[1], "dim"))


async def play_landing(stage: Stage, narrator: Narrator) -> None:
    narrator.scene("One command runs a real git repository's pipeline, with a script as the agent")
    shop, ids = await asyncio.to_thread(Shop, stage.hubs[_SEAT]), []
    async with _running(stage, narrator, shop) as up:
        await up.show_until("Onelane is up")
        for title in pretend_agent.DRAFTS:
            ids.append((await narrator.command(f"/allocate-{_SEAT} add {title}")).split("`")[1])
        await up.show_until(": landed as ", times=len(ids))
    setbacks = {
        "the review rejected one": r"discounts: sent back by the reviewer\n.*Do not use eval",
        "one conflicted": r"Sell \w+: sent back by the lander\n.*conflicts with main in menu.txt",
        "one broke the tests": r"tips: sent back by the lander\n(?: .*\n)*.*wrong total",
    }
    for claim, pattern in setbacks.items():
        narrator.check(f"{claim}, and its author was told why", re.search(pattern, up.printed))

    narrator.scene("Main")
    shop.git("pull", "--ff-only", "origin", "main")
    narrator.line("git log --oneline", Text(shop.git("log", "--format=%h %s").rstrip()))
    _check_main(narrator, shop, ids)


@asynccontextmanager
async def _running(stage: Stage, narrator: Narrator, shop: Shop) -> AsyncIterator[_Progress]:
    (started := stage.folder / "started").mkdir()
    options = ("--slots", "4", "--unattended")
    agent = (sys.executable, "-I", pretend_agent.__file__, str(started))
    typed = f"onelane up --verify 'python test_till.py' {' '.join(options)} -- pretend_agent.py"
    narrator.line(stage.driver.name, Text(typed, "bold"))
    up = await shop.up(*options, "--", *agent, output=subprocess.PIPE)
    assert up.stdout is not None
    try:
        yield _Progress(up.stdout, narrator)
    finally:
        send_signal(up, signal.SIGTERM)
        await up.communicate()
    narrator.check("all four landed, and it stopped cleanly", up.returncode == 0)


def _check_main(narrator: Narrator, shop: Shop, ids: list[str]) -> None:
    named = shop.git("log", "--format=%(trailers:key=Onelane-Task,valueonly)").split()
    narrator.check("each task is one commit, which names it", sorted(named) == sorted(ids))
    menu = Path(shop.folder, "menu.txt").read_text().split()[::2]
    narrator.check(
        "both sides of the conflict were kept", sorted(menu) == ["cake", "coffee", "tea"]
    )
    narrator.check("the rejected draft is in no commit", "eval" not in shop.git("log", "--patch"))
    commits = shop.git("rev-list", "main").split()
    narrator.check("every commit passes the tests", all(map(shop.passes_at, commits)))
