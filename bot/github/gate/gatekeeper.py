"""The loop that writes to one repository: statuses, and re-runs."""

import asyncio
from urllib.parse import parse_qsl, urlencode

import structlog

from onelane.bot.core.waiting import rest
from onelane.bot.core.writer import Writer
from onelane.bot.github import health
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.gate import status_writes, statuses
from onelane.bot.github.gate.status_writes import StatusWrite
from onelane.bot.github.state.rows import Head, Rerun, Stance, Status, WatchedBranch
from onelane.bot.ownership.blockers.rows import Episode, Tenure
from onelane.bot.ownership.claims.rows import Board, Sighting
from onelane.common.github.client import GitHubFailed

log = structlog.get_logger()


class Gatekeeper:
    def __init__(
        self, writer: Writer, repository: Repository, branch_id: int, poll_seconds: float
    ) -> None:
        self._writer = writer
        self._repository = repository
        self._branch_id = branch_id
        self._poll_seconds = poll_seconds
        self._changed = writer.signal(WatchedBranch, Head, Rerun, Episode, Tenure, Board, Sighting)

    async def step(self) -> None:
        self._changed.clear()
        try:
            if await self.work():
                return
        except GitHubFailed:
            await asyncio.sleep(self._poll_seconds)
            return
        await rest(self._changed, min(self._poll_seconds, status_writes.AUDIT_SECONDS_WHEN_HELD))

    async def work(self) -> bool:
        """Do the most urgent thing, if there is one. A failure is recorded, and then raised."""
        spare = self._repository.github.writes_to_spare
        write = await self._writer.decide(
            status_writes.most_urgent, self._branch_id, spare, self._poll_seconds
        )
        try:
            if isinstance(write, Rerun):
                await self._rerun(write)
            elif write is not None:
                await self._reconcile(write)
        except GitHubFailed as failure:
            log.warning("gate_failed", repository=self._repository.name, error=str(failure))
            await self._writer.decide(health.write_failed, self._branch_id, failure)
            raise
        return write is not None

    async def _reconcile(self, write: StatusWrite) -> None:
        now, head, status = write.situation, write.head, write.status
        shown = await self._shown(write)
        if shown and shown != head.shown and shown.seat and shown.seat != now.seat:
            await self._writer.decide(health.note_another_hub, write.branch, shown.seat)
        if not statuses.should_write(now, head, status, shown):
            await self._writer.decide(status_writes.settle, write, shown, wrote=False)
        elif shown != head.shown and statuses.is_contradicted(now, status, shown):
            await self._writer.decide(status_writes.doubt, write, shown)
        else:
            await self._write(write, shown)

    async def _shown(self, write: StatusWrite) -> Status | None:
        if found := await self._repository.status(write.head.sha, write.branch.rules.context):
            return Status(found.state, found.description or "", *_signature(found.target_url))
        return None

    async def _write(self, write: StatusWrite, shown: Status | None) -> None:
        await self._repository.github.await_write_turn()
        if not await self._writer.decide(status_writes.begin_write, write):
            return
        status, url = write.status, _signed_url(write.link, write.status)
        try:
            await self._repository.set_status(
                write.head.sha, write.branch.rules.context, status.state, status.description, url
            )
        except GitHubFailed as failure:
            if failure.status != 422:
                raise
            await self._writer.decide(status_writes.give_up, write, shown, failure)
        else:
            await self._writer.decide(status_writes.settle, write, status, wrote=True)

    async def _rerun(self, rerun: Rerun) -> None:
        await self._repository.github.await_write_turn()
        refusal = None
        try:
            # Another seat may have asked already, or this hub may have, just before it was killed.
            run = await self._repository.run(rerun.run) if rerun.is_automatic else None
            if not rerun.is_automatic or (run and run.run_attempt == 1):
                await self._repository.rerun(rerun.run)
        except GitHubFailed as failure:
            refusal = failure
        await self._writer.decide(status_writes.finish_rerun, rerun, refusal)


def _signed_url(link: str, status: Status) -> str:
    signature = urlencode({"onelane": status.stance, "seat": status.seat})
    return f"{link}#{signature}"


def _signature(url: str | None) -> tuple[Stance | None, str | None]:
    fields = dict(parse_qsl((url or "").partition("#")[2]))
    stance, seat = fields.get("onelane", ""), fields.get("seat")
    return (Stance(stance), seat) if seat and stance in list(Stance) else (None, None)
