"""Running verify, in as many slots as there are. It is the branch's code, so it gets no secret."""

import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from queue import LifoQueue
from typing import IO, NamedTuple

from onelane.worker.git.clone import SlotClone
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.source import SourceCheckout
from onelane.worker.landing.change import Change
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.pushing.evidence import RunEnding, Trial, VerifyHistory
from onelane.worker.landing.pushing.worktrees import VerifyWorktree
from onelane.worker.runner.child import Child, Launch
from onelane.worker.runner.clock import now
from onelane.worker.runner.home import LaneHome
from onelane.worker.runner.output import Transcript, log
from onelane.worker.runner.verdict import Exit

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 3
_PATIENCE = 0.25  # how much longer than itself a run waits for those that began with it
_LONGEST_PATIENCE = 15

_Running = Future[RunEnding | None]  # None if it was stopped


class VerifyRules(NamedTuple):
    """These come from the lander's command line, so no task or branch can change them."""

    verify: str
    setup: str | None
    timeout: float
    slots: int


class Subject(NamedTuple):
    """What one run verifies."""

    commit: str
    branch: str
    head: str
    changes: Sequence[Change]  # those in it. The last one's log gets its output
    label: str


@dataclass(eq=False)
class _Job:
    subject: Subject
    trial: Trial
    began_at: float = field(default_factory=now)
    ended_at: float = 0.0
    is_stopped: bool = False
    future: _Running = field(init=False)


class _Unechoed(Transcript):
    """Several runs at once would make nonsense of the lander's own output."""

    def copy(self, stream: IO[bytes], echo: IO[str]) -> None:
        with Path(os.devnull).open("w") as nowhere:
            super().copy(stream, nowhere)


class Verifier:
    def __init__(
        self,
        source: SourceCheckout,
        home: LaneHome,
        rules: VerifyRules,
        secrets: Sequence[str],
        held: HeldLeases,
    ) -> None:
        self.rules = rules
        self.evidence = VerifyHistory()
        self.folder = (
            home.folder.resolve() / "landing" / sha256(bytes(source.folder)).hexdigest()[:8]
        )
        self._home = home
        self._secrets = secrets
        self._held = held
        self._jobs: list[_Job] = []
        self._stopping: list[_Running] = []
        self._pool = ThreadPoolExecutor(rules.slots)
        self._worktrees: LifoQueue[tuple[int, VerifyWorktree]] = LifoQueue()  # warmest on top
        lender = SlotClone(source, self.folder / "stack")
        for slot in reversed(range(rules.slots)):
            self._worktrees.put((slot, VerifyWorktree(source, self.folder / str(slot), lender)))

    @property
    def under_way(self) -> list[Subject]:
        return [it.subject for it in self._jobs]

    def start(self, subject: Subject) -> None:
        is_repeat = bool(self.evidence.runs_of(subject.commit))
        job = _Job(subject, self.evidence.begin(subject.commit))
        self._jobs.append(job)
        log(subject.branch, f"verifying {subject.label}")
        self._stopping = [it for it in self._stopping if not it.done()]
        after = list(self._stopping) if job.trial.is_alone else []
        job.future = self._pool.submit(self._run, job, after, is_logged=not is_repeat)
        job.future.add_done_callback(lambda _: self._held.news.set())

    def stop_all_but(self, commits: Collection[str]) -> bool:
        """Return whether there were any."""
        needless = [it for it in self._jobs if it.subject.commit not in commits]
        for job in needless:
            job.is_stopped = True
            self._stopping.append(job.future)
            self._jobs.remove(job)
            self.evidence.abandon(job.trial)
            log(job.subject.branch, f"stopped verifying {job.subject.label}")
        return bool(needless)

    def collect(self) -> None:
        """Add ended runs to the evidence.

        Runs that began together are heard together if they can be, since the next ones are best
        chosen with every answer known and every slot free.
        """
        ended = [it for it in self._jobs if it.future.done()]
        if any(self._is_worth_waiting(it, ended) for it in self._jobs if it not in ended):
            return
        for job in ended:
            self._jobs.remove(job)
            ending = job.future.result()
            assert ending is not None
            self.evidence.end(job.trial, ending)
            verdict = "passed" if ending.passed else f"failed: {ending.how}"
            seconds = job.ended_at - job.began_at
            log(job.subject.branch, f"{job.subject.label} {verdict} ({seconds:.1f} s)")

    def close(self) -> None:
        self.stop_all_but(())
        self._pool.shutdown()

    @staticmethod
    def _is_worth_waiting(running: _Job, ended: Sequence[_Job]) -> bool:
        if not ended:
            return False
        first = min(ended, key=lambda it: it.ended_at)
        patience = min((first.ended_at - first.began_at) * _PATIENCE, _LONGEST_PATIENCE)
        is_sibling = abs(running.began_at - first.began_at) < patience
        return is_sibling and now() < first.ended_at + patience

    def _run(self, job: _Job, after: Sequence[_Running], *, is_logged: bool) -> RunEnding | None:
        wait(after)
        subject = job.subject

        def ship(scrubbed: bytes) -> None:
            if is_logged and subject.changes:
                self._held.write_log(subject.changes[-1], scrubbed)

        slot, worktree = self._worktrees.get()
        try:
            if job.is_stopped:
                return None
            worktree.check_out(subject.commit, subject.branch, subject.head)
            ship(f"onelane: verifying {subject.label}\n".encode())
            return self._verify(job, slot, worktree, ship)
        except (CheckoutFault, OSError) as why:  # the commit's fault, if others can be checked out
            return RunEnding(False, "the files could not be checked out", str(why), is_setup=True)
        finally:
            job.ended_at = now()
            self._worktrees.put((slot, worktree))

    def _verify(
        self, job: _Job, slot: int, worktree: VerifyWorktree, ship: Callable[[bytes], None]
    ) -> RunEnding | None:
        rules, subject = self.rules, job.subject
        variables = worktree.environment() | {
            "ONELANE_SLOT": str(slot),
            "ONELANE_TASK_COMMIT": subject.commit,
            "ONELANE_TASK_BASE": subject.head,
            "ONELANE_TASK_TARGET": subject.branch,
        }
        transcript, deadline = _Unechoed(self._secrets, ship), now() + rules.timeout
        for option, line in (("--setup", rules.setup), ("--verify", rules.verify)):
            if line is None:
                continue
            transcript.forget_tail()
            launch = Launch(["sh", "-c", line], variables, worktree.folder)
            code = self._follow(job, launch, transcript, deadline)
            if job.is_stopped:
                return None
            if code is None:
                how = f"{option} was stopped after {rules.timeout:,g} s, the lander's --timeout"
                return RunEnding(
                    False, how, transcript.tail, None, option == "--setup", is_overdue=True
                )
            if code != 0:
                how = Exit(code, "").describe(option).removesuffix(".")
                return RunEnding(False, how, transcript.tail, code, option == "--setup")
        return RunEnding(True, "", transcript.tail, 0)

    def _follow(
        self, job: _Job, launch: Launch, transcript: Transcript, deadline: float
    ) -> int | None:
        with Child.running(launch, self._home, transcript, deadline, _GRACE_SECONDS) as child:
            while not job.is_stopped:
                code = child.wait(_POLL_SECONDS)
                if now() >= deadline:  # the watchdog has stopped it, whatever it exits with
                    return None
                if code is not None:
                    return code
        return None
