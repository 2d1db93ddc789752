"""One command, in a session of its own, with a watchdog beside it."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from onelane.worker.runner import watchdog
from onelane.worker.runner.clock import now
from onelane.worker.runner.home import LaneHome
from onelane.worker.runner.output import Transcript
from onelane.worker.runner.process_tree import ProcessTree


class Dialogue(Protocol):
    """What talks to a command over its standard input and output."""

    def hold(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        """On a thread of its own."""

    def is_over(self, *, is_paused: bool) -> bool:
        """Asked often. Once it is, the command is stopped."""


class Launch(NamedTuple):
    command: Sequence[str]
    environment: Mapping[str, str]
    folder: Path | None = None
    stdin: Path = Path(os.devnull)
    rescue: Sequence[str] = ()  # for the watchdog to run, if it has to stop the command
    dialogue: Dialogue | None = None  # in place of `stdin`


class Child:
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        tree: ProcessTree,
        deadlines: IO[bytes],
        transcript: Transcript,
        dialogue: Dialogue | None,
    ) -> None:
        self._process = process
        self._tree = tree
        self._deadlines = deadlines
        self._is_paused = False
        jobs = (
            (dialogue.hold, (process.stdin, process.stdout))
            if dialogue
            else (transcript.copy, (process.stdout, sys.stdout)),
            (transcript.copy, (process.stderr, sys.stderr)),
        )
        self._pumps = [threading.Thread(target=job, args=ends, daemon=True) for job, ends in jobs]
        for pump in self._pumps:
            pump.start()

    @classmethod
    @contextmanager
    def running(
        cls, launch: Launch, home: LaneHome, transcript: Transcript, deadline: float, grace: float
    ) -> Iterator["Child"]:
        """When the block ends, nothing is left of what the command started."""
        with home.process_tree() as tree, ExitStack() as stack:
            watcher = stack.enter_context(
                _spawn_watchdog(watchdog.command_line(tree.mark, grace, deadline, [*launch.rescue]))
            )
            assert watcher.stdin is not None
            process = _spawn(launch, tree, watcher.stdin.fileno())
            tree.leader = process.pid
            child = cls(process, tree, watcher.stdin, transcript, launch.dialogue)
            try:
                yield child
            finally:
                child._end(grace)
                watcher.kill()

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
            self._tree.send(signal.SIGSTOP if paused else signal.SIGCONT)

    def _end(self, grace: float) -> None:
        self._tree.stop(now() + grace)
        self._process.wait()
        last_moment = now() + grace
        for pump in self._pumps:  # held up only if nobody is reading the wrapper's own output
            pump.join(max(last_moment - now(), 0))


def _spawn(launch: Launch, tree: ProcessTree, watcher: int) -> subprocess.Popen[bytes]:
    """The child gives its own id before it runs, since we may be frozen or killed by then."""

    def announce() -> None:  # between fork and exec, where nothing may take a lock
        tree.enter()
        os.write(watcher, b"%d\n" % os.getpid())

    with launch.stdin.open("rb") as stdin:
        return subprocess.Popen(
            launch.command,
            env={**launch.environment, **tree.environment},
            cwd=launch.folder,
            stdin=subprocess.PIPE if launch.dialogue else stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=announce,
        )


def _spawn_watchdog(command: Sequence[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
