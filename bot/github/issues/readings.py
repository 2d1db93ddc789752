"""What GitHub's account of an issue means, given who has write access."""

import hashlib
import re
from collections.abc import Iterable, Set
from typing import NamedTuple

import msgspec

from onelane.bot.github.issues import markers, meaning
from onelane.bot.github.issues.payloads import (
    GraphActor,
    IssueChange,
    IssueComment,
    IssueLabel,
    IssueOutline,
    WholeIssue,
)
from onelane.bot.github.issues.rows import IssueClaim, IssueSnapshot, Wording, issue_name
from onelane.bot.tasks.imports.tracker_words import ItemState
from onelane.bot.tasks.source import digest

_UNREADABLE_BLOCKER = "an issue that Onelane may not read"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ANYBODYS_BOT = "github-actions"  # a workflow may repeat what a stranger wrote


class MemberComment(NamedTuple):
    id: int
    login: str
    body: str
    created_at: str


class IssueReading(NamedTuple):
    seen: IssueSnapshot
    claims: list[IssueClaim]  # the earliest first
    comments: list[MemberComment]


def people_in(issue: WholeIssue, comments_after: int | None) -> set[str]:
    """Those whose access matters. Remarks do only on an issue of ours, and only once."""
    comments = (it for it in issue.comments.nodes if _may_matter(it, comments_after))
    actors = [*(it.actor for it in _changes(issue)), *(it.author for it in comments)]
    return {it.login for it in actors if it and it.kind == "User"}


def read(issue: WholeIssue, label: str, writers: Set[str]) -> IssueReading:
    claims, comments = [], []
    for it in sorted(issue.comments.nodes, key=lambda it: it.id):
        if claim := markers.claim_in(it):
            if _is_among(it.author, writers) or _is_an_installed_app(it.author):
                claims.append(claim)
        elif it.author and _is_among(it.author, writers):
            comments.append(MemberComment(it.id, it.author.login, _clean(it.body), it.created_at))
    is_open = issue.state == "OPEN"
    closers = [it.closer.kind for it in issue.closings.nodes if it.closer and not is_open]
    labels = [it.name for it in issue.labels.nodes]
    seen = IssueSnapshot(
        wording=_wording(issue, writers),
        url=issue.url,
        author=issue.author.login if issue.author else "ghost",
        updated_at=issue.updated_at,
        outline=outline_of(issue),
        is_open=is_open,
        is_labelled=has_label(issue.labels.nodes, label),
        is_closed_by_a_commit=not {"Commit", "PullRequest"}.isdisjoint(closers),
        reopened_at=max((it.created_at for it in issue.reopenings.nodes), default=""),
        blockers=_blockers(issue),
        priority=meaning.priority(labels),
        pause=_pause(issue, [it for it in labels if it.casefold() != label.casefold()]),
    )
    return IssueReading(seen, claims, comments)


def outline_of(issue: IssueOutline) -> str:
    """Neither a deleted comment nor a blocker's closing changes `updated_at`."""
    return digest(issue.updated_at, issue.comment_count.total_count, _blockers(issue))


def has_label(labels: Iterable[IssueLabel], label: str) -> bool:
    return any(it.name.casefold() == label.casefold() for it in labels)


def _wording(issue: WholeIssue, writers: Set[str]) -> Wording:
    title, body = _clean(issue.title), _clean(issue.body)
    # Long enough that nobody can prepare two texts with one digest.
    both = hashlib.sha256(msgspec.json.encode([title, body])).hexdigest()[:32]
    changes = _changes(issue)
    outsiders = ""
    if issue.edits.page_info.has_next_page or issue.renames.page_info.has_next_page:
        outsiders = both
    elif others := [it for it in changes if not _is_among(it.actor, writers)]:
        outsiders = digest(sorted(it.created_at for it in others))
    if outsiders:
        title, body = meaning.visible(title), meaning.visible(body)
    title = " ".join(title.split()) or f"Issue {issue.number}"
    return Wording(title, body, both, digest(changes), outsiders)


def _changes(issue: WholeIssue) -> list[IssueChange]:
    """Everything that has made its title and body what they are."""
    opening, edits = IssueChange(issue.created_at, issue.author), list(issue.edits.nodes)
    if opening in edits:  # the first edit adds the original to the list
        edits.remove(opening)
    if issue.last_edited_at and IssueChange(issue.last_edited_at, issue.editor) not in edits:
        edits.append(IssueChange(issue.last_edited_at, issue.editor))
    return [opening, *edits, *issue.renames.nodes]


def _pause(issue: WholeIssue, labels: list[str]) -> str:
    """An assignee or "in progress" is none: the label hands it over, and the work may be ours."""
    if meaning.is_epic([*labels, issue.issue_type.name if issue.issue_type else ""]):
        return "is an epic, which is not work. Label its parts"
    label = meaning.label_for(labels, ItemState.PAUSED)
    return f"is labelled “{label}”" if label else ""


def _blockers(issue: IssueOutline) -> tuple[str, ...]:
    """A parent comes after its parts, which inherit whatever else it waits for."""
    links = [*issue.blocked_by.nodes, *issue.sub_issues.nodes]
    if (parent := issue.parent) and parent.state == "OPEN":
        inherited = parent.blocked_by.nodes
        links += (it for it in inherited if not (it and it.parent and it.parent.id == parent.id))
    names = {
        issue_name(it.repository.name_with_owner, it.number) if it else _UNREADABLE_BLOCKER
        for it in links
        if it is None or it.state == "OPEN"
    }
    return tuple(sorted(names))


def _may_matter(comment: IssueComment, after: int | None) -> bool:
    is_news = after is not None and comment.id > after
    return is_news or bool(markers.claim_in(comment) or markers.approved_in(comment.body))


def _is_among(actor: GraphActor | None, writers: Set[str]) -> bool:
    """An App may have the same name as a person."""
    return actor is not None and actor.kind == "User" and actor.login in writers


def _is_an_installed_app(actor: GraphActor | None) -> bool:
    return actor is not None and actor.kind == "Bot" and actor.login != _ANYBODYS_BOT


def _clean(text: str) -> str:
    return _UNSTORABLE.sub("", text).replace("\r\n", "\n").strip()
