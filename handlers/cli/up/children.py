"""The processes that `up` starts. They outlive it only for as long as it takes them to stop.

Each watches a pipe whose other end `up` holds. Workers hold the other end of the hub's pipe too,
so however `up` ends, the hub is still there to take their work back.
"""

import fcntl
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from onelane.common import tether
from onelane.common.program import ONELANE
from onelane.handlers.cli.up.faults import CannotRun
from onelane.handlers.cli.up.screen import Screen, Tone
from onelane.worker.runner.clock import now
from onelane.worker.runner.supervisor import Stop

_MOST_DEATHS = 3
_FORGIVEN_SECONDS = 60
_STOP_SECONDS = 60
_LINES_QUOTED = 8


class Pipe(NamedTuple):
    watched: int
    held: int


class Part:
    """One `onelane` command, and its log."""

    def __init__(
        self,
        name: str,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        descriptors: Sequence[int],
        log: Path,
    ) -> None:
        self.name = name
        self.log = log
        self._arguments = arguments
        self._variables = {**variables, tether.VARIABLE: " ".join(map(str, descriptors))}
        self._descriptors = descriptors
        self._deaths: list[float] = []
        self._read_up_to = 0
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if log.exists():
            log.replace(log.with_suffix(".earlier.log"))
        self._start()

    def _start(self) -> None:
        with self.log.open("ab") as log:
            self._logged_from = log.tell()
            self.process = subprocess.Popen(
                [*ONELANE, *self._arguments],
                env=self._variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=self._descriptors,
                start_new_session=True,  # so that Ctrl-C reaches only `up`, which keeps the order
            )

    def new_lines(self) -> list[str]:
        with self.log.open("rb") as log:
            log.seek(self._read_up_to)
            whole, newline, _ = log.read().rpartition(b"\n")
        self._read_up_to += len(whole + newline)
        return whole.decode(errors="replace").splitlines()

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def obituary(self) -> str | None:
        if (code := self.process.poll()) is None:
            return None
        if code < 0:
            return f"The {self.name} was killed by signal {-code}. Its log is {self.log}"
        with self.log.open("rb") as log:
            log.seek(max(self._logged_from, self.log.stat().st_size - 4_000))
            last_words = log.read().decode(errors="replace").splitlines()[-_LINES_QUOTED:]
        return "\n".join(
            [f"The {self.name} exited {code}. Its log is {self.log}", *last_words]
        ).replace("\nError: ", "\n")

    def revive(self, screen: Screen) -> None:
        if (obituary := self.obituary()) is None:
            return
        self._deaths = [it for it in self._deaths if it > now() - _FORGIVEN_SECONDS] + [now()]
        if len(self._deaths) >= _MOST_DEATHS:
            raise CannotRun(f"Stopped, since the {self.name} does not stay up. {obituary}")
        screen.news(f"Restarting. {obituary}", Tone.BAD)
        self._start()


class Children:
    def __init__(self, logs: Path, lock: IO[str], screen: Screen) -> None:
        self.logs = logs
        self._lock = lock.fileno()
        self._screen = screen
        self._first, self._last = Pipe(*os.pipe()), Pipe(*os.pipe())
        self._parts: list[Part] = []
        self._errands: list[subprocess.Popen[bytes]] = []

    def start_hub(self, variables: Mapping[str, str], turn: IO[str]) -> Part:
        descriptors = self._last.watched, self._lock, turn.fileno()
        return self._start("hub", ("serve", "--no-dotenv"), variables, descriptors)

    def start_worker(self, name: str, arguments: Sequence[str], project: str) -> Part:
        descriptors = self._first.watched, self._lock, self._last.held
        return self._start(name, arguments, os.environ | {"ONELANE_PROJECT": project}, descriptors)

    def at_the_end(self, script: str, *arguments: str) -> None:
        """Have a shell run it once the workers have gone."""
        errand = subprocess.Popen(
            ["sh", "-c", f"read -r _; {script}", "sh", *arguments],
            stdin=self._last.watched,
            stdout=subprocess.DEVNULL,
            pass_fds=[self._lock],
            start_new_session=True,
        )
        self._errands.append(errand)

    def revive(self) -> None:
        for part in self._parts:
            part.revive(self._screen)

    def stop(self) -> None:
        """Another Ctrl-C kills them. A watchdog then stops each command, and pushes its work."""
        os.close(self._first.held)
        os.close(self._last.held)
        with Stop.on_signals() as again:
            for part in reversed(self._parts):
                again.sleep(_STOP_SECONDS, until=part.has_ended)
                if not part.has_ended():
                    part.process.kill()
                    part.process.wait()
                    self._screen.news(f"The {part.name} had not stopped, and was killed.", Tone.BAD)
            for errand in self._errands:
                errand.wait()

    def _start(
        self,
        name: str,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        descriptors: Sequence[int],
    ) -> Part:
        self._parts.append(Part(name, arguments, variables, descriptors, self.logs / f"{name}.log"))
        return self._parts[-1]


def try_lock(file: IO[str]) -> bool:
    """A lock lasts until every process that was given the file has ended."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def sole_pipeline(folder: Path, screen: Screen) -> Iterator[IO[str]]:
    """Gives the lock for the children to hold, by which a later `up` knows when they have gone."""
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("a+") as ours, (folder / "children.lock").open("a") as theirs:
        if not try_lock(ours):
            raise CannotRun(
                f"`onelane up` is already running here, as process {Path(ours.name).read_text()}."
            )
        ours.truncate(0)
        print(os.getpid(), end="", file=ours, flush=True)
        if not try_lock(theirs):
            screen.say("Waiting for what the last `onelane up` started to stop.")
            fcntl.flock(theirs, fcntl.LOCK_EX)
        yield theirs
