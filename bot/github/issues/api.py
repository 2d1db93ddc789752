"""The calls by which one repository's issues are read and written."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from onelane.bot.github.issues import payloads
from onelane.bot.github.issues.payloads import (
    InRepository,
    IssueAccess,
    IssueComment,
    IssueOutline,
    NodeList,
    RecentIssue,
    WholeIssue,
)
from onelane.common.github.client import PAGE, GitHub, GraphError

T = TypeVar("T")


@dataclass(frozen=True)
class IssuesApi:
    github: GitHub
    name: str

    async def recent(self, page: int) -> list[RecentIssue]:
        """Unfiltered, so that the address stays the same and an issue that changes never leaves."""
        order = {"state": "all", "sort": "updated", "direction": "desc"}
        return await self.github.get(
            self.name, "/issues", list[RecentIssue], None, **order, per_page=PAGE, page=page
        )

    async def labelled(self, label: str) -> AsyncIterator[list[IssueOutline]]:
        """The open ones. Pages go by cursor, so one that closes meanwhile hides no other."""
        kind, after = InRepository[dict[str, NodeList[IssueOutline]]], None
        while True:
            page = (await self._ask(payloads.SWEEP, kind, label=label, after=after))["issues"]
            yield page.nodes
            if not page.page_info.has_next_page:
                return
            after = page.page_info.end_cursor

    async def whole(self, numbers: list[int]) -> dict[int, WholeIssue | None]:
        """None is GitHub's word that the repository has no such issue: it is deleted or moved."""
        kind = InRepository[dict[str, WholeIssue | None]]
        found = await self._ask(payloads.whole_issues(numbers), kind)
        return {int(alias[1:]): it and await self._with_comments(it) for alias, it in found.items()}

    async def access(self, label: str) -> IssueAccess:
        return await self._ask(payloads.ACCESS, InRepository[IssueAccess], label=label)

    async def can_write(self, login: str) -> bool:
        return await self.github.can_write(self.name, login)

    async def comment(self, number: int, body: str) -> None:
        await self.github.post(self.name, f"/issues/{number}/comments", {"body": body})

    async def edit_comment(self, id: int, body: str) -> None:
        await self.github.send("PATCH", self.name, f"/issues/comments/{id}", {"body": body}, dict)

    async def delete_comment(self, id: int) -> None:
        await self.github.send("DELETE", self.name, f"/issues/comments/{id}", {}, object)

    async def close(self, number: int) -> None:
        closed = {"state": "closed", "state_reason": "completed"}
        await self.github.send("PATCH", self.name, f"/issues/{number}", closed, dict)

    async def reopen(self, number: int) -> None:
        await self.github.send("PATCH", self.name, f"/issues/{number}", {"state": "open"}, dict)

    async def _with_comments(self, issue: WholeIssue) -> WholeIssue:
        """All of them, or a hundred remarks could hide a claim."""
        kind = InRepository[dict[str, dict[str, NodeList[IssueComment]]]]
        page, comments = issue.comments, list(issue.comments.nodes)
        while page.page_info.has_next_page:
            where = {"number": issue.number, "after": page.page_info.end_cursor}
            page = (await self._ask(payloads.LATER_COMMENTS, kind, **where))["issue"]["comments"]
            comments += page.nodes
        return replace(issue, comments=NodeList(comments))

    async def _ask(self, query: str, kind: type[InRepository[T]], **given: str | int | None) -> T:
        owner, _, name = self.name.partition("/")
        variables = {"owner": owner, "name": name, **given}
        return (await self.github.graphql(self.name, query, variables, kind, _is_a_gap)).repository


def _is_a_gap(error: GraphError) -> bool:
    """An issue that is gone, or a linked one in a repository that is closed to us."""
    if not {"blockedBy", "subIssues", "parent"}.isdisjoint(error.path):
        return error.type in ("FORBIDDEN", "NOT_FOUND")
    return error.type == "NOT_FOUND" and len(error.path) == 2
