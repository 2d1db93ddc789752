"""Listing, pausing, resuming and removing schedules."""

from heapq import nsmallest
from operator import attrgetter

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.text import Text, count, joined, lines, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.schedules import occurrences, registry, standing
from onelane.bot.schedules.rows import Schedule, Schedules
from onelane.bot.tasks.backlog import Backlog
from onelane.handlers.commands.base.paging import PAGE, cells, more, page_of
from onelane.handlers.commands.base.results import Listing, Result
from onelane.handlers.commands.base.zones import local_time


class ShownSchedule(Result, frozen=True):
    id: str
    title: str
    project: str
    is_project_registered: bool
    every: str
    zone: str
    owner: str
    next_at: float | None  # None while it is paused
    pause_reason: Text | None
    needs_approval: bool  # each of its tasks does
    last_task: str | None
    is_under_way: bool  # its last task is
    skipped: int  # times since that was added

    def describe(self) -> Text:
        return self.under(say("`{}` {}", self.id, self.title))

    def under(self, heading: Text) -> Text:
        facts = say("Every `{}`, in project {}, for {}.", self.every, self.project, who(self.owner))
        approval = say("Each of its tasks waits for a member to approve it.")
        register = say("Its project is not registered: `/allocate project add {}`.", self.project)
        return lines(
            *(heading, facts, self.outlook()),
            approval if self.needs_approval else "",
            "" if self.is_project_registered else register,
        )

    def outlook(self) -> Text:
        if self.next_at is None:
            return say("Paused. {}", self.pause_reason)
        when = local_time(self.next_at, self.zone)
        if not self.is_under_way:
            last = say("Its last task was `{}`.", self.last_task) if self.last_task else ""
            return joined((say("Next run: {}.", when), last), " ")
        skipped = f" It has been skipped {count(self.skipped, 'time')}." * bool(self.skipped)
        return say("Next run: {}, if `{}` has finished.{}", when, self.last_task, skipped)


class AddedSchedule(ShownSchedule, frozen=True):
    def describe(self) -> Text:
        return self.under(say("Added the schedule `{}` {}", self.id, self.title))


class RemovedSchedule(Result, frozen=True):
    id: str
    title: str
    unfinished: str | None  # its last task

    def describe(self) -> Text:
        left = self.unfinished and say(
            "Its last task goes on. `/allocate cancel {}` stops that.", self.unfinished
        )
        return lines(say("Removed the schedule `{}` {}", self.id, self.title), left or "")


class ScheduleList(Result, frozen=True):
    total: int
    schedules: list[ShownSchedule]
    cursor: int | None

    def describe(self) -> Text:
        if not self.total:
            return say("There are no schedules. `/allocate add TITLE --every 1d` makes one.")
        return lines(say("{}.", count(self.total, "schedule")), more(self.cursor))

    def listing(self) -> Listing:
        rows = [
            cells(
                say("`{}` {}", it.id, shortened(it.title, 80)),
                say("every `{}`", it.every),
                it.outlook(),
            )
            for it in self.schedules
        ]
        return Listing(("Schedule", "When", "Status"), rows)


async def listed(
    txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = 0
) -> ScheduleList:
    every = txn.model[Schedules].of_tenant[actor.tenant]
    later = nsmallest(limit + 1, (it for it in every if it.id > cursor), key=attrgetter("id"))
    page, onward = page_of(later, limit)
    return ScheduleList(total=len(every), schedules=[shown(txn, it) for it in page], cursor=onward)


async def show(txn: Transaction, actor: Actor, id: str) -> ShownSchedule:
    return shown(txn, registry.find(txn, actor.tenant, id))


async def pause(txn: Transaction, actor: Actor, id: str) -> ShownSchedule:
    schedule = _stoppable(txn, actor, id)
    if schedule.next_at is not None:
        schedule = registry.pause(txn, schedule, say("{} paused it.", who(actor.name)))
    return shown(txn, schedule)


async def resume(txn: Transaction, actor: Actor, id: str) -> ShownSchedule:
    return shown(txn, registry.resume(txn, registry.find(txn, actor.tenant, id), actor))


async def remove(txn: Transaction, actor: Actor, id: str) -> RemovedSchedule:
    was = shown(txn, schedule := _stoppable(txn, actor, id))
    txn.delete(schedule)
    unfinished = was.last_task if was.is_under_way else None
    return RemovedSchedule(id=was.id, title=was.title, unfinished=unfinished)


def named(txn: Transaction, actor: Actor, id: str) -> ShownSchedule | None:
    """For the verbs on tasks, to which people give whatever id `add` gave them."""
    schedule = txn.model[Schedules].named.get((actor.tenant, id))
    return shown(txn, schedule) if schedule else None


def shown(
    txn: Transaction, schedule: Schedule, kind: type[ShownSchedule] = ShownSchedule
) -> ShownSchedule:
    last, project = schedule.last, schedule.draft.terms.project
    return kind(
        id=schedule.key,
        title=schedule.draft.title,
        project=project,
        is_project_registered=bool(txn.model[Backlog].project(schedule.tenant, project)),
        every=schedule.recurrence.every,
        zone=schedule.recurrence.zone,
        owner=schedule.owner.name,
        next_at=schedule.next_at,
        pause_reason=Text(schedule.pause_reason) if schedule.pause_reason else None,
        needs_approval=standing.needs_approval(txn, schedule),
        last_task=last.task_id if last else None,
        is_under_way=last is not None and occurrences.is_under_way(txn, last),
        skipped=schedule.skipped,
    )


def _stoppable(txn: Transaction, actor: Actor, id: str) -> Schedule:
    schedule = registry.find(txn, actor.tenant, id)
    if actor.role < Role.MEMBER and actor.account != schedule.owner.account:
        raise Forbidden("Only {}, who added it, or a member may stop it.", who(schedule.owner.name))
    return schedule
