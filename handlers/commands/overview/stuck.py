"""The tasks that time alone will not start."""

from msgspec import Struct

from onelane.bot.core.actors import Actor
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.scheduling.diagnosis.explain import Explanation, explain
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import work
from onelane.handlers.commands.base.paging import PAGE, more
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.tasks.views import Brief, brief


class StuckTask(Struct, frozen=True):
    task: Brief
    alike: int  # how many others are queued behind it for the same reason
    reasons: list[Explanation]

    def heading(self) -> Text:
        others = f"(and {self.alike:,} like it)" if self.alike else ""
        return joined((self.task.describe(), others), " ")


class StuckTasks(Result, frozen=True):
    total: int
    tasks: list[StuckTask]
    cursor: int | None

    def describe(self) -> Text:
        if not self.total:
            return say("Nothing is stuck.")
        are = "is" if self.total == 1 else "are"
        return lines(say("{} {} stuck.", count(self.total, "task"), are), more(self.cursor))

    def listing(self) -> Listing:
        rows = [
            (it.heading(), joined((reason.describe() for reason in it.reasons), " "))
            for it in self.tasks
        ]
        return Listing(("Task", "Why"), rows)


async def listed(
    txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = 0
) -> Later[StuckTasks]:
    end = min(cursor + limit, 2**31)
    aside = await work.set_aside(txn, actor.tenant, end + 1)

    def answer() -> StuckTasks:
        state = txn.model[Allocator]
        found, total = work.stuck(state, actor.tenant, aside, end + 1)
        shown = [
            StuckTask(brief(txn, it), n - 1, explain(state, it)) for it, n in found[cursor:end]
        ]
        return StuckTasks(total=total, tasks=shown, cursor=end if len(found) > end else None)

    return Later(answer)
