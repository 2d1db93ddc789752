"""A repository whose branches are a real bare git repository's, so that work can really merge."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onelane.sandbox.github.model import ApiError, Commit, Json, Pull, stamp
from onelane.sandbox.github.repository import Repository, Target

METHODS = ("merge", "squash", "rebase")

_PASSING = ("success", "neutral", "skipped")
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "GitHub"), ("EMAIL", "noreply@github.example"))
}


@dataclass
class Protection:
    """Rules for the default branch, beside the repository's `required`."""

    is_classic: bool = False  # or else a ruleset
    pulls_only: bool = False
    approvals: int = 0
    up_to_date: bool = False
    linear_history: bool = False
    merge_queue: bool = False
    methods: tuple[str, ...] = METHODS


class HostedRepository(Repository):
    """Clone `folder` and push to it. Its rules bind the API alone: no push is refused."""

    def __init__(self, id: int, name: str, folder: Path, clock: Callable[[], float]) -> None:
        self.folder = folder
        super().__init__(id, name, self._git("symbolic-ref", "--short", "HEAD"), clock)
        self.required = []
        self.protection = Protection()
        self.methods: tuple[str, ...] = METHODS
        """Those that the repository's settings allow."""
        self.reviews: defaultdict[int, list[Json]] = defaultdict(list)
        self.line_comments: defaultdict[int, list[Json]] = defaultdict(list)
        self.comments: defaultdict[int, list[Json]] = defaultdict(list)
        self.queue: dict[int, Commit] = {}
        """Each queued pull request's merge group."""
        self.removals: dict[int, Json] = {}
        self.sync()

    def sync(self) -> None:
        listed = self._git(
            "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads"
        )
        self.refs = dict(line.split(" ") for line in listed.splitlines())
        self._learn(*self.refs.values())
        for pull in self.pulls.values():
            if pull.state == "open" and pull.branch not in self.refs:
                self.close(pull)
            elif pull.state == "open" and pull.sha != self.refs[pull.branch]:
                self._move(pull, self.refs[pull.branch])
                self.dequeue(pull, "branch_updated")

    def workflows_at(self, sha: str) -> dict[str, str]:
        paths = self._git("ls-tree", "--name-only", sha, ".github/workflows/").splitlines()
        files = {it.rpartition("/")[2]: self._git("show", f"{sha}:{it}") for it in paths}
        return files or super().workflows_at(sha)

    def files_changed(self, commit: Commit) -> Sequence[str]:
        listed = self._git(
            "diff-tree",
            "-rz",
            "--root",
            "--name-only",
            "--no-commit-id",
            *commit.parents[:1],
            commit.sha,
        )
        return listed.split("\0")[:-1]

    def propose(self, branch: str, base: str, title: str, body: str = "") -> Pull:
        refusals = {
            "head or base is invalid": not {branch, base} <= self.refs.keys(),
            "title is missing or too long": not 0 < len(title.strip()) <= 256,
            "body is too long (maximum is 65536 characters)": len(body) > 65_536,
            f"A pull request already exists for {branch}.": any(
                (it.state, it.branch, it.base) == ("open", branch, base)
                for it in self.pulls.values()
            ),
        }
        for message, applies in refusals.items():
            if applies:
                raise ApiError(422, message)
        if self._descends(self.refs[base], self.refs[branch]):
            raise ApiError(422, f"No commits between {base} and {branch}")
        number = self.new_number()
        pull = Pull(number, title, "onelane", branch, "", base, self.clock(), body=body)
        self._move(pull, self.refs[branch])
        return self.pulls.setdefault(number, pull)

    def close(self, pull: Pull) -> None:
        self.dequeue(pull, "closed")
        pull.state = "closed"
        self.touch(pull)

    def touch(self, pull: Pull) -> None:
        pull.updated_at = max(self.clock(), pull.updated_at + 1)

    def review(
        self,
        pull: Pull,
        login: str,
        state: str,
        body: str = "",
        lines: dict[str, str] | None = None,
    ) -> None:
        """`lines` has comments by place, such as "shop.py:3"."""
        review = self._said(pull, login, body)
        review |= {"state": state, "commit_id": pull.sha, "submitted_at": review.pop("created_at")}
        self.reviews[pull.number].append(review)
        for place, words in (lines or {}).items():
            path, _, line = place.partition(":")
            where = {"path": path, "line": int(line), "pull_request_review_id": review["id"]}
            self.line_comments[pull.number].append(self._said(pull, login, words) | where)

    def comment(self, pull: Pull, login: str, body: str) -> None:
        self.comments[pull.number].append(self._said(pull, login, body))

    def add_job(self, target: Target, name: str, conclusion: str | None, log: str = "") -> int:
        """A workflow run of one job, which is also a check run with the same id."""
        run = self.run(target, event="pull_request", workflow=f"{name}.yml")
        check = self.add_check(target, "github-actions", name, conclusion)
        if conclusion:
            self.finish(run, conclusion, jobs={name: conclusion})
        run.job_ids[name] = check
        self.logs[check] = log
        return check

    def mergeable_state(self, pull: Pull) -> str:
        tip, results = self.refs[pull.base], self._results(pull.sha)
        if self._merged_tree(tip, pull.sha) is None:
            return "dirty"
        if pull.base == self.branch:
            if self.protection.up_to_date and self.required and not self._descends(pull.sha, tip):
                return "behind"
            if any(results.get(it) not in _PASSING for it in self.required):
                return "blocked"
            if self._lacks_approval(pull):
                return "blocked"
        return "clean" if all(it in _PASSING for it in results.values()) else "unstable"

    def require_mergeable(self, pull: Pull, status: int) -> None:
        if pull.draft:
            raise ApiError(status, "Pull Request is still a draft")
        if pull.state != "open" or self.mergeable_state(pull) not in ("clean", "unstable"):
            raise ApiError(status, "Pull Request is not mergeable")

    def merge_by(self, pull: Pull, method: str = "squash", message: str = "") -> Commit:
        """As an admin may, whatever the rules say. A rebase here makes one commit."""
        self.sync()
        parents = [self.refs[pull.base], *([pull.sha] if method == "merge" else [])]
        return self._land(pull, self._join(parents, pull.sha, message or pull.title))

    def update_branch(self, pull: Pull) -> None:
        tip = self.refs[pull.base]
        if self._descends(pull.sha, tip):
            raise ApiError(422, "There are no new commits on the base branch.")
        merged = self._join([pull.sha, tip], tip, f"Merge branch '{pull.base}' into {pull.branch}")
        self._set_branch(pull.branch, merged.sha)

    def enqueue(self, pull: Pull) -> Commit:
        ahead = [self.head, *self.queue.values()][-1].sha
        group = self._join([ahead], pull.sha, f"{pull.title} (#{pull.number})\n\n{pull.body}")
        self.queue[pull.number] = group
        self._set_branch(f"gh-readonly-queue/{self.branch}/pr-{pull.number}-{ahead}", group.sha)
        return group

    def dequeue(self, pull: Pull, reason: str = "manual") -> None:
        """The groups behind it are not rebuilt."""
        if group := self.queue.pop(pull.number, None):
            commit = None if reason == "merge_conflict" else {"oid": group.sha}
            self.removals[pull.number] = {"reason": reason, "beforeCommit": commit}
            for name in [it for it in self.refs if f"/pr-{pull.number}-" in it]:
                self._git("update-ref", "-d", f"refs/heads/{name}")
                del self.refs[name]

    def run_queue(self) -> None:
        """Merge the first group if its required checks passed, or throw it out if one failed."""
        number, group = next(iter(self.queue.items()))
        results = [self._results(group.sha).get(it) for it in self.required]
        if "failure" in results:
            self.dequeue(self.pulls[number], "failed_checks")
        elif all(it in _PASSING for it in results):
            self._land(self.pulls[number], group)

    def _land(self, pull: Pull, commit: Commit) -> Commit:
        self.dequeue(pull, "merged")
        self.close(pull)
        pull.merged_as = commit
        self._set_branch(pull.base, commit.sha)
        return commit

    def _lacks_approval(self, pull: Pull) -> bool:
        opinions = {
            it["user"]["login"]: it["state"]
            for it in self.reviews[pull.number]
            if it["state"] != "COMMENTED"
            and self.permissions.get(it["user"]["login"]) in ("write", "admin")
        }
        states, needed = list(opinions.values()), self.protection.approvals
        return bool(needed) and ("CHANGES_REQUESTED" in states or states.count("APPROVED") < needed)

    def _results(self, sha: str) -> dict[str, str | None]:
        checks = {it["name"]: it["conclusion"] for it in self.checks[sha]}
        return checks | {it.context: it.state for it in self.statuses[sha]}

    def _said(self, pull: Pull, login: str, body: str) -> Json:
        self.touch(pull)
        user = {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
        at = stamp(pull.updated_at)
        return {"id": self._new_id(), "user": user, "body": body, "created_at": at}

    def _move(self, pull: Pull, sha: str) -> None:
        pull.sha, pull.base_sha = sha, self.refs[pull.base]
        self._git("update-ref", f"refs/pull/{pull.number}/head", sha)
        self.touch(pull)

    def _set_branch(self, name: str, sha: str) -> None:
        self._git("update-ref", f"refs/heads/{name}", sha)
        self.sync()

    def _join(self, parents: list[str], other: str, message: str) -> Commit:
        if (tree := self._merged_tree(parents[0], other)) is None:
            raise ApiError(422, "merge conflict between base and head")
        sha = self._git("commit-tree", tree, *(f"-p{it}" for it in parents), "-m", message)
        self._learn(sha)
        return self.commits[sha]

    def _merged_tree(self, ours: str, theirs: str) -> str | None:
        try:
            return self._git("merge-tree", "--write-tree", ours, theirs)
        except subprocess.CalledProcessError as error:
            if error.returncode != 1:
                raise
            return None

    def _descends(self, newer: str, older: str) -> bool:
        return self.commits[older] in self.ancestors(newer)

    def _learn(self, *tips: str) -> None:
        if unknown := set(tips) - self.commits.keys():
            form = "--format=%H%n%P%n%an%n%ct%n%B"
            listed = self._git("log", "-z", "--topo-order", "--reverse", form, *unknown)
            for entry in filter(None, listed.split("\0")):
                sha, parents, author, at, message = entry.split("\n", 4)
                commit = Commit(sha, tuple(parents.split()), message, author, float(at))
                self.commits.setdefault(sha, commit)

    def _git(self, *arguments: str) -> str:
        environment = {"PATH": os.environ["PATH"], "GIT_DIR": str(self.folder), **_IDENTITY}
        return subprocess.check_output(["git", *arguments], env=environment, text=True).strip()
