"""The loop that reads one repository's issues, and writes to them."""

import asyncio
import math
from collections.abc import Collection, Iterable
from functools import partial
from itertools import islice

import structlog

from onelane.bot.core.errors import Unavailable
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.writer import Writer
from onelane.bot.github.issues import changes, intake, readings, writes
from onelane.bot.github.issues.api import IssuesApi
from onelane.bot.github.issues.payloads import WholeIssue
from onelane.bot.github.issues.readings import IssueReading
from onelane.bot.github.issues.rows import FollowedIssues, IssueWatch
from onelane.bot.github.issues.writes import Errand, IssueWrite
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.common.github.client import WRITES_AN_HOUR, GitHub, GitHubFailed

log = structlog.get_logger()

QUOTA_LEFT_ALONE = 1 / 3  # for the watch on main
WRITE_PAUSES = 3  # of the gate's. Together they then keep to GitHub's 80 writes a minute
SWEEP_SECONDS = 600.0

_BATCH = 25
_BATCHES_A_TURN = 10
_WRITES_A_TURN = 10
_OWN_WRITES_AN_HOUR = 250
_WRITES_LEFT_TO_THE_GATE = 50
_ACCESS_SECONDS = 60.0
_PEOPLE_AN_HOUR = 1_000  # whose access is looked up for a backlog. News does not wait for this
_OUTAGE_SECONDS = 300.0
_REFUSALS = (403, 404, 410, 422)


class IssueWatcher:
    """`api` has a connection of its own, so that the `gate`'s never queues behind it."""

    def __init__(
        self,
        writer: Writer,
        api: IssuesApi,
        gate: GitHub,
        watch: IssueWatch,
        seconds: float,
        secrets: Collection[str] = (),
    ) -> None:
        self._writer = writer
        self._api = api
        self._gate = gate
        self._watch = watch
        self._label = watch.label or ""
        self._seconds = seconds
        self._secrets = secrets
        self._clock = api.github.clock
        self._recent = changes.RecentChanges(api)
        self._news: dict[int, str] = {}  # each with the `updated_at` that a read must reach
        self._backlog: dict[int, None] = {}
        self._access: dict[str, tuple[bool, float]] = {}
        self._has_unlinked = False
        self._swept_at = -math.inf
        self._failing_since: float | None = None

    async def step(self) -> None:
        is_busy = await self.poll()
        settle = self._writer.policy.timing.settle
        await asyncio.sleep(min(self._seconds, settle) if is_busy else self._seconds)

    async def step_once_there_is_a_pipeline(self) -> None:
        if await self._writer.decide(intake.has_pipeline, self._watch):
            await self.step()
        else:
            await asyncio.sleep(min(self._seconds, 1))

    async def poll(self) -> bool:
        """One turn. True means that more is waiting."""
        try:
            await self._look_for_changes()
            self._want(await self._writer.decide(writes.to_read_again, self._watch))
            await self._catch_up()
            has_written = await self._write()
            unconfirmed = await self._writer.decide(writes.to_read_again, self._watch)
        except GitHubFailed as failure:
            log.warning("issues_failed", repository=self._api.name, why=str(failure))
            self._failing_since = self._failing_since or self._clock()
            if failure.needs_a_person or self._clock() >= self._failing_since + _OUTAGE_SECONDS:
                await self._writer.decide(_sound_alarm, self._watch, failure)
            return False
        except Unavailable as refusal:
            log.info("issues_put_off", repository=self._api.name, why=str(refusal))
            return False
        self._failing_since = None
        await self._writer.decide(_clear_alarm, self._watch)
        return bool(has_written or unconfirmed or (self._backlog and self._may_look_people_up()))

    def _want(self, numbers: Iterable[int]) -> None:
        self._news = dict.fromkeys(numbers, "") | self._news

    async def _look_for_changes(self) -> None:
        changed, is_all = await self._recent.take()
        if not is_all:
            self._swept_at = -math.inf
        if changed:
            self._news |= await self._writer.decide(changes.affected_by, self._watch, changed)
        if self._clock() >= self._swept_at + SWEEP_SECONDS:
            outlines = {
                it.number: readings.outline_of(it)
                async for page in self._api.labelled(self._label)
                for it in page
            }
            known, new = await self._writer.decide(changes.differing, self._watch, outlines)
            self._want(known)
            self._backlog, self._swept_at = dict.fromkeys(new), self._clock()

    async def _catch_up(self) -> None:
        news = list(islice(self._news, _BATCH * _BATCHES_A_TURN))
        for start in range(0, len(news), _BATCH):
            await self._read(news[start : start + _BATCH])
        for _ in range(_BATCHES_A_TURN):
            if self._backlog and self._may_look_people_up():
                await self._read(list(islice(self._backlog, _BATCH)))
        if self._has_unlinked and not self._backlog:
            blocked = await self._writer.decide(_blocked, self._watch)
            for start in range(0, len(blocked), _BATCH):
                some = blocked[start : start + _BATCH]
                await self._writer.run(partial(intake.link, watch=self._watch, numbers=some))
            self._has_unlinked = False

    async def _read(self, numbers: list[int]) -> None:
        began, heard = await self._writer.decide(_before_reading, self._watch, numbers)
        issues = await self._api.whole(numbers)
        found: dict[int, IssueReading | None] = dict.fromkeys(issues)
        for issue in filter(None, issues.values()):
            writers = await self._writers(issue, heard.get(issue.number))
            found[issue.number] = readings.read(issue, self._label, writers)
        record = partial(intake.record, watch=self._watch, began=began, found=found)
        self._has_unlinked |= await self._writer.run(record)
        for number, it in issues.items():
            self._backlog.pop(number, None)
            if (promised := self._news.pop(number, "")) and it and it.updated_at < promised:
                self._news[number] = promised

    async def _writers(self, issue: WholeIssue, comments_after: int | None) -> set[str]:
        people = readings.people_in(issue, comments_after)
        for login in people:
            if self._clock() >= self._access.get(login, (False, -math.inf))[1] + _ACCESS_SECONDS:
                self._access[login] = await self._api.can_write(login), self._clock()
        return {login for login in people if self._access[login][0]}

    def _may_look_people_up(self) -> bool:
        hour_ago = self._clock() - 3600
        self._access = {login: it for login, it in self._access.items() if it[1] > hour_ago}
        return len(self._access) < _PEOPLE_AN_HOUR

    async def _write(self) -> bool:
        planned = await self._plan()
        # An issue is read just before it is commented on, in case another seat has come first.
        if fresh := [it.number for it in planned if it.errand.is_new_comment]:
            await self._read(fresh)
            planned = await self._plan()
        written = list[int]()
        for write in planned:
            if self._can_afford(write) and (
                write.number in fresh or not write.errand.is_new_comment
            ):
                await self._api.github.await_write_turn()
                await self._writer.decide(writes.begin, self._watch, write.number)
                written.append(write.number)
                refusal = await self._send(write)
                await self._writer.run(
                    partial(writes.end, watch=self._watch, number=write.number, refusal=refusal)
                )
        if written:
            await self._read(sorted(set(written)))
        return bool(written)

    async def _plan(self) -> list[IssueWrite]:
        plan = partial(writes.plan, watch=self._watch, secrets=self._secrets)
        return [*filter(self._can_afford, await self._writer.run(plan))][:_WRITES_A_TURN]

    def _can_afford(self, write: IssueWrite) -> bool:
        own = WRITES_AN_HOUR - self._api.github.writes_to_spare
        shared = self._gate.writes_to_spare - _WRITES_LEFT_TO_THE_GATE
        spare = min(_OWN_WRITES_AN_HOUR, shared) - own
        return spare > write.errand.writes_left_alone

    async def _send(self, write: IssueWrite) -> str | None:
        """Return why GitHub refused it. One locked issue must not keep the others waiting."""
        try:
            if write.errand.is_new_comment:
                await self._api.comment(write.number, write.body)
            elif write.errand is Errand.CLOSE:
                await self._api.close(write.number)
            elif write.errand is Errand.REOPEN:
                await self._api.reopen(write.number)
            elif write.errand is Errand.RETRACT:
                await self._api.delete_comment(write.comment)
            else:
                await self._api.edit_comment(write.comment, write.body)
        except GitHubFailed as failure:
            if failure.status not in _REFUSALS:
                raise
            is_deleted = write.comment and failure.status == 404  # the next read will show that
            return None if is_deleted else str(failure)
        return None


def _before_reading(
    txn: Transaction, watch: IssueWatch, numbers: list[int]
) -> tuple[float, dict[int, int]]:
    """The time; and for each issue of ours, the last comment heard."""
    issues = (txn.model[FollowedIssues].numbered.get((watch.id, it)) for it in numbers)
    return txn.now, {it.number: it.last_comment for it in issues if it and it.claim}


def _blocked(txn: Transaction, watch: IssueWatch) -> list[int]:
    return [it.number for it in txn.model[FollowedIssues].wanted[watch.id] if it.seen.blockers]


def _sound_alarm(txn: Transaction, watch: IssueWatch, failure: GitHubFailed) -> None:
    text = say(
        "GitHub is failing for the issues of {}: {}. Their tasks stay as they last were.",
        *(watch.repository, str(failure)),
    )
    alarms.sound(txn, AlarmName.ISSUES_FAILING, watch.repository, text, watch.tenant)


def _clear_alarm(txn: Transaction, watch: IssueWatch) -> None:
    alarms.clear(
        txn, AlarmName.ISSUES_FAILING, watch.repository, say("its issues are followed again.")
    )
