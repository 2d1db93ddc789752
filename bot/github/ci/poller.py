"""The loop that reads one branch."""

import asyncio
from collections.abc import Sequence

import structlog
from msgspec.structs import replace

from onelane.bot.core.store import Changes
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.core.writer import Writer
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.api.workflow_files import WorkflowFiles
from onelane.bot.github.ci import diagnosis, named_fixes, verdicts
from onelane.bot.github.ci.survey import BranchSurvey
from onelane.bot.github.ci.verdicts import ReadStart
from onelane.bot.github.gate import heads
from onelane.bot.github.state.history import ChainCommit
from onelane.bot.github.state.rows import GitHubState, Head, WatchedBranch
from onelane.bot.ownership.blockers import vacancies
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.fixing import causes
from onelane.bot.scheduling.fixing.rows import FailedJob
from onelane.common.github.client import GitHubFailed

_SHORTEST_PAUSE = 1.0

log = structlog.get_logger()


class Poller:
    def __init__(
        self,
        writer: Writer,
        repository: Repository,
        branch_id: int,
        seconds: float,
        secrets: Sequence[str] = (),
    ) -> None:
        self._writer = writer
        self._repository = repository
        self._branch_id = branch_id
        self._seconds = seconds
        self._secrets = secrets
        self._files = WorkflowFiles(repository)
        self._reads_wanted = 0
        self._wanted = asyncio.Event()
        writer.subscribe(self._wake_if_wanted)

    async def step(self) -> None:
        """Read, then wait for the next turn or for somebody to ask."""
        await self.poll()
        pause = min(_SHORTEST_PAUSE, self._seconds)
        await asyncio.sleep(pause)
        await rest(self._wanted, self._seconds - pause)

    async def poll(self) -> None:
        self._wanted.clear()
        start, branch, chain, known = await self._writer.decide(self._begin)
        self._reads_wanted = branch.reads_wanted
        if start.episode_id is not None:
            await self._look_for_the_fix()
        try:
            about = await self._repository.about()
            name = branch.rules.branch or about.default_branch
            if name != branch.name:
                branch, chain = replace(branch, name=name, newest_run=0), []
            # Pull requests come first, so that one which has merged is on the chain.
            listed = await self._heads(name, known)
            survey = BranchSurvey(self._repository, about, branch, chain, self._files)
            await survey.take(start.at, was_red=start.episode_id is not None)
        except GitHubFailed as failure:
            await self._writer.decide(verdicts.could_not_read, start, failure)
        else:
            await self._writer.decide(verdicts.record, start, survey, listed)
            # Only now, so that the hold and the claim wait for no download.
            if unread := await self._writer.decide(diagnosis.unread, self._branch_id):
                await asyncio.gather(*(self._read_output(*each) for each in unread))
            if start.episode_id is not None or unread:
                await self._read_suspects()

    async def _look_for_the_fix(self) -> None:
        """First, since the owner who has just named it is waiting for the answer."""
        if (number := await self._writer.decide(named_fixes.in_doubt, self._branch_id)) is None:
            return
        try:
            pull = await self._repository.pull(number)
        except GitHubFailed as failure:  # the list of pull requests will decide
            log.warning("pull_unread", number=number, error=str(failure))
        else:
            await self._writer.decide(named_fixes.hear, self._branch_id, number, pull)

    async def _read_suspects(self) -> None:
        for episode_id, sha in await self._writer.decide(diagnosis.unexamined, self._branch_id):
            try:
                files = await diagnosis.files_of(self._repository, sha)
            except GitHubFailed as failure:  # they all stay suspects, until the next poll
                log.warning("commit_unread", sha=sha, error=str(failure))
                return
            await self._writer.decide(causes.add_files, episode_id, sha, files)

    async def _read_output(self, episode_id: int, job: FailedJob) -> None:
        job = await diagnosis.read(self._repository, job, self._secrets)
        await self._writer.decide(causes.add_detail, episode_id, job)

    async def _heads(
        self, name: str, known: list[Head]
    ) -> dict[str, heads.ListedHead] | GitHubFailed:
        """Only the gate needs them, so a missing permission must not hide a red."""
        try:
            return await heads.read(self._repository, name, known)
        except GitHubFailed as failure:
            if not failure.lacks_permission:
                raise
            return failure

    def _begin(
        self, txn: Transaction
    ) -> tuple[ReadStart, WatchedBranch, list[ChainCommit], list[Head]]:
        github = txn.model[GitHubState]
        branch = github.branch_on[self._branch_id]
        episode = txn.model[Blockers].episode_on.get(self._branch_id)
        is_unconfirmed = episode is not None and vacancies.is_unconfirmed(episode)
        start = ReadStart(self._branch_id, txn.now, episode.id if episode else None, is_unconfirmed)
        return start, branch, github.chain(branch), list(github.heads_on[self._branch_id])

    def _wake_if_wanted(self, changes: Changes) -> None:
        ours = (
            it for it in changes.after(WatchedBranch).values() if it.branch_id == self._branch_id
        )
        if any(branch.reads_wanted > self._reads_wanted for branch in ours):
            self._wanted.set()
