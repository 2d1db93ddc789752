"""The parts of GitHub's answers that a lander reads."""

from msgspec import Struct, field


class PullNumber(Struct):
    id: int


class Side(Struct):
    sha: str
    ref: str
    repo: PullNumber | None = None


class Proposal(Struct):
    """A pull request. Only one that was fetched by its number says whether it can be merged."""

    number: int
    node_id: str
    html_url: str
    state: str
    head: Side
    base: Side
    updated_at: str
    body: str | None = None
    draft: bool = False
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    mergeable_state: str = "unknown"

    @property
    def is_open(self) -> bool:
        return self.state == "open"


class MergeSettings(Struct):
    """Some tokens are not told these."""

    allow_squash_merge: bool = True
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True
    private: bool = False


class Switch(Struct):
    enabled: bool = False


class FullProtection(Struct):
    required_pull_request_reviews: dict[str, object] | None = None
    required_linear_history: Switch = field(default_factory=Switch)


class Account(Struct):
    login: str
    type: str = "User"


class Remark(Struct):
    """A review, a comment on a line, or a comment in the conversation."""

    id: int
    user: Account | None = None
    body: str | None = None
    state: str = ""
    created_at: str | None = None
    submitted_at: str | None = None
    path: str | None = None
    line: int | None = None
    pull_request_review_id: int | None = None

    @property
    def login(self) -> str:
        return self.user.login if self.user else ""

    @property
    def at(self) -> str:
        return self.submitted_at or self.created_at or ""


class CheckOutput(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class CheckApp(Struct):
    slug: str = ""


class ReportedCheck(Struct):
    """A check run, or the Actions job or run behind one."""

    id: int
    name: str | None = None
    conclusion: str | None = None
    html_url: str | None = None
    run_attempt: int = 1
    app: CheckApp | None = None
    check_suite: PullNumber | None = None
    output: CheckOutput = field(default_factory=CheckOutput)


class ReportedStatus(Struct):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class Annotation(Struct):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class GitObject(Struct):
    oid: str


class Removal(Struct, rename="camel"):
    reason: str | None = None
    before_commit: GitObject | None = None  # the merge group, if one was built


class Removals(Struct):
    nodes: list[Removal]


class QueueStanding(Struct, rename="camel"):
    state: str
    is_in_merge_queue: bool
    timeline_items: Removals


class QueuedPull(Struct):
    number: int


class QueueEntry(Struct, rename="camel"):
    pull_request: QueuedPull | None


class QueueEntries(Struct):
    nodes: list[QueueEntry]


class MergeQueue(Struct):
    entries: QueueEntries | None


class QueueOwner(Struct, rename="camel"):
    merge_queue: MergeQueue | None
