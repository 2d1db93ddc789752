"""What App Home shows one person. Every list is cut short, whatever the backlog."""

from heapq import nsmallest
from itertools import islice

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.operations import Later
from onelane.bot.core.text import Text, count, joined, lines, moment, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci.summary import caveat
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Blocks, Outbox
from onelane.bot.ownership.blockers import standing
from onelane.bot.ownership.blockers.rows import Blockers, Branch, Branches, Episode
from onelane.bot.scheduling.buttons import on_lease
from onelane.bot.scheduling.explain import explain
from onelane.bot.scheduling.outlook import Survey, survey
from onelane.bot.scheduling.state import Allocator
from onelane.bot.stats import work
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Task
from onelane.handlers.commands.agents import registration, roster
from onelane.handlers.commands.tasks import reading
from onelane.handlers.slack import card
from onelane.handlers.slack.kit import Json, Kit, actions, header

# Together these keep a view under Slack's 100 blocks.
_ALARMS = 5
_BRANCHES = 5
_BLOCKERS = 6
_LEASES = 8
_READY = 5
_STUCK_OF_EACH_SORT = 3
_AGENTS = 50

_LEAVING = "The tasks that you hold go back to the queue."
_LIGHTS = {"free": ":large_green_circle:", "busy": ":large_blue_circle:"}


async def draw(kit: Kit, actor: Actor, txn: Transaction) -> Later[Blocks]:
    aside = await work.set_aside(txn, actor.tenant, _STUCK_OF_EACH_SORT)
    fleet = await roster.listed(txn, actor, _AGENTS)

    def blocks() -> Blocks:
        seen = survey(txn.model[Allocator], actor.tenant)
        return [
            *actions(_toolbar(txn, actor)),
            *_alarms(txn, kit),
            *_blockers(txn, kit, actor),
            *_my_work(txn, kit, actor),
            *_stuck(txn, kit, seen, aside),
            *_ready(txn, kit, seen),
            *_agents(txn, kit, actor, fleet),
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


def _alarms(txn: Transaction, kit: Kit) -> Blocks:
    alarms = txn.model[Outbox].alarms.rows
    shown = [
        kit.section(say(":rotating_light: `{}` since {}\n{}", a.name, moment(a.raised_at), a.text))
        for a in islice(reversed(alarms.values()), _ALARMS)
    ]
    more = _more(kit, len(alarms) - _ALARMS, say("The admins have each in a direct message."))
    return [header("Open alarms"), *shown, *more] if alarms else []


def _blockers(txn: Transaction, kit: Kit, actor: Actor) -> Blocks:
    blockers = txn.model[Blockers]
    ours = [episode for episode in blockers.episodes if episode.tenant == actor.tenant]
    quiet = [
        branch
        for branch in txn.model[Branches]
        if branch.tenant == actor.tenant and branch.id not in blockers.episode_on
    ]

    def urgency(episode: Episode) -> tuple[bool, bool]:
        tenure = blockers.tenure_of.get(episode.id)
        is_mine = tenure and blockers.reporters[tenure.reporter_id].account == actor.account
        return episode.branch_id is None, not is_mine

    blocks = [header("Blockers")]
    for episode in nsmallest(_BLOCKERS, ours, key=urgency):
        owner = say("Owner: {}", card.owner(txn, episode))
        words = lines(card.headline(txn, episode), shortened(episode.why, 200), owner)
        blocks += [kit.section(words), *actions(card.controls(txn, episode))]
    blocks += _more(kit, len(ours) - _BLOCKERS, say("`/blocker status` lists them."))
    blocks += [_quiet_branch(txn, kit, actor, branch) for branch in quiet[:_BRANCHES]]
    return blocks + _more(kit, len(quiet) - _BRANCHES, say("See `/redmain status --repo NAME`."))


def _quiet_branch(txn: Transaction, kit: Kit, actor: Actor, branch: Branch) -> Json:
    found = standing.on_branch(txn, branch, actor)
    if found.verdict is standing.Verdict.GREEN:
        light = ":large_green_circle:"
    else:
        light = ":red_circle:" if found.rival else ":warning:"
    where = say("{}:", branch.repository) if branch.repository else ""
    words = lines(joined([light, where, found.words], " "), caveat(txn, branch.id) or "")
    target = {"repo": branch.repository} if branch.repository else {}
    report = Button("Report red", "redmain report", target, form="sha")
    return kit.section(words, None if found.rival else report)


def _my_work(txn: Transaction, kit: Kit, actor: Actor) -> Blocks:
    state = txn.model[Allocator]
    me = state.pools[actor.tenant].fleet.named.get(actor.name)
    leases = state.held_by(me) if me else ()
    blocks = [header("My work")]
    for lease in islice(leases, _LEASES):
        task = state.tasks[lease.task]
        words = say("{}\nYours until {}.", label(task), moment(lease.expires_at))
        blocks += [kit.section(words, _opener(task.key)), *actions(on_lease(task, lease))]
    if not leases:
        blocks.append(kit.context(say("You hold no tasks.")))
    return blocks + _more(kit, len(leases) - _LEASES, say("`/allocate mine` lists them."))


def _stuck(txn: Transaction, kit: Kit, seen: Survey, aside: list[Task]) -> Blocks:
    state, rows = txn.model[Allocator], []
    for task, alike in work.stuck(state, seen.tenant, aside, _STUCK_OF_EACH_SORT):
        others = f"(and {alike - 1:,} like it)" if alike > 1 else ""
        reasons = joined((reason.message for reason in explain(state, task)), " ")
        words = lines(joined([label(task), others], " "), reasons)
        rows.append(kit.section(words, _opener(task.key)))
    if totals := joined(f"{n:,} {code.replace('_', ' ')}" for code, n in seen.waiting.items()):
        rows.append(kit.context(say("Not runnable in all: {}.", totals)))
    return [header("Stuck"), *(rows or [kit.context(say("Nothing is stuck."))])]


def _ready(txn: Transaction, kit: Kit, seen: Survey) -> Blocks:
    tasks, served = work.up_next(txn.model[Allocator], seen, _READY)
    rows = [
        kit.section(joined(reading.standing(txn, task).cells(), " · "), _opener(task.key))
        for task in tasks
    ]
    stuck = f" ({seen.ready - served:,} stuck with no agent)" if served < seen.ready else ""
    total = say("{} ready{}; {} leased.", count(seen.ready, "task"), stuck, f"{seen.leased:,}")
    return [header("Ready"), *rows, kit.context(total)]


def _agents(txn: Transaction, kit: Kit, actor: Actor, fleet: roster.Agents) -> Blocks:
    if not fleet.total:
        return [header("Agents"), kit.context(fleet.describe())]
    rows = lines(*(_agent(txn, actor, agent) for agent in fleet.agents))
    more = _more(kit, fleet.total - _AGENTS, say("`/allocate agents` lists them."))
    return [header("Agents"), *kit.paragraphs(rows), *more]


def _agent(txn: Transaction, actor: Actor, agent: registration.Registered) -> Text:
    state = txn.model[Allocator]
    leases = state.held_by(state.pools[actor.tenant].fleet.named[agent.name])
    doing = (shortened(state.tasks[lease.task].title, 40) for lease in islice(leases, 1))
    name = say("{} {}", _LIGHTS.get(agent.status, ":warning:"), who(shortened(agent.name, 30)))
    return joined([name, f"{agent.load}/{agent.slots} {agent.status}", *doing], " · ")


def _opener(key: str) -> Button:
    return Button("Open", "allocate show", {"id": key}, reads=True)


def _more(kit: Kit, hidden: int, where: Text) -> Blocks:
    return [kit.context(say("And {} more. {}", f"{hidden:,}", where))] if hidden > 0 else []
