"""One command, in a process group of its own, with a watchdog beside it."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from onelane.worker.runner import watchdog
from onelane.worker.runner.home import LaneHome

TAIL_BYTES = 3_000

_COLOUR_OR_NUL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00")


class Launch(NamedTuple):
    command: Sequence[str]
    environment: Mapping[str, str]
    folder: Path | None = None
    stdin: Path = Path(os.devnull)


class Child:
    def __init__(self, process: subprocess.Popen[bytes], deadlines: IO[bytes]) -> None:
        self._process = process
        self._deadlines = deadlines
        self._is_paused = False
        self._tail = b""
        self._pumps = [
            threading.Thread(target=self._pump, args=ends, daemon=True)
            for ends in ((process.stdout, sys.stdout), (process.stderr, sys.stderr))
        ]
        for pump in self._pumps:
            pump.start()

    @classmethod
    @contextmanager
    def running(
        cls, launch: Launch, home: LaneHome, deadline: float, grace: float
    ) -> Iterator["Child"]:
        """When the block ends, nothing is left of the child's group."""
        with home.record() as record, ExitStack() as stack:
            watcher = stack.enter_context(_spawn_watchdog(grace, deadline))
            stack.callback(watcher.kill)
            assert watcher.stdin is not None
            process = _spawn(launch, record.fileno(), watcher.stdin.fileno())
            stack.callback(_kill, process)
            child = cls(process, watcher.stdin)
            stack.callback(child._end, grace)
            yield child

    @property
    def tail(self) -> str:
        return _COLOUR_OR_NUL.sub("", self._tail.decode(errors="replace")).strip()

    def wait(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def allow_until(self, deadline: float) -> None:
        with suppress(BrokenPipeError):  # the watchdog has already acted
            self._deadlines.write(f"{deadline}\n".encode())

    def set_paused(self, paused: bool) -> None:
        if paused != self._is_paused:
            self._is_paused = paused
            watchdog.send(self._process.pid, signal.SIGSTOP if paused else signal.SIGCONT)

    def _end(self, grace: float) -> None:
        """The group has finished when its leader has, and nothing holds its output open."""
        last_moment = watchdog.now() + grace
        watchdog.ask_to_stop(self._process.pid)
        self.wait(grace)
        for pump in self._pumps:
            pump.join(max(last_moment - watchdog.now(), 0))

    def _pump(self, stream: IO[bytes], echo: IO[str]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 65536):
                self._tail = (self._tail + chunk)[-TAIL_BYTES:]
                with suppress(OSError):  # nobody reads our output, which is no reason to fail
                    while chunk:
                        chunk = chunk[os.write(echo.fileno(), chunk) :]


def _spawn(launch: Launch, record: int, watcher: int) -> subprocess.Popen[bytes]:
    """The child gives its own id before it runs, since we may be frozen or killed by then."""

    def announce() -> None:  # between fork and exec, where nothing may take a lock
        for listener in (record, watcher):
            os.write(listener, b"%d\n" % os.getpid())

    with launch.stdin.open("rb") as stdin:
        return subprocess.Popen(
            launch.command,
            env=launch.environment,
            cwd=launch.folder,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            pass_fds=[record],
            preexec_fn=announce,
        )


def _spawn_watchdog(grace: float, deadline: float) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-IS", watchdog.__file__, str(grace), str(deadline)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )


def _kill(process: subprocess.Popen[bytes]) -> None:
    watchdog.send(process.pid, signal.SIGKILL)
    process.wait()
