"""What is asked about issues, and the answers' shapes.

Only GraphQL says who edited an issue's body. It also pages by cursor, and has a quota of its own.
"""

from typing import Generic, TypeVar

from msgspec import Struct, field

N = TypeVar("N")

_OUTLINE = """
fragment Outline on Issue {
  number updatedAt
  commentCount: comments { totalCount }
  blockedBy(first: 100) { nodes { ...Link } }
  subIssues(first: 100) { nodes { ...Link } }
  parent { id state blockedBy(first: 100) { nodes { ...Link } } }
}
fragment Link on Issue { number state repository { nameWithOwner } parent { id } }"""
_COMMENTS = """
fragment Comments on IssueCommentConnection {
  pageInfo { hasNextPage endCursor }
  nodes { fullDatabaseId body createdAt updatedAt author { __typename login } }
}"""
_WHOLE = """
fragment Whole on Issue {
  ...Outline
  url state title body createdAt lastEditedAt
  author { __typename login }
  editor { __typename login }
  labels(first: 100) { nodes { name } }
  issueType { name }
  edits: userContentEdits(first: 100) {
    pageInfo { hasNextPage endCursor }
    nodes { createdAt: editedAt actor: editor { __typename login } }
  }
  renames: timelineItems(first: 100, itemTypes: [RENAMED_TITLE_EVENT]) {
    pageInfo { hasNextPage endCursor }
    nodes { ... on RenamedTitleEvent { createdAt actor { __typename login } } }
  }
  closings: timelineItems(last: 1, itemTypes: [CLOSED_EVENT]) {
    nodes { ... on ClosedEvent { createdAt closer { __typename } } }
  }
  reopenings: timelineItems(last: 1, itemTypes: [REOPENED_EVENT]) {
    nodes { ... on ReopenedEvent { createdAt } }
  }
  comments(first: 100) { ...Comments }
}"""

SWEEP = (
    """query Sweep($owner: String!, $name: String!, $label: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    issues(labels: [$label], states: OPEN, first: 100, after: $after,
           orderBy: {field: CREATED_AT, direction: ASC}) {
      pageInfo { hasNextPage endCursor }
      nodes { ...Outline }
    }
  }
}"""
    + _OUTLINE
)
LATER_COMMENTS = (
    """query LaterComments($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) { comments(first: 100, after: $after) { ...Comments } }
  }
}"""
    + _COMMENTS
)
ACCESS = """query Access($owner: String!, $name: String!, $label: String!) {
  repository(owner: $owner, name: $name) {
    hasIssuesEnabled viewerPermission label(name: $label) { name }
  }
}"""


def whole_issues(numbers: list[int]) -> str:
    each = " ".join(f"i{number}: issue(number: {number}) {{ ...Whole }}" for number in numbers)
    return (
        "query Issues($owner: String!, $name: String!) "
        f"{{ repository(owner: $owner, name: $name) {{ {each} }} }}{_WHOLE}{_OUTLINE}{_COMMENTS}"
    )


class _Node(Struct, frozen=True, rename="camel"):
    pass


class PageEnd(_Node, frozen=True):
    has_next_page: bool = False
    end_cursor: str | None = None


class NodeList(_Node, Generic[N], frozen=True):
    nodes: list[N]
    page_info: PageEnd = PageEnd()


class NodeCount(_Node, frozen=True):
    total_count: int


class InRepository(_Node, Generic[N], frozen=True):
    repository: N


class GraphActor(_Node, frozen=True):
    kind: str = field(name="__typename")
    login: str = ""


class IssueLabel(_Node, frozen=True):
    name: str


class IssueHome(_Node, frozen=True):
    name_with_owner: str


class NodeId(_Node, frozen=True):
    id: str


class BlockingIssue(_Node, frozen=True):
    number: int
    state: str
    repository: IssueHome
    parent: NodeId | None


class ParentIssue(NodeId, frozen=True):
    state: str
    blocked_by: NodeList[BlockingIssue | None]


class IssueChange(_Node, frozen=True):
    created_at: str
    actor: GraphActor | None = None  # None is an account that has been deleted
    closer: GraphActor | None = None


class IssueComment(_Node, frozen=True):
    full_database_id: str
    body: str
    created_at: str
    updated_at: str
    author: GraphActor | None

    @property
    def id(self) -> int:
        return int(self.full_database_id)


class IssueOutline(_Node, frozen=True):
    number: int
    updated_at: str
    comment_count: NodeCount
    blocked_by: NodeList[BlockingIssue | None]  # None is one that we may not read
    sub_issues: NodeList[BlockingIssue | None]
    parent: ParentIssue | None


class WholeIssue(IssueOutline, frozen=True):
    url: str
    state: str
    title: str
    body: str
    created_at: str
    last_edited_at: str | None
    author: GraphActor | None
    editor: GraphActor | None
    labels: NodeList[IssueLabel]
    issue_type: IssueLabel | None
    edits: NodeList[IssueChange]
    renames: NodeList[IssueChange]
    closings: NodeList[IssueChange]
    reopenings: NodeList[IssueChange]
    comments: NodeList[IssueComment]


class IssueAccess(_Node, frozen=True):
    has_issues_enabled: bool
    viewer_permission: str | None  # an App has none
    label: IssueLabel | None


class RecentIssue(Struct, frozen=True):
    """From the REST list. Times are in whole seconds, so the rest is compared too."""

    number: int
    updated_at: str
    state: str
    title: str
    body: str | None = None
    comments: int = 0
    labels: tuple[IssueLabel, ...] = ()
    issue_dependencies_summary: dict[str, int] | None = None
    sub_issues_summary: dict[str, float] | None = None
    parent_issue_url: str | None = None
    pull_request: dict[str, str | None] | None = None
