"""Signals that will not speak again, and signals that match nothing.

GitHub keeps the runs of a workflow that is gone, and can go on listing it as active. So the files
in the commit say what exists, and the list says only what is disabled.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from msgspec.structs import replace

from onelane.bot.github.api.repository import Repository
from onelane.bot.github.api.workflow_files import WorkflowFiles
from onelane.bot.github.state import rule
from onelane.bot.github.state.history import Chain, ChainCommit, CiResult, CiSource, position
from onelane.bot.github.state.signals import EVERY_WORKFLOW, CiSignal, CiSignals

_SILENT_PUSHES = 3
_MOST_NAMED = 8


@dataclass
class Absences:
    """For one read of a branch."""

    repository: Repository
    files: WorkflowFiles
    branch: str
    signals: CiSignals
    is_head_quiet: bool  # any run that the head sets off has had time to appear
    _disabled: set[str] | None = None

    async def retire(self, chain: Chain) -> list[ChainCommit]:
        """Mark the failures that nothing could overturn, at a commit that CI has finished with."""
        reading, marked = rule.read(chain, self.signals), list(chain)
        for failure in reading.failing:
            failed_at = position(chain, failure.sha) or 0
            index = self._last_finished(chain, failed_at)
            if failure.source is not CiSource.WORKFLOW or index is None:
                continue
            if why := await self._why_retired(failure, chain[index].sha, reading):
                retired = (*marked[index].retired, (failure.signal, why))
                marked[index] = replace(marked[index], retired=retired)
        return marked

    async def unmatched(self, chain: Chain, silent_before: float) -> list[str]:
        """A sentence for each signal that cannot say whether the head is green."""
        reading, head = rule.read(chain, self.signals), chain[-1]
        found = []
        for signal in self.signals.listed:
            if signal.source is CiSource.WORKFLOW:
                why = await self._why_unmatched(signal, chain)
            else:
                why = self._why_silent(signal, chain, silent_before)
            is_awaited = any(map(signal.covers, head.results))
            if not (signal.optional or signal.name in reading.deciding or is_awaited):
                why = why or "no result by that name was found"
            if why:
                found.append(f"`{signal.name}` matches nothing: {why}")
        if found or reading.deciding or rule.running(head, self.signals):
            return found
        if reading.retired:
            return [f"no CI is left, as {', and '.join(reading.retired.values())}"]
        is_chosen = self.signals.listed not in ((), CiSignals().listed)
        return ["none of the signals has given a result"] * (is_chosen and not head.results)

    def _last_finished(self, chain: Chain, since: int) -> int | None:
        """A renamed workflow must pass under its new name before the old one is forgotten."""
        for index in reversed(range(since, len(chain))):
            is_quiet = self.is_head_quiet and index == len(chain) - 1
            has_run = is_quiet or any(self.signals.on(chain[index]))
            if has_run and not rule.undecided(chain[index], self.signals):
                return index
        return None

    async def _why_retired(self, failure: CiResult, sha: str, reading: rule.Reading) -> str | None:
        signal = CiSignal(failure.signal)
        if signal.workflow in await self._disabled_workflows():
            return f"{signal.workflow} is disabled"
        if sha == failure.sha:
            return None
        if signal.workflow not in await self.files.at(sha):
            is_renamed = await self._awaits_an_heir(failure, sha, reading)
            return None if is_renamed else f"{signal.workflow} is gone"
        if (file := await self.files.read(signal.workflow, sha)) is None:
            return None
        if not file.runs_on(self.branch, by_hand=self.signals.count_manual_runs):
            return f"{signal.workflow} does not run on pushes to {self.branch}"
        if signal.job and not file.declares(signal.job):
            return f"{signal.workflow} has no job {signal.job}"
        # An invalid file fails on every push, whatever its filters say.
        never_started = all(job is None for _, job in reading.broken[failure.signal])
        if never_started and failure.jobs == () and file.runs_for_some_paths and not signal.job:
            return f"{signal.workflow} is valid again"
        return None

    async def _awaits_an_heir(self, failure: CiResult, sha: str, reading: rule.Reading) -> bool:
        """Whether a new file has the same jobs, and has yet to run."""
        old = await self.files.read(CiSignal(failure.signal).workflow, failure.sha)
        new = (await self.files.at(sha)).keys() - (await self.files.at(failure.sha)).keys()
        for name in sorted(new - reading.deciding.keys()) if old else ():
            heir = await self.files.read(name, sha)
            if not (old and heir and self.signals.cover(replace(failure, signal=name))):
                continue
            is_same = {it.id for it in heir.jobs} == {it.id for it in old.jobs}
            if is_same and heir.runs_on(self.branch, by_hand=False):
                return True
        return False

    async def _why_unmatched(self, signal: CiSignal, chain: Chain) -> str | None:
        if signal.name == EVERY_WORKFLOW:
            return await self._why_none_is_left(chain)
        name, sha = signal.workflow, chain[-1].sha
        present = await self.files.at(sha)
        if not any(fnmatchcase(it, name) for it in present):
            return f"there is no such workflow ({self.branch} has {_some(sorted(present))})"
        if name in await self._disabled_workflows():
            return "the workflow is disabled"
        if (file := await self.files.read(name, sha)) is None:
            return None  # its run fails, which says more
        if not file.runs_on(self.branch, by_hand=self.signals.count_manual_runs):
            return f"the workflow does not run on pushes to {self.branch}"
        if signal.job and not file.declares(signal.job):
            return f"there is no such job ({name} has {_some([it.id for it in file.jobs])})"
        passes = (it for c in reversed(chain) for it in c.results if it.conclusion == "success")
        jobs = next((it.jobs for it in passes if signal.covers(it) and it.jobs), ())
        is_an_id = any(it.id == signal.job for it in file.jobs)
        was_there = any(it.is_called(signal.job) or it.is_skipped_for(signal.job) for it in jobs)
        if signal.job and jobs and not (is_an_id or was_there):
            return f"its last pass had no such job, only {_some([it.name for it in jobs])}"
        return None

    async def _why_none_is_left(self, chain: Chain) -> str | None:
        """A repository that has never had a workflow is left to its lander."""
        head = chain[-1]
        have_run = {r.signal for c in chain for r in c.results if r.source is CiSource.WORKFLOW}
        if head.results or not (have_run and self.is_head_quiet):
            return None
        enabled = (await self.files.at(head.sha)).keys() - await self._disabled_workflows()
        for name in sorted(enabled, key=lambda it: it not in have_run):
            file = await self.files.read(name, head.sha)
            if file is None or file.runs_on(self.branch, by_hand=self.signals.count_manual_runs):
                return None
        return f"no workflow runs on pushes to {self.branch} any more"

    def _why_silent(self, signal: CiSignal, chain: Chain, silent_before: float) -> str | None:
        """Other CI has no file to read, so only its silence shows that it was renamed."""
        missed = []
        for commit in reversed(chain):
            if signal.optional or any(map(signal.covers, commit.results)):
                break
            missed += [commit.landed_at] * bool(commit.results)
        if sum(at < silent_before for at in missed) >= _SILENT_PUSHES:
            return f"it has said nothing of the last {_SILENT_PUSHES} pushes or more"
        return None

    async def _disabled_workflows(self) -> set[str]:
        if self._disabled is None:
            listed = await self.repository.workflows()
            self._disabled = {it.file for it in listed if it.state.startswith("disabled")}
        return self._disabled


def _some(names: list[str]) -> str:
    return ", ".join([*names[:_MOST_NAMED], *["…"] * (len(names) > _MOST_NAMED)]) or "none"
