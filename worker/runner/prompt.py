"""A run's standard input: the task, what came before, and what its stage is expected to do."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onelane.worker.client.hub import Answer
from onelane.worker.runner.verdict import role_of

_DUTIES = {
    "author": "Make the change here. What you leave is committed and passed on for you.",
    "review": "Review the change, and give a verdict. Without one, it is not approved.",
    "integrate": "Land the approved commit on the target branch of origin.",
}
_OUTCOMES = {
    "author": {"no_change": "nothing needs changing, and why"},
    "review": {"done": "you approve", "changes": "what the author must change"},
    "integrate": {"changes": "what the author must mend before it can land"},
}
_FACTS = {
    "commit": "Commit",
    "base": "Base",
    "work_branch": "Published as",
    "branch": "Target branch",
}
_HEADINGS = {"changes": "changes asked for", "question": "question asked"}

REMINDER = "\n## No verdict yet\n\nYou finished without writing a verdict. Write it now.\n"


def prompt_for(task: Answer, result_file: Path) -> str:
    parts = [f"# {task['title']}", task["body"]]
    if stage := task.get("stage"):
        parts += [f"Your part is the {stage} stage. {_DUTIES.get(stage, '')}".strip(), _facts(task)]
    if history := task.get("history"):
        parts += ["## Earlier work", *map(_earlier, history)]
    if stage:
        parts += ["## When you finish", _how_to_finish(role_of(task), result_file)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _facts(task: Answer) -> str:
    facts = [f"- {label}: {task[name]}" for name, label in _FACTS.items() if task.get(name)]
    if task.get("commit") and task.get("base"):
        facts.append(f"- To see the change: `git diff {task['base']} {task['commit']}`")
    if conflicts := task.get("conflicts"):
        facts.append(
            "- The target branch is being merged into your work. Resolve its conflicts by editing "
            f"these files, and remove the markers: {', '.join(conflicts)}"
        )
    return "\n".join(facts)


def _earlier(attempt: Mapping[str, Any]) -> str:
    evidence, outcome = attempt.get("evidence") or {}, attempt["outcome"]
    facts = [f"{it} {evidence[it]}" for it in ("branch", "commit", "pr") if evidence.get(it)]
    what = attempt.get("stage") or f"Task {attempt['task_id']}"
    heading = f"- {what}: {_HEADINGS.get(outcome, outcome)} by {attempt['agent']}"
    notes = (f"  > {it}" for it in evidence.get("notes", "").splitlines())
    return "\n".join([", ".join([heading, *facts]), *notes])


def _how_to_finish(role: str | None, result_file: Path) -> str:
    outcomes = {"done": "what you did"} | _OUTCOMES.get(role or "", {})
    outcomes |= {"question": "what a person must tell you", "failed": "why you could not do it"}
    lines = (f'    {{"outcome": "{it}", "notes": "<{notes}>"}}' for it, notes in outcomes.items())
    return "\n".join([f"Write one of these to {result_file}:\n", *lines])
