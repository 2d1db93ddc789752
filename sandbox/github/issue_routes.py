"""How the API shows issues: through REST, and in answer to the GraphQL that Onelane sends."""

import re

from onelane.sandbox.github.issues import Change, Comment, Issue
from onelane.sandbox.github.model import ApiError, Json, Pull, stamp
from onelane.sandbox.github.repository import Repository
from onelane.sandbox.github.routes import Arguments, Paged, Route, found

ISSUE_QUERY = re.compile(r"query (Sweep|Issues|LaterComments|Access)\b")

_PAGE = 100


def _list(repo: Repository, given: Arguments) -> Paged:
    """It has the pull requests too."""
    both: list[Issue | Pull] = [*repo.issues.values(), *repo.pulls.values()]
    chosen = [it for it in both if given.get("state", "open") in ("all", it.state)]
    is_by_update = given.get("sort") == "updated"
    chosen.sort(
        key=lambda it: (it.updated_at * is_by_update, it.number),
        reverse=given.get("direction") != "asc",
    )
    pull = {"pull_request": {"merged_at": None}}
    return Paged([_rest(it) if isinstance(it, Issue) else it.wire() | pull for it in chosen])


def _rest(issue: Issue) -> Json:
    blockers = [it.state for it in issue.blocked_by]
    return {
        "number": issue.number,
        "state": issue.state,
        "title": issue.title,
        "body": issue.body or None,
        "user": {"login": issue.author},
        "author_association": "MEMBER",  # of the organisation, which says nothing of access
        "labels": [{"name": it} for it in issue.labels],
        "comments": len(issue.comments),
        "updated_at": stamp(issue.updated_at),
        "issue_dependencies_summary": {
            "blocked_by": blockers.count("open"),
            "total_blocked_by": len(blockers),
        },
    }


def _update(repo: Repository, given: Arguments) -> Json:
    issue = found(repo.issues, int(given["number"]))
    if given.get("state") == "closed" and issue.state == "open":
        repo.issues.close(issue)
    elif given.get("state") == "open" and issue.state == "closed":
        repo.issues.reopen(issue)
    return _rest(issue)


def _comment(repo: Repository, given: Arguments) -> Json:
    issue = found(repo.issues, int(given["number"]))
    return {"id": repo.issues.comment(issue, given["viewer"], _body(given)).id}


def _edit_comment(repo: Repository, given: Arguments) -> Json:
    return {"id": repo.issues.edit_comment(int(given["id"]), _body(given)).id}


def _delete_comment(repo: Repository, given: Arguments) -> Json:
    repo.issues.delete_comment(int(given["id"]))
    return {}


def _body(given: Arguments) -> str:
    if not 0 < len(given.get("body", "")) <= 65_536:
        raise ApiError(422, "Body is missing or too long (maximum is 65536 characters)")
    return str(given["body"])


def graphql(repo: Repository, query: str, given: Arguments) -> Json:
    """Operations are told apart by name. No query is parsed."""
    errors: list[Json] = []
    if "query Sweep" in query:
        label = given["label"].lower()
        labelled = (it for it in repo.issues.values() if label in map(str.lower, it.labels))
        later = [it for it in labelled if it.state == "open" and it.number > _after(given)]
        data: Json = {"issues": _page([_outline(it) for it in later[: _PAGE + 1]], "number")}
    elif "query LaterComments" in query:
        data = {"issue": {"comments": _comments(repo.issues[given["number"]], _after(given))}}
    elif "query Access" in query:
        labels = [{"name": it} for it in repo.issues.labels if it.lower() == given["label"].lower()]
        permission = repo.permissions.get(given["viewer"], "read").upper()
        data = {
            "hasIssuesEnabled": True,
            "viewerPermission": None if given["viewer"].endswith("[bot]") else permission,
            "label": next(iter(labels), None),
        }
    else:
        asked = re.findall(r"(\w+): issue\(number: (\d+)\)", query)
        issues = {alias: repo.issues.get(int(number)) for alias, number in asked}
        data = {alias: it and _whole(it) for alias, it in issues.items()}
        missing = {"type": "NOT_FOUND", "message": "Could not resolve to an Issue"}
        errors = [missing | {"path": ["repository", it]} for it in data if data[it] is None]
    return {"data": {"repository": data}} | ({"errors": errors} if errors else {})


def _outline(issue: Issue) -> Json:
    parent = issue.parent and _link(issue.parent) | {"blockedBy": _links(issue.parent.blocked_by)}
    return {
        "number": issue.number,
        "updatedAt": stamp(issue.updated_at),
        "commentCount": {"totalCount": len(issue.comments)},
        "blockedBy": _links(issue.blocked_by),
        "subIssues": _links(issue.sub_issues),
        "parent": parent,
    }


def _links(issues: list[Issue]) -> Json:
    return {"nodes": [*map(_link, issues)]}


def _link(issue: Issue) -> Json:
    return {
        "id": f"I_{issue.repository}#{issue.number}",
        "number": issue.number,
        "state": issue.state.upper(),
        "repository": {"nameWithOwner": issue.repository},
        "parent": issue.parent and _link(issue.parent),
    }


def _whole(issue: Issue) -> Json:
    last = issue.edits[-1] if issue.edits else None
    closer = issue.closer and {"__typename": issue.closer}
    closings = [{"createdAt": stamp(issue.closed_at), "closer": closer}] if issue.closed_at else []
    reopenings = [{"createdAt": stamp(issue.reopened_at)}] if issue.reopened_at else []
    return _outline(issue) | {
        "url": f"https://github.example/{issue.repository}/issues/{issue.number}",
        "state": issue.state.upper(),
        "title": issue.title,
        "body": issue.body,
        "createdAt": stamp(issue.created_at),
        "lastEditedAt": last and stamp(last.at),
        "author": _actor(issue.author),
        "editor": last and _actor(last.login),
        "labels": {"nodes": [{"name": it} for it in issue.labels]},
        "issueType": None,
        "edits": _page([*map(_change, reversed(issue.edits))], "createdAt"),
        "renames": _page([*map(_change, issue.renames)], "createdAt"),
        "closings": {"nodes": closings},
        "reopenings": {"nodes": reopenings},
        "comments": _comments(issue, 0),
    }


def _comments(issue: Issue, after: int) -> Json:
    return _page([_shown(it) for it in issue.comments if it.id > after], "fullDatabaseId")


def _shown(comment: Comment) -> Json:
    return {
        "fullDatabaseId": str(comment.id),
        "body": comment.body,
        "createdAt": stamp(comment.created_at),
        "updatedAt": stamp(comment.updated_at),
        "author": _actor(comment.login),
    }


def _change(change: Change) -> Json:
    return {"createdAt": stamp(change.at), "actor": _actor(change.login)}


def _actor(login: str) -> Json | None:
    """GraphQL leaves `[bot]` off an App's name, and has nobody for an account that is deleted."""
    kind = "Bot" if login.endswith("[bot]") else "User"
    return None if login == "ghost" else {"__typename": kind, "login": login.removesuffix("[bot]")}


def _page(nodes: list[Json], cursor: str) -> Json:
    shown = nodes[:_PAGE]
    end = str(shown[-1][cursor]) if shown else None
    return {"nodes": shown, "pageInfo": {"hasNextPage": len(nodes) > _PAGE, "endCursor": end}}


def _after(given: Arguments) -> int:
    return int(given.get("after") or 0)


def _permission(repo: Repository, given: Arguments) -> Json:
    role = repo.permissions.get(given["login"], "none")
    return {
        "permission": {"maintain": "write", "triage": "read"}.get(role, role),
        "role_name": role,
    }


ISSUE_ROUTES = (
    Route("GET", "/collaborators/{login}/permission", "metadata:read", _permission),
    Route("GET", "/issues", "issues:read", _list),
    Route("PATCH", r"/issues/{number:\d+}", "issues:write", _update, 200),
    Route("POST", r"/issues/{number:\d+}/comments", "issues:write", _comment),
    Route("PATCH", r"/issues/comments/{id:\d+}", "issues:write", _edit_comment, 200),
    Route("DELETE", r"/issues/comments/{id:\d+}", "issues:write", _delete_comment, 204),
)
