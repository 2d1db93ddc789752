"""GitHub issues, from `gh issue list --json` or the REST API's lists."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from onelane.bot.github.issues import meaning
from onelane.bot.tasks.imports.tracker_words import EPIC, ItemState, plainly, state_of
from onelane.bot.tasks.source import BacklogSource, Ids
from onelane.handlers.trackers.documents import Document, shaped
from onelane.handlers.trackers.items import TrackerExport, TrackerItem, counting_order, paragraphs

_SOURCE = BacklogSource("GitHub", "gh", Ids.COUNTED, joint="#")
_ADDRESS = re.compile(r"/([\w.-]+/[\w.-]+)/(issues|pulls?)/(\d+)/?$")
_TELLTALES = {
    "state",
    "labels",
    "url",
    "html_url",
    "body",
    "assignees",
    "createdAt",
    "updatedAt",
    "author",
}
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_REST_NAMES = {
    "authorAssociation": "author_association",
    "stateReason": "state_reason",
    "createdAt": "created_at",
    "updatedAt": "updated_at",
    "issueType": "type",
    "blockedBy": "blocked_by",
}


class IssueName(Struct):
    """A label, a type or a person."""

    name: str | None = None
    login: str = ""
    is_bot: bool = False


class IssueLink(Struct):
    number: int
    url: str = ""


class IssueLinks(Struct):
    nodes: tuple[IssueLink, ...] = ()


class IssueRemark(Struct):
    body: str = ""
    author: IssueName | None = None


class IssueCounts(Struct):
    blocked_by: int = 0  # those that are still open


class ListedIssue(Struct):
    number: int
    title: str
    body: str = ""
    state: str = ""
    closed: bool = False
    state_reason: str = ""
    url: str = ""
    html_url: str = ""
    created_at: str = ""
    updated_at: str = ""
    author: IssueName | str = ""
    author_association: str = ""
    type: IssueName | str = ""
    labels: tuple[IssueName | str, ...] = ()
    assignees: tuple[IssueName | str, ...] = ()
    assignee: IssueName | str = ""
    comments: int | list[IssueRemark] = 0
    parent: IssueLink | None = None
    parent_issue_url: str = ""
    blocked_by: IssueLinks | list[IssueLink] | None = None
    issue_dependencies_summary: IssueCounts | None = None


def read(document: Document) -> TrackerExport | None:
    first = document.first_object
    if "total_count" in first and isinstance(found := first.get("items"), list):
        first = found[0] if found and isinstance(found[0], dict) else {}
    others = first.keys() - {"number", "title"}
    if not {"number", "title"} <= first.keys() or (others and not others & _TELLTALES):
        return None
    items = [_item(place, raw) for place, raw in _issues(document)]
    items.sort(key=lambda it: counting_order(it.id))
    repositories = {it.id.rpartition("#")[0] for it in items}
    if repositories == {""}:
        return TrackerExport(_SOURCE, items)
    if len(repositories) > 1:
        return TrackerExport(replace(_SOURCE, prefix=""), items)
    prefix = f"{repositories.pop()}#"
    for item in items:
        item.id = item.id.removeprefix(prefix)
        item.parent = item.parent and item.parent.removeprefix(prefix)
        item.after = [it.removeprefix(prefix) for it in item.after]
    return TrackerExport(replace(_SOURCE, prefix=prefix), items)


def _issues(document: Document) -> Iterator[tuple[int | str, dict[str, Any]]]:
    """A list is often all on one line, so an issue's number is the better guide."""
    for line, whole in document.objects():
        is_search = "total_count" in whole
        for raw in shaped(line, whole.get("items"), list[dict[str, Any]]) if is_search else [whole]:
            yield f"line {line}, issue {raw['number']}" if "number" in raw else line, raw


def _item(place: int | str, raw: dict[str, Any]) -> TrackerItem:
    issue = shaped(place, {_REST_NAMES.get(k, k): v for k, v in raw.items()}, ListedIssue)
    url = issue.html_url or issue.url
    labels = sorted(map(_name, issue.labels))
    status = issue.state.lower() or ("closed" if issue.closed else "open")
    if status == "closed" and state_of(issue.state_reason) is ItemState.CANCELLED:
        status = plainly(issue.state_reason)
    elif status == "open":
        status = meaning.label_for(labels, ItemState.TAKEN, ItemState.PAUSED) or status
    remarks = issue.comments if isinstance(issue.comments, list) else []
    blockers = issue.blocked_by
    links = blockers.nodes if isinstance(blockers, IssueLinks) else blockers or ()
    item = TrackerItem(
        *(place, _id(url) or str(issue.number), issue.title),
        *(status, meaning.state_in(status), issue.body.strip()),
        comments=paragraphs(f"{_name(it.author or 'ghost')}: {it.body}" for it in remarks),
        priority=meaning.priority(labels),
        assignee=", ".join(map(_name, issue.assignees)) or _name(issue.assignee),
        after=[_linked(it, url) for it in links],
        parent=_linked(issue.parent, url) if issue.parent else _id(issue.parent_issue_url),
        is_outsiders=_is_outsiders(issue),
        updated=issue.updated_at,
        details={"url": url, "labels": labels, "created": issue.created_at},
    )
    if item.is_outsiders:
        item.title = meaning.visible(item.title) or f"Issue {issue.number}"
        item.body = meaning.visible(item.body)
    if raw.get("pull_request") is not None or raw.get("isPullRequest") or _is_pull(url, raw):
        item.left_out = "pull request"
    elif meaning.is_epic((*labels, _name(issue.type))):
        item.left_out = EPIC
    elif not links and (counts := issue.issue_dependencies_summary) and counts.blocked_by:
        item.hold = "it is blocked on GitHub, and the file does not say by what"
    return item


def _is_outsiders(issue: ListedIssue) -> bool | None:
    """REST says how an author is related to the repository, and `gh issue list` cannot."""
    if issue.author_association:
        return issue.author_association.upper() not in _INSIDERS
    return (isinstance(issue.author, IssueName) and issue.author.is_bot) or None


def _is_pull(url: str, raw: dict[str, Any]) -> bool:
    return "headRefName" in raw or bool((at := _ADDRESS.search(url)) and at[2] != "issues")


def _id(url: str) -> str | None:
    return f"{at[1].lower()}#{at[3]}" if (at := _ADDRESS.search(url)) else None


def _linked(link: IssueLink, from_url: str) -> str:
    if not (own := _id(from_url)):
        return str(link.number)
    return _id(link.url) or f"{own.partition('#')[0]}#{link.number}"


def _name(named: IssueName | str) -> str:
    return named if isinstance(named, str) else named.login or named.name or ""
