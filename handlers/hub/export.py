"""Red main as a folder of JSON files, for tools that read those. The hub never reads them back.

# The files in `ONELANE_EXPORT_DIR`

- `status.json`, rewritten at least once a beat: `red`, `sha`, `incident`, `ownedBy`, `ownedSince`,
  `verdict`, `updatedAt`. Treat a null `red` or an old `updatedAt` as "hold".
- `incident.json`, while main is red: `id`, `sha`, `openedAt`.
- `claim.json`, while the red has an owner: `incident`, `ownedBy`, `ownedSince`, `seat`, `human`,
  `until`. It also has `fence`, `heartbeatAt`, `pr` and `paused` for this seat, or `url` for
  another.
- `history/claimed-TIME-FENCE.json`, for each owner on this seat: `incident`, `ownedBy`,
  `ownedSince`, `seat`, `human`, `fence`. `released-TIME-FENCE.json` adds `releasedAt`, `outcome`
  and `pr`.

Times are ISO 8601 in UTC. Each file is replaced in one step, and `status.json` last. With several
repositories, each has the subfolder `OWNER/NAME`. Stop any other writer first.
"""

import asyncio
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from onelane.bot.core.operations import overtaking
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.core.writer import Writer
from onelane.bot.github.state.rows import WatchedBranch
from onelane.bot.ownership.blockers import standing
from onelane.bot.ownership.blockers.rows import Branches, Episode, Tenure
from onelane.bot.ownership.blockers.standing import Standing, Verdict
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.rows import Board, Bridge, Sighting
from onelane.common import atomic
from onelane.handlers.hub.context import Hub
from onelane.handlers.settings.startup import CannotStart

Document = dict[str, Any]

_HISTORY_PAGE = 500


class _Snapshot(NamedTuple):
    status: Document
    incident: Document | None
    claim: Document | None
    history: dict[str, Document]  # by file name
    ended_to: int  # the last tenure whose history is complete


async def start(hub: Hub) -> None:
    if (root := hub.settings.onelane_export_dir) is None:
        return
    for branch in hub.branches:
        folder = root.expanduser()
        if len(hub.branches) > 1 and branch.repository:
            folder /= branch.repository
        export = _Export(hub.writer, branch.id, folder)
        try:
            with overtaking():
                await export.refresh()
        except OSError as error:
            raise CannotStart(
                f"ONELANE_EXPORT_DIR cannot be written ({error}). Name a folder that can."
            ) from error
        with overtaking():
            hub.keep_running("export", export.step)


class _Export:
    def __init__(self, writer: Writer, branch_id: int, folder: Path) -> None:
        self._writer = writer
        self._branch_id = branch_id
        self._folder = folder
        self._ended_to = 0
        self._changed = writer.signal(Board, Sighting, Episode, Tenure, WatchedBranch)

    async def step(self) -> None:
        self._changed.clear()
        if await self.refresh():
            await rest(self._changed, self._writer.policy.timing.beat)

    async def refresh(self) -> bool:
        """Return whether the history has caught up."""
        snapshot = await self._writer.run(self._look)
        await asyncio.to_thread(_write, self._folder, snapshot)
        previous, self._ended_to = self._ended_to, snapshot.ended_to
        return previous == self._ended_to

    async def _look(self, txn: Transaction) -> _Snapshot:
        page = (self._branch_id, self._ended_to, _HISTORY_PAGE)
        tenures = await txn.store.select(Tenure, "won_tenures_after", *page)
        board = txn.model[Bridge].boards.rows.get(self._branch_id)
        found = standing.on_branch(txn, txn.model[Branches][self._branch_id], None)
        incident, claim = _incident(found), _claim(txn, board, found)
        ended_to = max((it.id for it in tenures if it.ended_at), default=self._ended_to)
        status = _status(txn, found, incident, claim)
        return _Snapshot(status, incident, claim, await _history(txn, tenures), ended_to)


def _write(folder: Path, snapshot: _Snapshot) -> None:
    (folder / "history").mkdir(parents=True, exist_ok=True)
    # An incident with no claim reads as a red that nobody owns, so the claim comes first and
    # goes last.
    current = {"claim.json": snapshot.claim, "incident.json": snapshot.incident}
    for name, document in current.items():
        if document is not None:
            atomic.write_json(folder / name, document)
    for name, document in reversed(current.items()):
        if document is None:
            (folder / name).unlink(missing_ok=True)
    for name, document in snapshot.history.items():
        if not (path := folder / "history" / name).exists():
            atomic.write_json(path, document)
    atomic.write_json(folder / "status.json", snapshot.status)


def _status(
    txn: Transaction, found: Standing, incident: Document | None, claim: Document | None
) -> Document:
    is_in_doubt = incident is None and found.verdict is Verdict.UNKNOWN
    return {
        "red": None if is_in_doubt else incident is not None,
        "sha": incident and incident["sha"],
        "incident": incident and incident["id"],
        "ownedBy": claim and claim["ownedBy"],
        "ownedSince": claim and claim["ownedSince"],
        "verdict": found.verdict,
        "updatedAt": _iso(txn.now),
    }


def _incident(found: Standing) -> Document | None:
    if episode := found.episode:
        name, sha, opened_at = episode.title, episode.sha, episode.opened_at
    elif rival := found.rival:
        name, sha, opened_at = rival.claim.item, wire.sha_of(rival.claim.item), float(rival.ts)
    else:
        return None
    return {"id": name, "sha": sha and sha[: wire.CANONICAL_DIGITS], "openedAt": _iso(opened_at)}


def _claim(txn: Transaction, board: Board | None, found: Standing) -> Document | None:
    if (tenure := found.tenure) and found.episode and tenure.is_won:
        return _of_tenure(txn, found.episode, tenure) | {
            "heartbeatAt": _iso(tenure.alive_at),
            "until": _iso(tenure.deadline),
            "pr": tenure.pr,
            "paused": found.rival is not None,
        }
    if board is None or (rival := found.rival) is None:
        return None
    return {
        "incident": rival.claim.item,
        **({"lane": found.annex.lane, "pr": found.annex.pr} if found.annex else {}),
        "ownedBy": rival.claim.seat,
        "ownedSince": _iso(float(rival.ts)),
        "seat": rival.claim.seat,
        "human": rival.claim.human,
        "until": _iso(rival.claim.until),
        "url": board.permalink(rival.ts),
    }


async def _history(txn: Transaction, tenures: list[Tenure]) -> dict[str, Document]:
    ids = list({tenure.episode_id for tenure in tenures})
    rows = await txn.store.rows(Episode, ids) if ids else ()
    episodes = {row.id: row for row in rows}
    files = {}
    for tenure in tenures:
        name = f"{datetime.fromtimestamp(tenure.started_at, UTC):%Y%m%dT%H%M%SZ}-{tenure.id}.json"
        files[f"claimed-{name}"] = claim = _of_tenure(txn, episodes[tenure.episode_id], tenure)
        if tenure.ended_at is not None:
            end = {"releasedAt": _iso(tenure.ended_at), "outcome": tenure.ending, "pr": tenure.pr}
            files[f"released-{name}"] = claim | end
    return files


def _of_tenure(txn: Transaction, episode: Episode, tenure: Tenure) -> Document:
    return {
        "incident": episode.title,
        "ownedBy": tenure.lane,
        "ownedSince": _iso(tenure.started_at),
        "seat": txn.policy.seat,
        "human": txn.policy.human,
        "fence": tenure.id,
    }


def _iso(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(int(at), UTC).isoformat()
