"""The chains that were asked for in a conversation, which is where they report."""

from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.actors import Actor, Address
from onelane.bot.core.model import Model
from onelane.bot.core.tables import Row
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import events
from onelane.bot.tasks.rows import Task


class Chat(Struct, frozen=True):
    """People who are talking to each other in a thread, and not to the hub."""

    people: tuple[str, ...]
    until: float


class TaskThread(Row, frozen=True):
    """Its id is that of its chain's last stage."""

    table: ClassVar[str] = "task_threads"
    tenant: str
    asker: str
    origin: Address  # where it was asked for
    last_event: int  # that the thread has been told of
    place: Address | None = None  # of its card, once that has been chosen
    asked: str | None = None  # the mark of the open decision, if that was put to the thread
    chat: Chat | None = None
    ended_at: float | None = None


class TaskThreads:
    def __init__(self, model: Model) -> None:
        self.table = model.tables.add(TaskThread)


def begin(txn: Transaction, last_stage: Task, asker: Actor) -> TaskThread | None:
    """Only for a person who asked in a conversation. Other lanes read their answers."""
    if not (asker.is_person and asker.address and asker.address.channel):
        return None
    origin = Address(channel=asker.address.channel, thread_ts=asker.address.thread_ts)
    return txn.insert(
        TaskThread(last_stage.id, last_stage.tenant, asker.account, origin, events.newest(txn))
    )


def of(txn: Transaction, task: Task) -> TaskThread | None:
    return txn.model[TaskThreads].table.rows.get(task.chain or task.id)
