"""What CI has said of a commit, whether by check run or by status."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from onelane.common.ci_logs import cleaned, excerpt, failed_steps, fenced
from onelane.common.github.client import GitHubFailed
from onelane.common.printable import shortened
from onelane.worker.landing.pulls.api import PullsApi
from onelane.worker.landing.pulls.payloads import ReportedCheck

_ACTIONS = "github-actions"
_PASSES = ("success", "neutral", "skipped")
_FAILURES = ("failure", "error", "timed_out", "startup_failure")
_MOST_EXPLAINED = 5
_LONGEST_OUTPUT = 3_000
_MOST_LINES = 60


class Check(NamedTuple):
    name: str
    result: str | None  # None while it runs
    url: str | None
    summary: str
    run: ReportedCheck | None = None


class CheckTally(NamedTuple):
    """Of the checks that count. The gate says nothing of a change, so it can only be awaited."""

    failed: list[Check]
    running: list[str]
    silent: list[str]  # required and never reported, or ended with no verdict

    @property
    def failed_names(self) -> set[str]:
        return {it.name for it in self.failed}


class Checks:
    def __init__(self, api: PullsApi, gate: str, secrets: Sequence[str]) -> None:
        self.gate = gate.lower()
        self._api = api
        self._secrets = secrets
        self._may_read_check_runs = True

    def tally(self, sha: str, required: Collection[str]) -> CheckTally:
        """Where no check but the gate is required, every one that reports counts."""
        found, are_named = self._on(sha), bool({*required} - {self.gate})
        tally = CheckTally([], [], sorted({*required} - {it.name.lower() for it in found}))
        for check in found:
            is_gate = check.name.lower() == self.gate
            counts = check.name.lower() in required or not (are_named or is_gate)
            if not counts or check.result in _PASSES:
                continue
            if check.result is None or is_gate:
                tally.running.append(check.name)
            elif check.result in _FAILURES:
                tally.failed.append(check)
            else:
                tally.silent.append(f"{check.name} ({check.result})")
        return tally

    def explain(self, failed: Sequence[Check]) -> str:
        parts = [self._explain(it) for it in failed[:_MOST_EXPLAINED]]
        if others := ", ".join(it.name for it in failed[_MOST_EXPLAINED:]):
            parts.append(shortened(f"These failed too: {others}", _LONGEST_OUTPUT))
        return cleaned("\n\n".join(parts), self._secrets)

    def _on(self, sha: str) -> list[Check]:
        runs = sorted(self._runs_on(sha), key=lambda it: it.id)
        latest = {(it.check_suite and it.check_suite.id, it.name): it for it in runs}.values()
        newest = {it.name: it for it in runs}
        checks = [
            Check(it.name or "a workflow", it.conclusion, it.html_url, _summary(it), it)
            for it in latest
            if it.conclusion not in ("cancelled", "stale") or it is newest[it.name]
        ]
        for it in self._api.statuses(sha):
            result = None if it.state == "pending" else it.state
            checks.append(Check(it.context, result, it.target_url, it.description or ""))
        return checks

    def _runs_on(self, sha: str) -> list[ReportedCheck]:
        """A fine-grained token cannot read check runs, but can read the jobs behind Actions'."""
        if self._may_read_check_runs:
            try:
                return self._api.check_runs(sha)
            except GitHubFailed as failure:
                if not failure.lacks_permission:
                    raise
        runs = self._api.workflow_runs(sha)
        self._may_read_check_runs = False
        return [job for run in runs for job in self._api.jobs(run) or [run]]

    def _explain(self, check: Check) -> str:
        summary, log = check.summary, ""
        try:
            if check.run and check.run.app:
                summary = "\n".join([summary, *self._annotations(check.run)])
            if check.run and (check.run.app is None or check.run.app.slug == _ACTIONS):
                log = failed_steps(self._api.job_log(check.run.id), self._secrets)
        except GitHubFailed as failure:
            if failure.status == 429:
                raise
            log = f"(Its output could not be read from GitHub: {failure})"
        # Secrets go before anything is cut, since half of one is not recognised.
        summary, log = (cleaned(it, self._secrets) for it in (summary, log))
        log = excerpt(log, _MOST_LINES, _LONGEST_OUTPUT)
        output = f"{shortened(summary, _LONGEST_OUTPUT)}\n{log}".strip()
        heading = f"{check.name!r}: {check.result} {check.url or ''}".strip()
        return f"{heading}\n{fenced(output)}" if output else heading

    def _annotations(self, run: ReportedCheck) -> list[str]:
        failures = (it for it in self._api.annotations(run.id) if it.annotation_level == "failure")
        return [f"{it.path}:{it.start_line}: {it.message}" for it in failures]


def _summary(run: ReportedCheck) -> str:
    return "\n".join(filter(None, (run.output.title, run.output.summary, run.output.text)))
