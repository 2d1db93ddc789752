"""What every coding agent is asked, and what its answer states, however it is run."""

import time
from pathlib import Path

from msgspec.structs import replace

from onelane.worker.agents.events import Outage
from onelane.worker.agents.outcome_line import split_outcome
from onelane.worker.git.command import Git
from onelane.worker.runner.duties import Duties
from onelane.worker.runner.prompt import agent_prompt, outcomes_for
from onelane.worker.runner.result_file import LONGEST_REST_SECONDS, RunReport
from onelane.worker.runner.setting import RunSetting
from onelane.worker.runner.verdict import paragraphs

_LONGEST_DIFF = 60_000


def first_prompt(setting: RunSetting, duties: Duties) -> str:
    task, folder, diff = setting.task, setting.folder, ""
    if setting.role == "review" and folder:
        diff = setting.supervisor.renewing(lambda: _diff(folder, task["base"], task["commit"]))
    return agent_prompt(task, duties.of(setting.role, is_handed_over=folder is not None), diff)


def with_last_message(report: RunReport, message: str, role: str | None) -> RunReport:
    """If the message and the report disagree, `done` gives way."""
    outcome, summary = split_outcome(message, outcomes_for(role))
    if outcome and outcome != report.outcome and report.outcome in (None, "done"):
        return replace(report, outcome=outcome, notes=summary or report.notes)
    return replace(report, notes=report.notes or summary or None)


def with_outage(report: RunReport, outage: Outage) -> RunReport:
    if report.outcome in ("changes", "question"):  # these stand, however the run ends
        return report
    left = (outage.resets_at or 0) - time.time()
    return replace(
        report,
        outcome="resting",
        notes=paragraphs(outage.why, report.notes),
        rest_seconds=min(left, LONGEST_REST_SECONDS) if left > 0 else None,
        rest_cause=outage.cause,
    )


def _diff(folder: Path, base: str, commit: str) -> str:
    diff = Git(folder)("diff-tree", "-M", "--stat=200", "-p", base, commit)
    if len(diff) <= _LONGEST_DIFF:
        return diff
    whole_lines = diff[:_LONGEST_DIFF].rpartition("\n")[0]
    return f"{whole_lines}\n[Cut short here. Read the rest with git diff.]"
