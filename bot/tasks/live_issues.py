"""The mark on a task that follows a GitHub issue, rather than an export."""

from onelane.bot.tasks.rows import Task

LIVE = "follows_issue"  # in a task's metadata: the address of an issue that the hub watches


def is_live(task: Task) -> bool:
    return LIVE in (task.metadata or {})
