"""A push cannot be taken back, so a change that a lander is pushing can no longer be stopped."""

from msgspec.structs import replace

from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import Text, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import handover
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.work import Push


class TooLate(Refusal):
    code = "too_late"


def unconfirmed(task: Task) -> Push | None:
    """One that may have reached the branch: its lander has not said."""
    return task.work.push if task.work else None


def is_under_way(txn: Transaction, task: Task) -> bool:
    return task.resident and (push := unconfirmed(task)) is not None and txn.now < push.until


def refuse_if_under_way(txn: Transaction, task: Task) -> None:
    if (push := unconfirmed(task)) and is_under_way(txn, task):
        raise TooLate(
            "It is too late: {} is being landed now, in commit {}. In case that push fails, "
            "`/allocate hold {}` stops another; then try again after {}.",
            *(label(task), push.commit, task.chain_id, moment(push.until)),
        )


def caveat(task: Task) -> Text | None:
    if (push := unconfirmed(task)) is None:
        return None
    return say(
        "`{}` may have landed: its lander was pushing commit {}, and has not said what came of "
        "that. Look for it on the branch.",
        *(task.chain_id, push.commit),
    )


def rule_out(txn: Transaction, task: Task) -> None:
    """Its lander is verifying it again, so an earlier push did not land it."""
    if task.work and task.work.push and not is_under_way(txn, task):
        handover.revise(txn, task, replace(task.work, push=None))
