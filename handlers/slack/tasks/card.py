"""What a chain's card shows."""

from collections.abc import Sequence

from onelane.bot.core.model import Model
from onelane.bot.core.text import Text, joined, lines, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.outbox import Blocks, Notice, Outbox
from onelane.bot.scheduling.spending import usage
from onelane.bot.tasks import chains
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.asking.threads import TaskThread
from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.work import NO_WORK
from onelane.handlers.commands.tasks import actions, progress
from onelane.handlers.slack import kit
from onelane.handlers.slack.kit import Kit

_LONGEST_TITLE = 200
_ENDED = {
    State.DONE: ":white_check_mark:",
    State.FAILED: ":x:",
    State.CANCELLED: ":no_entry_sign:",
}


def topic(thread_id: int) -> str:
    return f"task:{thread_id}"


def bulletin_of(model: Model, thread: TaskThread) -> Notice | None:
    return model[Outbox].bulletins.get(topic(thread.id))


async def draw(
    txn: Transaction, words: Kit, thread: TaskThread, stages: Sequence[Task]
) -> tuple[Text, Blocks]:
    last, stage, status = stages[-1], chains.current(stages), progress.status(txn, stages)
    title = shortened(last.title, _LONGEST_TITLE)
    heading = words.section(say("*{}*\n{} {}", title, _light(stage), status))
    cost = await usage.chain_cost(txn, stage)
    price = f"cost {cost.price}" if cost.runs else ""
    facts = joined(
        [say("`{}`", last.key), say("for {}", who(thread.asker)), *_work(stage), price],
        " · ",
    )
    blocks = [
        heading | {"block_id": f"task:{last.key}"},  # by which a post that lost its answer is found
        words.context(lines(_pipeline(stages, stage), facts)),
        *kit.actions(actions.offered(txn, stages)),
    ]
    return lines(say("Added `{}` {}", last.key, title), status), blocks


def _light(stage: Task) -> str:
    if stage.state in _ENDED:
        return _ENDED[stage.state]
    return ":question:" if decisions.kind_of(stage) else ":arrow_forward:"


def _pipeline(stages: Sequence[Task], current: Task) -> Text:
    def named(stage: Task) -> Text:
        if stage.state is State.DONE:
            return say("{} ✓", stage.terms.stage)
        return say("*{}*" if stage is current else "{}", stage.terms.stage)

    return joined(map(named, stages), " → ") if current.chain else Text()


def _work(stage: Task) -> list[Text]:
    work = stage.work or NO_WORK
    has_branch = work.branch and not work.landed  # or it has been deleted
    return [
        say("`{}`", work.branch) if has_branch else Text(),
        say("PR #{}", work.pr) if work.pr else Text(),
    ]
