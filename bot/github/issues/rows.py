"""What a seat remembers about the issues that it follows."""

from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.model import Model
from onelane.bot.core.tables import Groups, Index, Row, Table
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.rows import Task


class IssueWatch(Row, frozen=True):
    table: ClassVar[str] = "issue_watches"
    repository: str
    tenant: str
    project: str  # the first that the settings give the repository, if any
    label: str | None  # None once it is no longer watched
    signature: str  # of this seat's comments. Its name would not do: two seats can share one
    swept_at: float = 0.0


class Wording(Struct, frozen=True, omit_defaults=True):
    """An issue's title and body, and who has had a hand in them."""

    title: str
    body: str
    digest: str
    history: str  # it changes with each edit
    outsiders: str = ""  # it changes with each by someone without write access, the author included


class IssueSnapshot(Struct, frozen=True, omit_defaults=True):
    """An issue as one read found it."""

    wording: Wording
    url: str
    author: str
    updated_at: str
    outline: str  # a digest of as much as a sweep sees
    is_open: bool
    is_labelled: bool
    is_closed_by_a_commit: bool = False
    reopened_at: str = ""
    blockers: tuple[str, ...] = ()  # those that are open, as owner/repo#7
    priority: int = 0
    pause: str = ""  # why else it must not run, to follow "its issue"

    @property
    def is_wanted(self) -> bool:
        return self.is_open and self.is_labelled


class IssueClaim(Struct, frozen=True, omit_defaults=True):
    """A seat's progress comment. The earliest on an issue has it."""

    comment: int
    seat: str
    signature: str
    digest: str  # of its body
    updated_at: str
    question: str = ""  # the one that it puts to its readers


class FollowedIssue(Row, frozen=True):
    table: ClassVar[str] = "followed_issues"
    watch: int
    number: int
    seen: IssueSnapshot
    stages: tuple[int, ...]  # its chain's tasks, in order
    applied: str = ""  # the digest of the wording that those have
    cleared: str = ""  # the digest of the wording that may be run
    is_asked: bool = False  # members have been asked to approve `applied`
    is_dropped: bool = False  # its chain was stopped, because it is closed or unlabelled
    claim: IssueClaim | None = None  # ours, if it is the earliest
    leading_since: float | None = None
    is_won: bool = False  # a second read, some seconds on, agreed
    rival: str | None = None  # the seat whose claim is the earliest
    surplus: tuple[int, ...] = ()  # our other comments, which are to be deleted
    last_comment: int = 0  # those up to this one have been acted on
    is_stale: bool = False  # nothing is written to it until it has been read again
    is_settled: bool = False  # its chain has ended, and GitHub says so
    written_at: float = 0.0
    refusal: str | None = None  # why GitHub would not take that write
    was_landed: bool = False  # it stays so after a revert, until the issue is open again


class FollowedIssues:
    def __init__(self, model: Model) -> None:
        self.watches = model.tables.add(IssueWatch)
        self.watch_of = Index(self.watches, lambda watch: watch.repository)
        self.issues = model.tables.add(FollowedIssue)
        self.numbered = Index(self.issues, lambda issue: (issue.watch, issue.number))
        self.of_chain = Index(self.issues, lambda issue: issue.stages[-1])
        self.wanted = Groups(self.issues, lambda it: it.watch if it.seen.is_wanted else None)
        self.unsettled = Groups(self.issues, lambda it: None if it.is_settled else it.watch)
        self.disturbed = set[int]()  # the chains that have changed since the step last ran
        self._unwatched: Table[Task] | None = model[Backlog].tasks
        self.issues.watch(self._issue_changed)

    def _issue_changed(self, old: FollowedIssue | None, new: FollowedIssue | None) -> None:
        if self._unwatched is not None:  # only now, so that a seat with no issues pays nothing
            self._unwatched.watch(self._task_changed)
            self._unwatched = None
        if new and not (old or new.is_settled):
            self.disturbed.add(new.stages[-1])

    def _task_changed(self, old: Task | None, new: Task | None) -> None:
        if (task := new or old) and (chain := task.chain or task.id) in self.of_chain:
            self.disturbed.add(chain)


def issue_name(repository: str, number: int) -> str:
    """It is also the `source` of the issue's task, whether that came from here or from a file."""
    return f"{repository.lower()}#{number}"
