"""A repository's issues, and what people do to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from onelane.sandbox.github.model import ApiError


class Change(NamedTuple):
    login: str
    at: float


@dataclass(eq=False)
class Comment:
    id: int
    login: str
    body: str
    created_at: float
    updated_at: float


@dataclass(eq=False)
class Issue:
    repository: str
    number: int
    title: str
    body: str
    author: str
    labels: list[str]
    created_at: float
    updated_at: float
    state: str = "open"
    closer: str | None = None  # "Commit" or "PullRequest", unless a person closed it
    closed_at: float | None = None
    reopened_at: float | None = None
    is_locked: bool = False
    edits: list[Change] = field(default_factory=list)
    renames: list[Change] = field(default_factory=list)
    blocked_by: list["Issue"] = field(default_factory=list)
    sub_issues: list["Issue"] = field(default_factory=list)
    parent: "Issue | None" = None
    comments: list[Comment] = field(default_factory=list)


class Issues(dict[int, Issue]):
    """By number. As on GitHub, deleting a comment leaves the issue's `updated_at` alone."""

    def __init__(
        self, repository: str, clock: Callable[[], float], new_number: Callable[[], int]
    ) -> None:
        self._repository = repository
        self._clock = clock
        self._new_number = new_number
        self._last_comment = 5_000_000_000  # real ones have outgrown 32 bits
        self.labels: set[str] = set()

    def open(self, title: str, body: str = "", *labels: str, author: str = "ada") -> Issue:
        number, now = self._new_number(), self._clock()
        self.labels.update(labels)
        self[number] = Issue(self._repository, number, title, body, author, [*labels], now, now)
        return self[number]

    def edit(
        self, issue: Issue, login: str, *, title: str | None = None, body: str | None = None
    ) -> None:
        change = Change(login, self._touch(issue))
        if title is not None:
            issue.title = title
            issue.renames.append(change)
        if body is not None:
            issue.body = body
            issue.edits = [*(issue.edits or [Change(issue.author, issue.created_at)]), change]

    def label(self, issue: Issue, *labels: str) -> None:
        """In place of those that it has."""
        self._touch(issue)
        self.labels.update(labels)
        issue.labels = [*labels]

    def block(self, issue: Issue, *blockers: Issue) -> None:
        """In place of those that it has."""
        self._touch(issue)
        issue.blocked_by = [*blockers]

    def split(self, issue: Issue, *parts: Issue) -> None:
        self._touch(issue)
        issue.sub_issues += parts
        for part in parts:
            part.parent = issue

    def close(self, issue: Issue, closer: str | None = None) -> None:
        issue.state, issue.closer, issue.closed_at = "closed", closer, self._touch(issue)

    def reopen(self, issue: Issue) -> None:
        issue.state, issue.reopened_at = "open", self._touch(issue)

    def comment(self, issue: Issue, login: str, body: str) -> Comment:
        if issue.is_locked:
            raise ApiError(403, "Unable to create comment because issue is locked.")
        self._last_comment += 1
        now = self._touch(issue)
        issue.comments.append(Comment(self._last_comment, login, body, now, now))
        return issue.comments[-1]

    def edit_comment(self, id: int, body: str) -> Comment:
        issue, comment = self._find(id)
        comment.body, comment.updated_at = body, self._touch(issue)
        return comment

    def delete_comment(self, id: int) -> None:
        issue, comment = self._find(id)
        issue.comments.remove(comment)

    def _find(self, id: int) -> tuple[Issue, Comment]:
        for issue in self.values():
            for comment in issue.comments:
                if comment.id == id:
                    return issue, comment
        raise ApiError(404, "Not Found")

    def _touch(self, issue: Issue) -> float:
        issue.updated_at = self._clock()
        return issue.updated_at
