"""Telling the hub what verify makes of a branch's own head, which may open or end a red."""

from onelane.common.ci_logs import cleaned
from onelane.worker.client.hub import Answer, HubRefused, HubUnreachable
from onelane.worker.landing.held import HeldLeases, SeenHead
from onelane.worker.landing.pushing.evidence import RunEnding, VerifyHistory
from onelane.worker.landing.pushing.stacker import Stacker
from onelane.worker.runner.clock import now
from onelane.worker.runner.home import CannotWork
from onelane.worker.runner.output import log
from onelane.worker.runner.verdict import paragraphs

_NOT_RUNNABLE = (126, 127)  # as the shell has it
_RECHECK_SECONDS = (30.0, 900.0)  # the first doubles, up to the second
_RETRY_SECONDS = 1
_MOST_SUSPECTS = 30
_LONGEST_FILE_LIST = 8_000  # bytes


class HeadWatch:
    def __init__(
        self, branch: str, evidence: VerifyHistory, held: HeldLeases, stacker: Stacker
    ) -> None:
        self._stacker = stacker
        self._branch = branch
        self._evidence = evidence
        self._held = held
        self._broken: str | None = None  # the last head that failed, until one passes
        self._said: tuple[str, bool] | None = None
        self._is_pass_owed = False
        self._say_at = 0.0
        self._pause, self._recheck_at = 0.0, 0.0

    @property
    def is_broken(self) -> bool:
        return self._broken is not None

    def expire(self, head: str) -> None:
        """A head may have failed for a cause outside it, so it is tried again now and then."""
        if self._broken == head and now() >= self._recheck_at:
            self._evidence.forget(head)
            self._recheck_at = float("inf")

    def mended(self, head: SeenHead) -> None:
        self._is_pass_owed = True
        self.report(head, is_broken=False)

    def report(self, head: SeenHead, *, is_broken: bool) -> None:
        standing = self._evidence[head.commit]
        if is_broken and standing.ending:
            self._report_failure(head, standing.ending)
        elif standing.has_passed and not standing.failures:
            self._is_pass_owed |= self.is_broken or self._held.is_red
            self._broken, self._pause = None, 0.0
            if self._is_pass_owed and self._say(head, True, "--verify passed."):
                self._is_pass_owed = False

    def _report_failure(self, head: SeenHead, ending: RunEnding) -> None:
        if ending.code in _NOT_RUNNABLE and not self._evidence.passes:
            raise CannotWork(
                f"Nothing can land, because {ending.how}, which means that a command was not found "
                f"or cannot be run. Correct the line, or give --setup.\n{ending.output}"
            )
        if self._broken != head.commit or self._recheck_at == float("inf"):
            first, longest = _RECHECK_SECONDS
            self._pause = min(max(2 * self._pause, first), longest)
            self._broken, self._recheck_at = head.commit, now() + self._pause
            last_words = ending.output.rpartition("\n")[2]
            news = f"{head.commit[:10]} fails by itself, so nobody is blamed: {ending.how}."
            log(self._branch, f"{news} {last_words}")
        if not ending.is_setup:  # which is likelier to be this machine's fault than the branch's
            self._say(head, False, paragraphs(f"{ending.how}.", ending.output))

    def _suspects(self, head: str, *, has_failed: bool) -> Answer:
        """The commits since one that passed. A push by a lander did, even before a restart."""
        commits = self._stacker.own_commits(head, _MOST_SUSPECTS + 1)
        suspects, last_green = [commits[0]], None
        for commit in commits[1:]:
            ends_a_push = commit.approved and not suspects[-1].approved
            if self._evidence[commit.sha].has_passed or ends_a_push:
                last_green = commit.sha
                break
            suspects.append(commit)
        listed: list[Answer] = [
            {"sha": it.sha, "title": _sendable(it.title), "author": _sendable(it.author)}
            | {"task": _sendable(it.task) or None}
            for it in reversed(suspects[:_MOST_SUSPECTS])
        ]
        for it in listed if has_failed and last_green and len(listed) > 1 else ():
            files = cleaned("\n".join(self._stacker.files_changed(it["sha"])))
            it["files"] = files if len(files.encode()) <= _LONGEST_FILE_LIST else None
        return {"commits": listed, "last_green": last_green}

    def _say(self, head: SeenHead, passed: bool, notes: str) -> bool:
        """Return whether the hub knows."""
        if self._said != (head.commit, passed) and now() >= self._say_at:
            is_quiet = passed and (self._said is None or self._said[1])  # no red ends here
            suspects = {} if is_quiet else self._suspects(head.commit, has_failed=not passed)
            try:
                log(self._branch, self._held.checked(head, passed, notes, suspects))
            except HubUnreachable:
                self._say_at = now() + _RETRY_SECONDS
                return False
            except HubRefused as refusal:
                log(self._branch, f"the hub would not hear of it. {refusal.message}")
            self._said = head.commit, passed
        return self._said == (head.commit, passed)


def _sendable(text: str) -> str:
    return cleaned(text)[:200]
