"""What a worker says of a run as it goes: what it has used, and what it is doing."""

import re
from typing import Any, NamedTuple

from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.spending import budgets, usage
from onelane.bot.tasks.costs import NO_COST, Cost
from onelane.bot.tasks.rows import Lease
from onelane.common.printable import harmless
from onelane.common.redaction import redacted
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.declare import Arg, Kind

_LONGEST_ACTIVITY = 200
_SESSION = re.compile(r"\w[\w.:/@+=-]*", re.ASCII)  # it goes on an agent's command line


def _fields(*args: Arg) -> dict[str, Arg]:
    return {arg.name: arg._replace(positional=True) for arg in args}


_USAGE = _fields(
    Arg("dollars", Kind.DOLLARS, "", bounds=(0, 100_000_000)),
    *(
        Arg(f"{kind}_tokens", Kind.INTEGER, "", bounds=(0, 10**12))
        for kind in ("input", "cached", "output")
    ),
)
_CONVERSATION = _fields(Arg("agent", Kind.WORD, ""), Arg("session", Kind.LINE, ""))


class RunNews(NamedTuple):
    cost: Cost | None
    conversation: tuple[str, str] | None  # the kind of agent, and its session
    activity: str | None

    async def record(self, txn: Transaction, lease: Lease, worker: str) -> None:
        """The lease may have ended: what was spent still counts."""
        if not any(it is not None for it in self):
            return
        run = await usage.record_of(txn, lease, worker)
        if self.conversation:
            await usage.note_conversation(txn, lease, *self.conversation, worker)
        if self.cost is not None or self.conversation:  # an agent that has started is never free
            await usage.note_cost(txn, run, self.cost or NO_COST)
            budgets.tell_if_day_is_spent(txn, run.tenant, run.project)
        if self.activity and self.activity != run.activity and run.is_live:
            txn.update(run, activity=self.activity, active_at=txn.now)


def read_news(
    used: dict[str, Any] | None, conversation: dict[str, Any] | None, activity: str | None
) -> RunNews:
    cost = Cost(**_read("usage", _USAGE, used)) if used else None
    resumable = None
    if conversation:
        given = _read("conversation", _CONVERSATION, conversation, *_CONVERSATION)
        if not _SESSION.fullmatch(given["session"]):
            raise Invalid("A conversation's session must be an id, with no spaces or leading dash.")
        resumable = given["agent"], given["session"]
    line = activity and " ".join(redacted(harmless(activity)).split())
    return RunNews(cost, resumable, shortened(line, _LONGEST_ACTIVITY) if line else None)


def _read(name: str, fields: dict[str, Arg], raw: object, *required: str) -> dict[str, Any]:
    try:
        return nested.read_object(fields, raw, *required)
    except Invalid as refusal:
        raise Invalid("--{}: {} It takes {}.", name, refusal.text, ", ".join(fields)) from None
