"""One complete read of a branch. It adds to what is known, and decides nothing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from onelane.bot.github.api.payloads import About, ListedCommit, WorkflowRun
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.api.workflow_files import WorkflowFiles
from onelane.bot.github.ci.absences import Absences
from onelane.bot.github.state import rule
from onelane.bot.github.state.history import Chain, ChainCommit, CiResult, CiSource, short
from onelane.bot.github.state.rows import WatchedBranch
from onelane.common.github.client import PAGE, GitHubFailed

_MOST_PAGES_OF_RUNS = 10  # past these, runs are asked for commit by commit
_COMMITS_ASKED_AGAIN = 10
_SECONDS_FOR_RUNS_TO_APPEAR = 120
_TASK_BRANCH = re.compile(r"(?:^|^Merge pull request .*/)onelane/([\w.-]{1,100})$")
_MERGE_TITLE = re.compile(r"^Merge pull request #(\d{1,9}) |\(#(\d{1,9})\)$")


@dataclass
class BranchSurvey:
    repository: Repository
    about: About
    branch: WatchedBranch  # as it will be stored, so with its name
    chain: list[ChainCommit]
    files: WorkflowFiles

    def __post_init__(self) -> None:
        self._signals = self.branch.rules.signals
        self._name = self.branch.name or self.about.default_branch
        self._known = {commit.sha for commit in self.chain}
        self._asked: set[str] = set()
        self.unmatched: list[str] = []

    async def take(self, now: float, *, was_red: bool) -> None:
        # Runs come before the head, so that every run's commit is on the chain.
        runs = await self._recent_runs() if self._signals.use(CiSource.WORKFLOW) else []
        await self._follow(await self.repository.head(self._name))
        self._add_runs(runs)
        await self._walk_back()
        await self._confirm()
        head = self.chain[-1]
        head_at = self.branch.head_at if head.sha in self._known else now
        waited = now - (head_at if self._known else head.landed_at)
        is_quiet = waited >= _SECONDS_FOR_RUNS_TO_APPEAR
        absences = Absences(self.repository, self.files, self._name, self._signals, is_quiet)
        self.chain = await absences.retire(self.chain)
        silent_before = now - self.branch.rules.verdict_seconds
        self.unmatched = await absences.unmatched(self.chain, silent_before)
        await self._find_pulls(was_red)

    async def _recent_runs(self) -> list[WorkflowRun]:
        runs: list[WorkflowRun] = []
        for number in range(1, _MOST_PAGES_OF_RUNS + 1):
            runs += (page := await self.repository.runs(number))
            if len(page) < PAGE or min(run.id for run in page) <= self.branch.newest_run:
                break
        newest = max([self.branch.newest_run, *(run.id for run in runs)])
        self.branch = replace(self.branch, newest_run=newest)
        return runs

    async def _follow(self, head: str) -> None:
        old = self.chain
        # A lagging answer looks like a force push to an older commit, but it does not last.
        is_older = head in self._known and head != old[-1].sha
        is_doubted = is_older and head != self.branch.rewound_to
        self.branch = replace(self.branch, rewound_to=head if is_doubted else None)
        if is_doubted:
            return
        new, joins_at = await self._first_parents(head)
        shas = [commit.sha for commit in old]
        kept = old[: shas.index(joins_at) + 1] if joins_at in shas else []
        if len(kept) == len(old):
            self.chain = [*old, *new]
        elif not kept and await self.repository.is_ancestor(old[-1].sha, head):
            self.chain = [*old, *new]  # it has moved on by more than a chain's length
        else:
            *rest, tip = [*kept, *new]
            failing = tuple(rule.read(old, self._signals).failing)
            self.chain = [*rest, replace(tip, inherited=failing)]

    async def _first_parents(self, head: str) -> tuple[list[ChainCommit], str | None]:
        """The unknown commits, oldest first, and the parent of the oldest."""
        listed: dict[str, ListedCommit] = {}
        found: list[ChainCommit] = []
        sha: str | None = head
        while sha is not None and sha not in self._known and len(found) < rule.LONGEST_CHAIN:
            if sha not in listed:
                listed |= {each.sha: each for each in await self.repository.commits_from(sha)}
            if sha not in listed:
                raise GitHubFailed(f"its list of commits does not have {short(sha)} yet")
            found.append(listed[sha].as_commit())
            sha = next((parent.sha for parent in listed[sha].parents), None)
        return found[::-1], sha

    async def _walk_back(self) -> None:
        """Ask about commits, newest first, until every signal has been seen to pass."""
        wanted = self._signals.required
        for depth, index in enumerate(reversed(range(len(self.chain)))):
            commit = self.chain[index]
            is_lacking = not self._verdicts(commit) or rule.undecided(commit, self._signals)
            is_recent = depth < _COMMITS_ASKED_AGAIN
            if depth == 0 or commit.sha not in self._known or (is_lacking and is_recent):
                await self._ask_about(commit.sha)
            commit = self.chain[index]
            verdicts = self._verdicts(commit)
            wanted -= {each.signal for each in verdicts}
            wanted |= {each.signal for each in verdicts if each.failed}
            wanted |= {each.signal for each in rule.undecided(commit, self._signals)}
            if verdicts and not wanted:
                return

    async def _ask_about(self, sha: str) -> None:
        if sha in self._asked:
            return
        self._asked.add(sha)
        if self._signals.use(CiSource.WORKFLOW):
            self._add_runs(await self.repository.runs_on(sha))
            for result in self._results_on(sha):
                if self._signals.need_jobs_of(result):
                    await self._read_jobs(result)
        if self._signals.use(CiSource.CHECK):
            self._add(check.as_result(sha) for check in await self.repository.checks(sha))
        if self._signals.use(CiSource.STATUS):
            ours = self.branch.rules.context.lower()
            statuses = await self.repository.statuses(sha)
            self._add(each.as_result(sha) for each in statuses if each.context.lower() != ours)

    async def _confirm(self) -> None:
        """Lists can be stale, so whatever bears on the answer is read again by its id."""
        done: set[tuple[str, int]] = set()
        while True:
            reading = rule.read(self.chain, self._signals)
            due = {(r.sha, r.id): r for r in self._bearing(reading) if (r.sha, r.id) not in done}
            done |= due.keys()
            for result in due.values():
                if result.source is CiSource.WORKFLOW:
                    await self._read_run(result.sha, result.id)
                else:
                    await self._ask_about(result.sha)
            if due:
                continue
            if not (jobless := self._lacking_jobs(reading)):
                return
            for result in jobless:
                await self._read_jobs(result)

    def _bearing(self, reading: rule.Reading) -> Iterator[CiResult]:
        yield from reading.deciding.values()
        yield from filter(None, [reading.first])
        for commit in self.chain[-rule.KEPT_WHEN_GREEN :]:
            yield from rule.running(commit, self._signals)

    def _lacking_jobs(self, reading: rule.Reading) -> list[CiResult]:
        """Jobs say what broke, and whether a success that followed ran it."""
        recent = {commit.sha for commit in self.chain[-rule.KEPT_WHEN_GREEN :]}
        sequels = (pair for pair in reading.sequels if not pair[1].failed or pair[1].sha in recent)
        telling = {*reading.failing, *(each for pair in sequels for each in pair)}
        return [
            result
            for commit in self.chain
            for result in commit.results
            if result.source is CiSource.WORKFLOW and result.conclusion and not result.has_jobs
            if result in telling or (commit.sha in recent and self._signals.need_jobs_of(result))
        ]

    async def _read_run(self, sha: str, id: int) -> None:
        if (run := await self.repository.run(id)) is None:
            # It was deleted. Its verdict stands, but it will never finish.
            unfinished = [each for each in self._results_on(sha, id) if each.conclusion is None]
            self._add(replace(each, conclusion="deleted") for each in unfinished)
            return
        self._add_runs([run])
        for attempt in range(run.run_attempt - 1, 0, -1):
            if any(r.is_decisive and r.attempt >= attempt for r in self._results_on(sha, id)):
                break
            self._add_runs(filter(None, [await self.repository.run(id, attempt)]))

    async def _read_jobs(self, result: CiResult) -> None:
        """A file is read only if its jobs' ids or settings could matter."""
        if result.has_jobs or result.conclusion is None:
            return
        jobs, file = await self.repository.jobs(result.id, result.attempt), None
        if self._signals.need_jobs_of(result) or any(it.conclusion != "success" for it in jobs):
            file = await self.files.read(result.signal, result.sha)
        jobs = tuple(map(file.explain, jobs)) if file else jobs
        if result.conclusion == "success":  # so whatever failed in it was allowed to
            jobs = tuple(replace(it, may_fail=True) if it.failed else it for it in jobs)
        self._add([replace(result, jobs=jobs, is_exclusive=file is None or file.is_exclusive)])

    async def _find_pulls(self, was_red: bool) -> None:
        """For the commits that are suspects, or that landed during a hold."""
        reading = rule.read(self.chain, self._signals)
        oldest = min(
            reading.last_green + 1, rule.suspects(self.chain, self._signals, reading).start
        )
        for index, commit in enumerate(self.chain):
            is_suspect = reading.first is not None and index >= oldest
            is_late = was_red and commit.sha not in self._known
            is_recent = index >= len(self.chain) - rule.KEPT_WHEN_GREEN
            if commit.pr is None and is_recent and (is_suspect or is_late):
                self.chain[index] = await self._with_its_pull(commit)

    async def _with_its_pull(self, commit: ChainCommit) -> ChainCommit:
        """A merge on GitHub may lose the task's trailer, but its branch is named for the task."""
        pull = await self.repository.pull_that_landed(commit.sha, self._name)
        number = pull.number if pull else _number_in(commit.title)
        named = _TASK_BRANCH.search(pull.head.ref if pull else commit.title)
        return replace(commit, pr=number, task=named[1] if named else commit.task)

    def _add_runs(self, runs: Iterable[WorkflowRun]) -> None:
        ours = (run for run in runs if run.is_of(self.about.id, self._name, self._signals))
        self._add(run.as_result() for run in ours)

    def _add(self, results: Iterable[CiResult]) -> None:
        self.chain = with_results(self.chain, filter(self._signals.cover, results))

    def _results_on(self, sha: str, id: int | None = None) -> list[CiResult]:
        results = (r for commit in self.chain if commit.sha == sha for r in commit.results)
        return [r for r in results if r.source is CiSource.WORKFLOW and id in (None, r.id)]

    def _verdicts(self, commit: ChainCommit) -> list[CiResult]:
        return [each for each in self._signals.on(commit) if each.is_decisive]


def _number_in(title: str) -> int:
    """GitHub can take a while to link a merge to its pull request, but it titles it at once."""
    match = _MERGE_TITLE.search(title)
    return int(match[1] or match[2]) if match else 0


def with_results(chain: Chain, results: Iterable[CiResult]) -> list[ChainCommit]:
    """A result for a commit that is not on the chain is no concern of this branch's."""
    commits = {commit.sha: commit for commit in chain}
    for result in results:
        if commit := commits.get(result.sha):
            commits[result.sha] = commit.knowing(result)
    return list(commits.values())
