"""One lease, from its first renewal to its result."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from onelane.common.api import RED_MAIN
from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import Answer, HubRefused, HubUnreachable
from onelane.worker.runner import claim
from onelane.worker.runner.briefing import BadReport, RunFiles, RunReport, task_variables
from onelane.worker.runner.child import Launch
from onelane.worker.runner.home import LaneHome
from onelane.worker.runner.permits import LeasePermit, Lost, QuickClient, TenurePermit
from onelane.worker.runner.supervisor import Exit, Interrupted, Stop, Supervisor, log
from onelane.worker.runner.worktree import Unprepared, Worktree

Result = dict[str, Any]  # an item of a fetch's `results`, less its lease and fence


class WorkerContext(NamedTuple):
    """What all of a worker's attempts share."""

    hub: Endpoint
    name: str
    command: Sequence[str]
    verify: str | None
    repository: Path | None  # to make worktrees of
    home: LaneHome
    stop: Stop


class TaskRun:
    def __init__(self, context: WorkerContext, task: Answer, files: RunFiles) -> None:
        self._context = context
        self._task = task
        self._files = files
        self._client = QuickClient(context.hub)
        self._worktree = (
            Worktree(context.repository, context.home, task) if context.repository else None
        )
        self._tenure: TenurePermit | None = None
        lease = LeasePermit(self._client, task, self._progress, self._edited)
        self.supervisor = Supervisor(task["task_id"], context.home, context.stop, lease)

    def run(self) -> Result:
        result = self._outcome()
        result = self._progress() | result
        if self._worktree and not self._worktree.remove():
            result["notes"] = (
                f"Work that is on no branch is in {self._worktree.path}\n{result['notes']}"
            )
        self._settle_tenure(result["outcome"])
        return self._shareable(result)

    def _outcome(self) -> Result:
        try:
            return self._judged(*self._work())
        except (Lost, Interrupted, HubRefused, HubUnreachable) as why:
            notes = f"Stopped. {str(why) or 'The worker is shutting down.'}\n{self.supervisor.tail}"
            return {"outcome": "returned", "notes": notes.strip()}
        except Unprepared as why:
            return {"outcome": "unprepared", "condition": "checkout", "notes": str(why)}
        except OSError as why:
            return {"outcome": "unprepared", "condition": "missing_command", "notes": str(why)}
        except BadReport as why:
            return {"outcome": "failed", "notes": str(why)}

    def _work(self) -> tuple[Exit, str]:
        context, task = self._context, self._task
        self._files.write(task)
        self.supervisor.wait_for_permits()
        repo = self._await_the_red() or task["repository"]
        environment = self._files.environment(context.hub, context.name, repo)
        environment |= task_variables(task)
        folder = None
        if self._worktree is not None:
            self._worktree.create(self.supervisor, environment)
            folder = self._worktree.path
        done = self.supervisor.run(Launch(context.command, environment, folder, self._files.prompt))
        if done.code != 0 or context.verify is None:
            return done, "The command"
        check = self.supervisor.run(Launch(["sh", "-c", context.verify], environment, folder))
        return (check, "--verify") if check.code else (done, "The command")

    def _await_the_red(self) -> str | None:
        """A fix may run only while the red is this lane's. Return the red's repository."""
        context, task = self._context, self._task
        if RED_MAIN not in task["needs"]:
            return None
        repo = (task["metadata"] or {}).get("repo") or task["repository"]
        tenure = TenurePermit(self._client, context.name, repo, awaited=True)
        self.supervisor.permits.append(tenure)
        # The hub settles the tenure of a task that it made itself, by how the lease ends.
        self._tenure = None if task["fixes"] else tenure
        return str(repo) if repo else None

    def _judged(self, done: Exit, what: str) -> Result:
        report = self._files.report()
        if done.code == 0:
            return {"outcome": "completed", "notes": report.notes or done.tail}
        notes = "\n".join(filter(None, [report.notes, done.describe(what)]))
        if done.is_refusal:
            return {"outcome": "refused", "notes": notes}
        if report.condition is not None:
            return {"outcome": "unprepared", "condition": report.condition, "notes": notes}
        return {"outcome": "failed", "final": report.final, "notes": notes}

    def _progress(self) -> Result:
        """Each renewal carries this, so that it outlives a worker that is killed."""
        report = self._report_so_far()
        branch = report.branch or (self._worktree and self._worktree.branch())
        return self._shareable(
            {"branch": branch, "pr": report.pr, "notes": report.notes, "evidence": report.evidence}
        )

    def _shareable(self, result: Result) -> Result:
        """The command has the token, and may repeat it anywhere in what it says."""
        return dict(json.loads(json.dumps(result).replace(self._context.hub.token, "[token]")))

    def _report_so_far(self) -> RunReport:
        with suppress(BadReport):  # it may be half written; it is judged when the child ends
            return self._files.report()
        return RunReport()

    def _edited(self, task: Answer) -> None:
        self._files.write(task)
        log(task["task_id"], "edited, so ONELANE_TASK_FILE has been rewritten")

    def _settle_tenure(self, outcome: str) -> None:
        if self._tenure is None or self._tenure.verdict != "yours":
            return
        how = {"fixed": outcome == "completed", "refused": outcome in ("refused", "unprepared")}
        try:
            log(self._task["task_id"], claim.settle(self._tenure, self._report_so_far(), **how))
        except (HubRefused, HubUnreachable) as error:
            log(self._task["task_id"], str(error))
