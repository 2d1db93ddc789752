"""What App Home shows one person, with what needs them first. Every list is cut short."""

from itertools import islice

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, joined, lines, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Blocks
from onelane.bot.scheduling.buttons import on_lease
from onelane.bot.scheduling.diagnosis.explain import explain
from onelane.bot.scheduling.diagnosis.outlook import Survey, survey
from onelane.bot.scheduling.spending.usage import activity_of
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import finished, readers, waits, work
from onelane.bot.stats.finished import FinishedCounts
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import State, Task
from onelane.handlers.commands.agents import roster
from onelane.handlers.commands.tasks import inbox
from onelane.handlers.commands.tasks.finished import FinishedTask, counted, latest
from onelane.handlers.commands.tasks.inbox import OpenDecisionList
from onelane.handlers.slack.home import blockers
from onelane.handlers.slack.home.digests import TURN_OFF
from onelane.handlers.slack.home.lists import heading, opener, the_rest
from onelane.handlers.slack.kit import Kit, actions

# Together with those in `blockers`, these keep a view under Slack's 100 blocks.
_DECISIONS = 5
_OWN_BLOCKERS = 2
_LEASES = 4
_ROWS = 5
_STUCK_OF_EACH_SORT = 3
_AGENTS = 50
_MOST_COUNTED = 1_000  # of today's finished tasks, which are counted in the database

_LEAVING = "The tasks that you hold go back to the queue."
_LIGHTS = {"free": ":large_green_circle:", "busy": ":large_blue_circle:"}


async def draw(kit: Kit, actor: Actor, txn: Transaction) -> Later[Blocks]:
    tenant, midnight = actor.tenant, readers.start_of_day(txn, actor.account)
    waiting = await inbox.listed(txn, actor, limit=_DECISIONS)
    today = await finished.counts(txn, tenant, midnight, _MOST_COUNTED)
    landed = await latest(txn, tenant, midnight, [State.DONE], _ROWS) if today.done else []
    aside = await work.set_aside(txn, tenant, _STUCK_OF_EACH_SORT)
    fleet = await roster.listed(txn, actor, _AGENTS)

    def blocks() -> Blocks:
        seen, owned = survey(txn.model[Allocator], tenant), blockers.theirs(txn, actor)
        return [
            *actions(_toolbar(txn, actor)),
            *_needs_you(txn, kit, actor, waiting, len(owned)),
            *(block for it in owned[:_OWN_BLOCKERS] for block in blockers.drawn(txn, kit, it)),
            *blockers.alarms(txn, kit, actor),
            *blockers.others(txn, kit, actor, above=owned[:_OWN_BLOCKERS]),
            *_running(txn, kit, seen),
            *_landed(kit, today, landed, txn.now - midnight),
            *_stuck(txn, kit, seen, aside),
            *_up_next(txn, kit, seen),
            *_agents(txn, kit, actor, fleet),
            *_digest(txn, kit, actor),
        ]

    return Later(blocks)


def _toolbar(txn: Transaction, actor: Actor) -> list[Button]:
    tools = [
        Button("Add a task", "allocate add", style="primary", form="task"),
        Button("Stats", "stats", reads=True),
    ]
    me = txn.model[Allocator].pools[actor.tenant].fleet.named.get(actor.name)
    if me is not None and me.fresh:
        tools.append(Button("Stop taking work", "allocate leave", confirm=_LEAVING))
    elif actor.role >= Role.MEMBER:
        tools.append(Button("Take work", "allocate join"))
    return tools


def _needs_you(
    txn: Transaction, kit: Kit, actor: Actor, waiting: OpenDecisionList, owned: int
) -> Blocks:
    state = txn.model[Allocator]
    me = state.pools[actor.tenant].fleet.named.get(actor.name)
    leases = state.held_by(me) if me else ()
    total = waiting.total + len(leases) + owned
    blocks = [heading("Needs you", total)]
    decisions = waiting.decisions[: _DECISIONS - len(waiting.projects)]
    shown = len(waiting.projects) + len(decisions)
    for project in waiting.projects:
        blocks += [kit.section(project.reason), *actions(project.actions)]
    for it in decisions:
        blocks += [kit.section(it.question, opener(it.chain_id)), *actions(it.actions)]
    blocks += the_rest(kit, waiting.total - shown, "task decisions")
    for lease in islice(leases, _LEASES):
        task = state.tasks[lease.task]
        words = say("{}\nYours until {}.", label(task), moment(lease.expires_at))
        blocks += [kit.section(words, opener(task.key)), *actions(on_lease(task, lease))]
    blocks += the_rest(kit, len(leases) - _LEASES, "task mine")
    return blocks if total else [*blocks, kit.context(say("Nothing needs you."))]


def _running(txn: Transaction, kit: Kit, seen: Survey) -> Blocks:
    state, rows = txn.model[Allocator], []
    for lease in islice((it for it in state.leases if it.tenant == seen.tenant), _ROWS):
        task, holder = state.tasks[lease.task], who(state.agents[lease.agent].name)
        since = say("{}, since {}", holder, moment(lease.started_at))
        doing = joined((since, activity_of(state, lease.id) or ""), ": ")
        rows.append(kit.section(lines(label(task), doing), opener(task.chain_id)))
    return [
        heading("Running", seen.leased),
        *(rows or [kit.context(say("Nothing is running."))]),
        *the_rest(kit, seen.leased - len(rows), "task list", {"state": "leased"}),
    ]


def _landed(kit: Kit, today: FinishedCounts, tasks: list[FinishedTask], seconds: float) -> Blocks:
    title = "Landed today" if today.landed >= today.done else "Landed or done today"
    is_more = _MOST_COUNTED in (today.done, today.failed)
    words = say("Today: {}{}.", "at least " * is_more, counted(today))
    everything = {"since": f"{int(seconds // 60) + 1}m"}
    button = Button("See all", "task finished", everything, reads=True)
    is_cut = today.done > len(tasks) or today.failed
    return [
        heading(title, today.done, at_least=today.done == _MOST_COUNTED),
        *([kit.section(lines(*(it.describe() for it in tasks)))] if tasks else []),
        kit.section(words, button) if is_cut else kit.context(words),
    ]


def _stuck(txn: Transaction, kit: Kit, seen: Survey, aside: list[Task]) -> Blocks:
    state, rows = txn.model[Allocator], []
    found, total = work.stuck(state, seen.tenant, aside, _STUCK_OF_EACH_SORT)
    for task, alike in found:
        others = f"(and {alike - 1:,} like it)" if alike > 1 else ""
        reasons = joined((reason.message for reason in explain(state, task)), " ")
        words = lines(joined([label(task), others], " "), reasons)
        rows.append(kit.section(words, opener(task.key)))
    return [
        heading("Stuck", total),
        *(rows or [kit.context(say("Nothing is stuck."))]),
        *the_rest(kit, total - sum(alike for _, alike in found), "task stuck"),
    ]


def _up_next(txn: Transaction, kit: Kit, seen: Survey) -> Blocks:
    tasks, total = work.up_next(txn.model[Allocator], seen.tenant, _ROWS)
    others = waits.summed_up(seen.waiting)
    return [
        heading("Up next", total),
        *(kit.section(label(task), opener(task.key)) for task in tasks),
        *the_rest(kit, total - len(tasks), "task ready"),
        *([] if tasks else [kit.context(say("Nothing is waiting for a free agent."))]),
        *([kit.context(say("Not ready: {}.", others))] if others else []),
    ]


def _agents(txn: Transaction, kit: Kit, actor: Actor, fleet: roster.Agents) -> Blocks:
    if not fleet.total:
        return [heading("Agents", 0), kit.context(fleet.describe())]
    rows = lines(*(_agent(txn, actor, agent) for agent in fleet.agents))
    rest = the_rest(kit, fleet.total - _AGENTS, "agent list", {"limit": "200"})
    return [heading("Agents", fleet.total), *kit.paragraphs(rows), *rest]


def _agent(txn: Transaction, actor: Actor, agent: roster.AgentAtWork) -> Text:
    state = txn.model[Allocator]
    leases = state.held_by(state.pools[actor.tenant].fleet.named[agent.name])
    doing = (shortened(state.tasks[lease.task].title, 40) for lease in islice(leases, 1))
    light, name = _LIGHTS.get(agent.status, ":warning:"), who(shortened(agent.name, 30))
    return joined([say("{} {}: {}", light, name, agent.condition), agent.rest or "", *doing], " · ")


def _digest(txn: Transaction, kit: Kit, actor: Actor) -> Blocks:
    reader = txn.model[readers.Readers].of_person.get(actor.account)
    if reader and reader.wants_digest:
        words = say("Your daily digest comes at {}:00, {}.", readers.DIGEST_HOUR, reader.zone)
        return [kit.section(words, TURN_OFF)]
    turn_on = Button("Turn on the digest", "allocate digest", {"switch": "on"})
    return [kit.section(say("Your daily digest is off."), turn_on)]
