"""The repository, as something to break and mend. Its CI finishes at once."""

from onelane.sandbox.github import Commit, Repository
from onelane.sandbox.slack.model import Json

_FEATURE = "Add gift cards"
_FIX = "Fix the write fence"
_FAILURE = "FAILED tests/test_fence.py::test_a_stale_writer_is_refused\n1 failed, 41 passed in 2.1s"


class Project:
    def __init__(self, repo: Repository) -> None:
        self.is_red = False
        self._repo = repo
        repo.open_pull(_FEATURE, author="lane-9")

    @property
    def head(self) -> str:
        return self._repo.head.sha[:9]

    @property
    def fix(self) -> int | None:
        pulls = self._repo.pulls.values()
        return next((it.number for it in pulls if it.state == "open" and it.title == _FIX), None)

    def push(self, *, passes: bool) -> None:
        message = "Revert the write fence" if passes else "Tighten the write fence"
        self._test(self._repo.push(message, author="lane-8"), passes)

    def propose_fix(self, author: str) -> None:
        if self.fix is None:
            self._repo.open_pull(_FIX, author=author)

    def merge(self, number: int) -> None:
        pull = self._repo.pulls.get(number)
        if pull is None or pull.state != "open":
            raise LookupError(f"#{number} is not open")
        self._test(self._repo.merge(pull), passes=pull.title == _FIX or not self.is_red)
        if pull.title != _FIX:  # so that there is always one to hold
            self._repo.open_pull(f"{_FEATURE}, part {len(self._repo.pulls) + 1}", author="lane-9")

    def wire(self) -> Json:
        pulls = [
            {
                "number": pull.number,
                "title": pull.title,
                "gate": self._repo.gate(pull),
                "why": (status := self._repo.status(pull)) and status.description,
            }
            for pull in self._repo.pulls.values()
            if pull.state == "open"
        ]
        return {"red": self.is_red, "head": self.head, "fix": self.fix, "pulls": pulls}

    def _test(self, commit: Commit, passes: bool) -> None:
        self.is_red = not passes
        conclusion = "success" if passes else "failure"
        run = self._repo.run(commit, conclusion, jobs={"lint": "success", "test": conclusion})
        if not passes:
            self._repo.write_log(run, _FAILURE)
