"""What the sandbox keeps, and how the API shows it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


class MergeBlocked(Exception):
    """A required status has not passed."""


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    message: str
    author: str
    at: float

    def wire(self) -> Json:
        signature = {"name": self.author, "date": stamp(self.at)}
        return {
            "sha": self.sha,
            "commit": {"message": self.message, "author": signature, "committer": signature},
            "author": {"login": self.author},
            "parents": [{"sha": sha} for sha in self.parents],
        }


@dataclass
class Attempt:
    started_at: float
    updated_at: float
    conclusion: str | None = None
    jobs: dict[str, str] = field(default_factory=dict)
    steps: dict[str, str] = field(default_factory=dict)  # each job's last


@dataclass
class Run:
    id: int
    sha: str
    workflow: str
    event: str
    branch: str
    repository_id: int  # of its head, which is a fork's for a fork's pull request
    url: str
    attempts: list[Attempt]
    job_ids: dict[str, int] = field(default_factory=dict)

    def wire(self, attempt: int | None = None) -> Json:
        number = attempt or len(self.attempts)
        shown = self.attempts[number - 1]
        return {
            "id": self.id,
            "name": self.workflow.rpartition(".")[0].upper(),
            "path": f".github/workflows/{self.workflow}" if "." in self.workflow else self.workflow,
            "event": self.event,
            "head_sha": self.sha,
            "head_branch": self.branch,
            "head_repository": {"id": self.repository_id},
            "status": "completed" if shown.conclusion else "in_progress",
            "conclusion": shown.conclusion,
            "run_attempt": number,
            "created_at": stamp(self.attempts[0].started_at),
            "run_started_at": stamp(shown.started_at),
            "updated_at": stamp(shown.updated_at),
            "html_url": self.url,
        }

    def job_id(self, name: str, attempt: int) -> int:
        """Each attempt's jobs are new ones. A job is also a check run, with the same id."""
        number = list(self.attempts[attempt - 1].jobs).index(name) + 1
        return self.job_ids.get(name, self.id * 100_000 + attempt * 1_000 + number)

    def jobs(self, attempt: int) -> list[Json]:
        shown = self.attempts[attempt - 1]
        return [
            {
                "id": self.job_id(name, attempt),
                "name": name,
                "status": "completed",
                "conclusion": conclusion,
                "completed_at": stamp(shown.updated_at),
                "html_url": f"{self.url}/job/{number}",
                "steps": [{"name": shown.steps.get(name, "Run tests"), "conclusion": conclusion}],
            }
            for number, (name, conclusion) in enumerate(shown.jobs.items(), 1)
        ]


@dataclass
class Pull:
    number: int
    title: str
    author: str
    branch: str
    sha: str
    base: str
    opened_at: float
    labels: tuple[str, ...] = ()
    auto_merge: bool = False
    state: str = "open"
    merged_as: Commit | None = None
    body: str = ""
    draft: bool = False
    base_sha: str = "0" * 40
    updated_at: float = 0
    asked: tuple[str, ...] = ()  # for a review
    examined: str | None = None  # the head whose mergeability has been worked out

    def wire(self) -> Json:
        return {
            "number": self.number,
            "node_id": f"PR_{self.number}",
            "html_url": f"https://github.example/pull/{self.number}",
            "draft": self.draft,
            "state": self.state,
            "title": self.title,
            "user": {"login": self.author},
            "head": {"sha": self.sha, "ref": self.branch},
            "base": {"sha": self.base_sha, "ref": self.base},
            "labels": [{"name": label} for label in self.labels],
            "auto_merge": {"merge_method": "squash"} if self.auto_merge else None,
            "created_at": stamp(self.opened_at),
            "updated_at": stamp(self.updated_at or self.opened_at),
            "merge_commit_sha": self.merged_as.sha if self.merged_as else None,
            "merged_at": stamp(self.merged_as.at) if self.merged_as else None,
        }


@dataclass(frozen=True)
class Status:
    id: int
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    at: float

    def wire(self) -> Json:
        shown = ("id", "context", "state", "description", "target_url")
        return {name: getattr(self, name) for name in shown} | {"updated_at": stamp(self.at)}


def stamp(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"
