"""What a task's runs have produced, which each stage of a chain hands to the next."""

from msgspec import Struct

from onelane.bot.tasks.terms import Stage


class Prerequisite(Struct, frozen=True):
    """Finished work that a task's tree must contain."""

    task_id: str
    commit: str | None
    branch: str | None
    landed: bool = False


class Push(Struct, frozen=True):
    """Leave that a lander was given to move the branch."""

    commit: str
    until: float


class Reversal(Struct, frozen=True):
    """The commit that a chain is to undo. Its lander makes the change."""

    commit: str
    chain_id: str | None  # the chain that landed it


class FileDiff(Struct, frozen=True, array_like=True):
    path: str
    added: int
    removed: int


class Diff(Struct, frozen=True):
    """What a commit would change on its target branch, in files and lines."""

    commit: str
    files: int
    added: int
    removed: int
    largest: tuple[FileDiff, ...]


class VerifyFailure(Struct, frozen=True):
    commit: str
    output: str


class Work(Struct, frozen=True, omit_defaults=True):
    """Every stage of a chain has a copy. The one with the highest `revision` is true."""

    chain_id: str | None = None
    stages: tuple[Stage, ...] = ()
    revision: int = 0
    commit: str | None = None
    branch: str | None = None
    author: str | None = None  # the agent that last completed it as its author
    preferred: str | None = None  # the agent that should write it, until one has
    approved: str | None = None  # the commit that the last review left
    rejected: str | None = None  # the commit that was last sent back
    may_land: bool = False  # a person has approved of landing that commit
    push: Push | None = None  # until its lander has said what came of it
    landed: bool = False
    landed_as: str | None = None  # the commit on the branch
    round: int = 0  # how many times it has been sent back
    superseded: int = 0  # how many approvals later commits have overtaken
    no_change: bool = False  # its author found that nothing was needed
    prerequisites: tuple[Prerequisite, ...] = ()
    pr: int | None = None  # the pull request that a run last reported
    diff: Diff | None = None  # as a worker last reported it
    verified: str | None = None  # the last commit on which a worker's `--verify` passed
    unseen_notes: int = 0  # how many people's notes have come since an author last began
    reverts: Reversal | None = None
    verify_failure: VerifyFailure | None = None  # the latest, unless it has passed since

    @property
    def candidate(self) -> str | None:
        """The commit that integrating would land."""
        return self.approved or self.commit

    @property
    def passes_verify(self) -> bool | None:
        """None if it has not been run on the candidate."""
        if self.verify_failure and self.verify_failure.commit == self.candidate:
            return False
        return True if self.verified and self.verified == self.candidate else None

    @property
    def candidate_diff(self) -> Diff | None:
        return self.diff if self.diff and self.diff.commit == self.candidate else None


NO_WORK = Work()
