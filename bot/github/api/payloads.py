"""The parts of GitHub's answers that Onelane reads."""

import re
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.github.state.history import ChainCommit, CiJob, CiResult, CiSource
from onelane.bot.github.state.rows import Pull
from onelane.bot.github.state.signals import CiSignals

_RED_MAIN = re.compile(r"(?<![a-z])red[-_]main(?![a-z])", re.IGNORECASE)
_TASK_TRAILER = re.compile(r"^ *Onelane-Task: ([\w.-]{1,100})\s*$", re.MULTILINE)


class Identified(Struct):
    id: int


class User(Struct):
    login: str = ""


class Pointer(Struct):
    sha: str
    ref: str = ""


class Ref(Struct):
    ref: str
    object: Pointer


class About(Struct):
    id: int
    default_branch: str
    html_url: str


class Signature(Struct):
    name: str = ""
    date: datetime | None = None


class GitData(Struct):
    message: str
    author: Signature | None = None
    committer: Signature | None = None


class ListedCommit(Struct):
    sha: str
    commit: GitData
    parents: list[Pointer]
    author: User | None = None

    def as_commit(self) -> ChainCommit:
        data = self.commit
        author = (self.author and self.author.login) or (data.author and data.author.name) or ""
        title = data.message.partition("\n")[0].strip()[:200]
        landed_at = seconds(data.committer.date if data.committer else None)
        task = next(reversed(_TASK_TRAILER.findall(data.message)), None)
        return ChainCommit(self.sha, title, author, landed_at, task=task)


class ChangedFile(Struct):
    filename: str
    previous_filename: str | None = None


class Comparison(Struct):
    status: str

    @property
    def base_is_ancestor(self) -> bool:
        return self.status in ("ahead", "identical")


class FolderEntry(Struct):
    name: str
    sha: str


class Workflow(Struct):
    path: str
    state: str

    @property
    def file(self) -> str:
        return self.path.rpartition("/")[2].lower()


class WorkflowRun(Struct):
    id: int
    event: str
    head_sha: str
    created_at: datetime
    updated_at: datetime
    path: str = ""
    name: str | None = None
    head_branch: str | None = None
    head_repository: Identified | None = None
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1
    run_started_at: datetime | None = None
    html_url: str = ""

    def is_of(self, repository_id: int, branch: str, signals: CiSignals) -> bool:
        """A fork's pull request, or a scheduled job, can carry the branch's name and its sha."""
        is_manual = self.event == "workflow_dispatch" and signals.count_manual_runs
        is_here = self.head_repository is not None and self.head_repository.id == repository_id
        return (self.event == "push" or is_manual) and self.head_branch == branch and is_here

    def as_result(self) -> CiResult:
        file = self.path.partition("@")[0].rpartition("/")[2]
        return CiResult(
            source=CiSource.WORKFLOW,
            signal=file.lower(),
            sha=self.head_sha,
            id=self.id,
            attempt=self.run_attempt,
            started_at=seconds(self.run_started_at or self.created_at),
            updated_at=seconds(self.updated_at),
            conclusion=_conclusion(self.status, self.conclusion),
            name=self.name or file,
            url=self.html_url,
        )


class JobStep(Struct):
    name: str
    conclusion: str | None = None


class RunJob(Struct):
    id: int
    name: str
    conclusion: str | None = None
    completed_at: datetime | None = None
    html_url: str | None = None
    steps: list[JobStep] = []

    def as_job(self) -> CiJob:
        """Only a failed job is ever linked to, so only its URL is stored."""
        job = CiJob(self.name, self.conclusion, id=self.id)
        steps = tuple(step.name for step in self.steps if step.conclusion == "failure")
        return replace(job, url=self.html_url or "", failed_steps=steps[:3]) if job.failed else job


class CheckAnnotation(Struct):
    path: str = ""
    start_line: int | None = None
    annotation_level: str | None = None
    message: str | None = None

    @property
    def is_telling(self) -> bool:
        """Every failed step has one that gives only its exit code."""
        is_bare = (self.message or "").startswith("Process completed with exit code")
        return self.annotation_level == "failure" and bool(self.message) and not is_bare

    @property
    def words(self) -> str:
        place = "" if self.path in ("", ".github") else f"{self.path}:{self.start_line}: "
        return f"{place}{self.message}"


class App(Struct):
    slug: str = ""


class CheckRun(Struct):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    html_url: str | None = None
    app: App | None = None

    def as_result(self, sha: str) -> CiResult:
        return CiResult(
            source=CiSource.CHECK,
            signal=f"check:{self.app.slug if self.app else ''}/{self.name}".lower(),
            sha=sha,
            id=self.id,
            attempt=1,
            started_at=seconds(self.started_at or self.completed_at),
            updated_at=seconds(self.completed_at or self.started_at),
            conclusion=_conclusion(self.status, self.conclusion),
            name=self.name,
            url=self.html_url or "",
        )


class CommitStatus(Struct):
    id: int
    context: str
    state: str
    updated_at: datetime
    description: str | None = None
    target_url: str | None = None

    def as_result(self, sha: str) -> CiResult:
        """Each status replaces its context's last, so they are attempts of one run."""
        return CiResult(
            source=CiSource.STATUS,
            signal=f"status:{self.context}".lower(),
            sha=sha,
            id=0,
            attempt=self.id,
            started_at=seconds(self.updated_at),
            updated_at=seconds(self.updated_at),
            conclusion=None if self.state == "pending" else self.state,
            name=self.context,
            url=self.target_url or "",
        )


class Label(Struct):
    name: str


class PullRequest(Struct):
    number: int
    state: str
    title: str
    head: Pointer
    base: Pointer
    created_at: datetime
    user: User | None = None
    labels: list[Label] = []
    auto_merge: dict[str, object] | None = None
    merged_at: datetime | None = None

    def as_pull(self) -> Pull:
        words = (self.head.ref, self.title, *(label.name for label in self.labels))
        return Pull(
            self.number,
            self.user.login if self.user else "",
            seconds(self.created_at),
            says_red_main=any(map(_RED_MAIN.search, words)),
            merges_itself=self.auto_merge is not None,
        )


def seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0.0


def _conclusion(status: str | None, conclusion: str | None) -> str | None:
    return (conclusion or "unknown") if status == "completed" else None
