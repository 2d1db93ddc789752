"""The routes of one repository that Onelane uses."""

from dataclasses import dataclass
from urllib.parse import quote

from onelane.bot.github.api import payloads
from onelane.bot.github.api.payloads import (
    CheckRun,
    CommitStatus,
    ListedCommit,
    PullRequest,
    Ref,
    RunJob,
    WorkflowRun,
)
from onelane.bot.github.state.history import CiJob
from onelane.common.github.client import PAGE, GitHub, GitHubFailed, unless_gone

_LOG_BYTES = 2 * 1024 * 1024


@dataclass(frozen=True)
class Repository:
    github: GitHub
    name: str

    async def about(self) -> payloads.About:
        return await self.github.get(self.name, "", payloads.About)

    async def head(self, branch: str) -> str:
        return (await self.github.get(self.name, f"/git/ref/heads/{quote(branch)}", Ref)).object.sha

    async def commits_from(self, sha: str) -> list[ListedCommit]:
        return await self.github.get(
            self.name, "/commits", list[ListedCommit], sha=sha, per_page=PAGE
        )

    async def files_changed(self, sha: str) -> list[payloads.ChangedFile]:
        """One page of them. A merge is compared with its first parent."""
        kind = list[payloads.ChangedFile]
        return await self.github.get(self.name, f"/commits/{sha}", kind, "files", per_page=PAGE)

    async def is_ancestor(self, older: str, newer: str) -> bool | None:
        """None when GitHub cannot say, as for unrelated histories or a commit that it has lost."""
        path = f"/compare/{older}...{newer}"
        found = await unless_gone(self.github.get(self.name, path, payloads.Comparison, per_page=1))
        return None if found is None else found.base_is_ancestor

    async def folder(self, path: str, sha: str) -> list[payloads.FolderEntry]:
        call = self.github.get(self.name, f"/contents/{path}", list[payloads.FolderEntry], ref=sha)
        return await unless_gone(call) or []

    async def blob(self, sha: str) -> str:
        """In base 64."""
        return await self.github.get(self.name, f"/git/blobs/{sha}", str, "content")

    async def workflows(self) -> list[payloads.Workflow]:
        path = "/actions/workflows"
        return await self.github.get_all(self.name, path, list[payloads.Workflow], "workflows")

    async def runs(self, page: int) -> list[WorkflowRun]:
        """Unfiltered, because a filtered list comes from a search index that can be weeks old."""
        return await self.github.get(
            self.name, "/actions/runs", list[WorkflowRun], "workflow_runs", per_page=PAGE, page=page
        )

    async def runs_on(self, sha: str) -> list[WorkflowRun]:
        return await self.github.get_all(
            self.name, "/actions/runs", list[WorkflowRun], "workflow_runs", head_sha=sha
        )

    async def run(self, id: int, attempt: int | None = None) -> WorkflowRun | None:
        path = f"/actions/runs/{id}" + ("" if attempt is None else f"/attempts/{attempt}")
        return await unless_gone(self.github.get(self.name, path, WorkflowRun))

    async def jobs(self, run: int, attempt: int) -> tuple[CiJob, ...]:
        path = f"/actions/runs/{run}/attempts/{attempt}/jobs"
        jobs = await unless_gone(self.github.get_all(self.name, path, list[RunJob], "jobs")) or []
        in_order = sorted(jobs, key=lambda job: payloads.seconds(job.completed_at))
        return tuple(job.as_job() for job in in_order)

    async def job_log(self, job: int) -> str:
        return await self.github.tail(self.name, f"/actions/jobs/{job}/logs", _LOG_BYTES)

    async def annotations(self, check: int) -> list[payloads.CheckAnnotation]:
        """A job is a check run, with the same id."""
        path = f"/check-runs/{check}/annotations"
        return await self.github.get(self.name, path, list[payloads.CheckAnnotation], per_page=PAGE)

    async def rerun(self, run: int) -> None:
        await self.github.post(self.name, f"/actions/runs/{run}/rerun-failed-jobs", {})

    async def checks(self, sha: str) -> list[CheckRun]:
        path = f"/commits/{sha}/check-runs"
        return await self.github.get_all(
            self.name, path, list[CheckRun], "check_runs", filter="all"
        )

    async def statuses(self, sha: str) -> list[CommitStatus]:
        """The latest in each context."""
        path = f"/commits/{sha}/status"
        return await self.github.get_all(self.name, path, list[CommitStatus], "statuses")

    async def status(self, sha: str, context: str) -> CommitStatus | None:
        statuses = await unless_gone(self.statuses(sha)) or ()
        return next((each for each in statuses if each.context.lower() == context.lower()), None)

    async def set_status(self, sha: str, context: str, state: str, words: str, url: str) -> None:
        body = {"context": context, "state": state, "description": words, "target_url": url or None}
        await self.github.post(self.name, f"/statuses/{sha}", body)

    async def open_pulls(self, branch: str) -> list[PullRequest]:
        return await self.github.get_all(
            self.name, "/pulls", list[PullRequest], state="open", base=branch
        )

    async def pull(self, number: int) -> PullRequest | None:
        return await unless_gone(self.github.get(self.name, f"/pulls/{number}", PullRequest))

    async def pull_that_landed(self, sha: str, branch: str) -> PullRequest | None:
        try:
            pulls = await self.github.get(self.name, f"/commits/{sha}/pulls", list[PullRequest])
        except GitHubFailed as failure:
            if not failure.lacks_permission:
                raise
            return None  # the list of open pull requests fails too, and raises the alarm
        return next((p for p in pulls if p.merged_at and p.base.ref == branch), None)

    async def queue_refs(self, branch: str) -> list[Ref]:
        path = f"/git/matching-refs/heads/gh-readonly-queue/{quote(branch)}/"
        return await self.github.get(self.name, path, list[Ref])
