"""One repository, and what its people and its CI do to it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha1

from onelane.sandbox.github.issues import Issues
from onelane.sandbox.github.model import (
    Attempt,
    Commit,
    Json,
    MergeBlocked,
    Pull,
    Run,
    Status,
    stamp,
)

GATE = "onelane/red-main"
TOKEN_OWNER = "onelane"

_USUAL_WORKFLOW = "on: push\njobs:\n  lint: {}\n  test: {}\n"

Target = Commit | Pull | str  # a commit, a pull request's head, or a sha


class Repository:
    def __init__(self, id: int, name: str, branch: str, clock: Callable[[], float]) -> None:
        self.id = id
        self.name = name
        self.branch = branch
        self.url = f"https://github.example/{name}"
        self.required = [GATE]
        """The statuses that a ruleset requires. `merge` honours them."""
        self.commits: dict[str, Commit] = {}
        self.refs: dict[str, str] = {}
        self.runs: dict[int, Run] = {}
        self.pulls: dict[int, Pull] = {}
        self.checks: defaultdict[str, list[Json]] = defaultdict(list)
        self.statuses: defaultdict[str, list[Status]] = defaultdict(list)
        self.logs: dict[int, str] = {}
        self.annotations: defaultdict[int, list[Json]] = defaultdict(list)
        self.disabled: set[str] = set()
        """The workflows that somebody has turned off."""
        self.workflow_edits: dict[str, Mapping[str, str | None]] = {}
        self.changes: dict[str, Sequence[str]] = {}
        """The files that a commit changed, by its sha."""
        self.blobs: dict[str, str] = {}
        self.workflows: set[str] = set()
        """All that have ever run. GitHub goes on listing one whose file is gone."""
        self.permissions = {TOKEN_OWNER: "write"}
        """By login: `admin`, `maintain`, `write`, `triage` or `read`."""
        self.issues = Issues(name, clock, self.new_number)
        self.clock = clock
        self._last_number = 0
        self._last_id = 0

    @property
    def head(self) -> Commit:
        return self.commits[self.refs[self.branch]]

    def new_number(self) -> int:
        """Issues and pull requests are counted together."""
        self._last_number += 1
        return self._last_number

    def sync(self) -> None:
        """Take in what has been pushed, where that can happen without a call."""

    def commit(self, message: str, *parents: Target, author: str = "ada") -> Commit:
        """A commit that is on no branch."""
        sha = sha1(f"{self.name} {self._new_id()}".encode()).hexdigest()
        made = Commit(sha, tuple(map(_sha, parents)), message, author, self.clock())
        return self.commits.setdefault(sha, made)

    def push(self, message: str = "Change something", *, author: str = "ada") -> Commit:
        """Commit to the default branch. No run starts until you call `run`."""
        parents = [self.head] if self.branch in self.refs else []
        return self.force_push(self.commit(message, *parents, author=author))

    def edit_workflows(self, files: Mapping[str, str | None], message: str = "Edit CI") -> Commit:
        """Push a commit that writes these files, or with None deletes them."""
        commit = self.push(message)
        self.workflow_edits[commit.sha] = files
        return commit

    def workflows_at(self, sha: str) -> dict[str, str]:
        """One that has run, and was never written, runs `lint` and `test` on every push."""
        edited = {name for it in self.workflow_edits.values() for name in it if it[name]}
        files: dict[str, str | None] = dict.fromkeys(self.workflows - edited, _USUAL_WORKFLOW)
        for commit in reversed(self.ancestors(sha)) if self.workflow_edits else ():
            files |= self.workflow_edits.get(commit.sha, {})
        return {name: text for name, text in files.items() if text and "." in name}

    def files_changed(self, commit: Commit) -> Sequence[str]:
        return self.changes.get(commit.sha, ())

    def force_push(self, commit: Commit) -> Commit:
        self.refs[self.branch] = commit.sha
        return commit

    def run(
        self,
        target: Target,
        conclusion: str | None = None,
        *,
        workflow: str = "ci.yml",
        jobs: Mapping[str, str] | None = None,
        event: str = "push",
        branch: str | None = None,
        from_fork: bool = False,
    ) -> Run:
        """Start a workflow run and, given a conclusion, finish it."""
        id, now = self._new_id(), self.clock()
        self.workflows.add(workflow)
        run = self.runs[id] = Run(
            id=id,
            sha=_sha(target),
            workflow=workflow,
            event=event,
            branch=branch or self.branch,
            repository_id=self.id + 1_000 if from_fork else self.id,
            url=f"{self.url}/actions/runs/{id}",
            attempts=[Attempt(now, now)],
        )
        if conclusion is not None:
            self.finish(run, conclusion, jobs=jobs)
        return run

    def finish(self, run: Run, conclusion: str, *, jobs: Mapping[str, str] | None = None) -> None:
        """A run whose file is invalid fails with no jobs."""
        ended = {"test": conclusion} if jobs is None else dict(jobs)
        run.attempts[-1] = Attempt(run.attempts[-1].started_at, self.clock(), conclusion, ended)

    def write_log(
        self,
        run: Run,
        output: str,
        *,
        job: str = "test",
        step: str = "Run tests",
        annotations: Mapping[str, str] | None = None,
    ) -> None:
        """What a failed step printed, in a log as Actions has it. Annotations go by "path:line"."""
        id, ended = run.job_id(job, len(run.attempts)), "Process completed with exit code 1."
        lines = [
            *(f"##[group]{step}", "shell: /usr/bin/bash -e {0}", "##[endgroup]"),
            *output.split("\n"),
            *(f"##[error]{ended}", "Post job cleanup.", "Cleaning up orphan processes"),
        ]
        time = stamp(self.clock()).replace("Z", ".0000000Z")
        self.logs[id] = "\ufeff" + "".join(f"{time} {line}\n" for line in lines)
        run.attempts[-1].steps[job] = step
        for place, message in {**(annotations or {}), ".github:1": ended}.items():
            path, _, line = place.partition(":")
            where: Json = {"path": path, "start_line": int(line)}
            self.annotations[id].append(where | {"annotation_level": "failure", "message": message})

    def rerun(self, run: Run) -> None:
        run.attempts.append(Attempt(self.clock(), self.clock()))

    def add_check(self, target: Target, app: str, name: str, conclusion: str | None) -> int:
        """With no conclusion, it is still running. Return its id."""
        id, status = self._new_id(), "completed" if conclusion else "in_progress"
        check = {"id": id, "name": name, "app": {"slug": app}, "status": status}
        times = dict.fromkeys(("started_at", "completed_at"), stamp(self.clock()))
        self.checks[_sha(target)].append(check | times | {"conclusion": conclusion})
        return id

    def set_status(
        self,
        target: Target,
        context: str,
        state: str,
        description: str | None = None,
        url: str | None = None,
    ) -> Status:
        sha = _sha(target)
        status = Status(self._new_id(), sha, context, state, description, url, self.clock())
        self.statuses[sha].append(status)
        return status

    def history(self, target: Target, context: str = GATE) -> list[Status]:
        """Every status that was written in this context, oldest first."""
        return [s for s in self.statuses[_sha(target)] if s.context.lower() == context.lower()]

    def status(self, target: Target, context: str = GATE) -> Status | None:
        return next(reversed(self.history(target, context)), None)

    def gate(self, target: Target, context: str = GATE) -> str | None:
        """`success`, `pending` or `failure`; None before the first write."""
        status = self.status(target, context)
        return status.state if status else None

    def open_pull(
        self,
        title: str = "Add a feature",
        *,
        author: str = "ada",
        branch: str | None = None,
        base: str | None = None,
        labels: Sequence[str] = (),
        auto_merge: bool = False,
    ) -> Pull:
        number = self.new_number()
        pull = self.pulls[number] = Pull(
            number=number,
            title=title,
            author=author,
            branch=branch or f"topic-{number}",
            sha=self.commit(title, self.head, author=author).sha,
            base=base or self.branch,
            opened_at=self.clock(),
            labels=tuple(labels),
            auto_merge=auto_merge,
        )
        return pull

    def push_to(self, pull: Pull) -> None:
        pull.sha = self.commit("Address review", pull, author=pull.author).sha

    def merge(self, pull: Pull, *, bypass: bool = False) -> Commit:
        """Make a merge commit, unless a required status stands in the way."""
        waiting = [context for context in self.required if self.gate(pull, context) != "success"]
        if waiting and not bypass:
            raise MergeBlocked(f"#{pull.number} is waiting for {', '.join(waiting)}")
        merged = self.commit(pull.title, self.head, pull, author=pull.author)
        pull.state, pull.merged_as = "closed", merged
        self.dequeue(pull)
        return self.force_push(merged)

    def enqueue(self, pull: Pull) -> Commit:
        """Add it to the merge queue, behind whatever is there, and return its group's head."""
        prefix = f"gh-readonly-queue/{self.branch}/"
        ahead = [self.head.sha, *(sha for ref, sha in self.refs.items() if ref.startswith(prefix))]
        group = self.commit(f"Merge #{pull.number}", ahead[-1], pull)
        self.refs[f"{prefix}pr-{pull.number}-{ahead[-1]}"] = group.sha
        return group

    def dequeue(self, pull: Pull) -> None:
        self.refs = {ref: sha for ref, sha in self.refs.items() if f"/pr-{pull.number}-" not in ref}

    def ancestors(self, sha: str) -> list[Commit]:
        """The commit and all that it descends from, newest first."""
        reached, found = {sha}, []
        for commit in reversed(self.commits.values()):
            if commit.sha in reached:
                found.append(commit)
                reached.update(commit.parents)
        return found

    def _new_id(self) -> int:
        self._last_id += 1
        return self._last_id


def _sha(target: Target) -> str:
    return target if isinstance(target, str) else target.sha
