"""Everything that one command started, in any group or session, and whoever its parent is now.

The command is given a random mark, which its descendants inherit and no other process has. So
anyone who knows the mark can find them later, with no process id that may have been reused.

On Linux the mark is the soft limit on file locks. The kernel does not enforce that limit, and it
survives a cleared environment and closed files. Elsewhere the mark is an environment variable.
"""

import os
import resource
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import psutil

from onelane.worker.runner.clock import now

_POLL_SECONDS = 0.02
_DYING_SECONDS = 5  # a process that is stuck in the kernel outlasts even SIGKILL
_FILE_LOCKS = 10  # RLIMIT_LOCKS, which `resource` has no name for
_UNLIMITED = resource.RLIM_INFINITY


def _can_mark_by_limit() -> bool:
    if sys.platform != "linux":
        return False
    try:  # some sandboxes refuse to set it
        soft, hard = resource.getrlimit(_FILE_LOCKS)
        resource.setrlimit(_FILE_LOCKS, (soft, hard))
    except (OSError, ValueError):
        return False
    return hard == _UNLIMITED


_MARKS_BY_LIMIT = _can_mark_by_limit()


class _Group(NamedTuple):
    id: int
    session: int


class ProcessTree:
    def __init__(self, mark: int | None = None, leader: int | None = None) -> None:
        self.mark = mark or 2**61 + int.from_bytes(os.urandom(7))
        self.leader = leader  # the command's id, if it is too recent to have been reused
        self._variable = f"ONELANE_RUN_{self.mark:X}"

    @property
    def environment(self) -> dict[str, str]:
        """To be added to the command's."""
        return {} if _MARKS_BY_LIMIT else {self._variable: "1"}

    def enter(self) -> None:
        """For the command's own process to call, in a new session, before it is executed."""
        if _MARKS_BY_LIMIT:
            resource.setrlimit(_FILE_LOCKS, (self.mark, _UNLIMITED))

    def send(self, number: int) -> None:
        _signal(self._members(), number)

    def stop(self, last_moment: float) -> None:
        """SIGTERM now, and SIGKILL for whatever is left at `last_moment`."""
        members = self._members()
        _signal(members, signal.SIGTERM)
        _signal(members, signal.SIGCONT)  # a paused one could not act on it
        while members and now() < last_moment + _DYING_SECONDS:
            if now() >= last_moment:
                _signal(members, signal.SIGKILL)
            time.sleep(_POLL_SECONDS)
            members = self._members(*(it.session for it in members))

    def _members(self, *sessions: int) -> set[_Group]:
        """One look can miss a process that forks and exits during it."""
        return self._look(sessions) or self._look(sessions)

    def _look(self, sessions: tuple[int, ...]) -> set[_Group]:
        """A session holds only descendants of whoever began it, so one member vouches for all."""
        session_of = _other_sessions()
        marked = (it for pid, it in session_of.items() if self._is_marked(pid))
        ours = {self.leader, *sessions, *marked}
        found = _with_descendants([pid for pid, it in session_of.items() if it in ours])
        groups = set()
        for pid in found & session_of.keys():
            with suppress(OSError, psutil.Error):
                if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    groups.add(_Group(os.getpgid(pid), session_of[pid]))
        return groups

    def _is_marked(self, pid: int) -> bool:
        try:
            if sys.platform == "linux" and _MARKS_BY_LIMIT:
                return resource.prlimit(pid, _FILE_LOCKS)[0] == self.mark
            return self._variable in psutil.Process(pid).environ()
        except (OSError, psutil.Error):  # it has gone, or is another user's
            return False


def _signal(groups: set[_Group], number: int) -> None:
    """A group is signalled whole, so that no fork slips past."""
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group.id, number)


def _other_sessions() -> dict[int, int]:
    """By process. The caller's own is left out, as is 0, which is outside this container."""
    found, skipped = {}, (0, os.getsid(0))
    for pid in psutil.pids():
        with suppress(OSError):
            if (session := os.getsid(pid)) not in skipped:
                found[pid] = session
    return found


def _with_descendants(pids: list[int]) -> set[int]:
    """A child may have lost the mark: to `sudo`, or to a wrapper that the command itself runs."""
    if not pids:
        return set()
    children = defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error):
            children[psutil.Process(pid).ppid()].append(pid)
    family = list(pids)
    for pid in family:
        family += children.pop(pid, ())
    return set(family)
