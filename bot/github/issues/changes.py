"""Finding out which issues to read, at little cost.

The list of recently changed issues is free while nothing changes. A sweep of every labelled issue
finds what that list cannot show: deletions, a blocker elsewhere, and whatever came while the hub
was down. Neither is believed. They only say what to read, so absence from them means nothing.
"""

from collections.abc import Collection

from onelane.bot.core.transaction import Transaction
from onelane.bot.github.issues import readings
from onelane.bot.github.issues.api import IssuesApi
from onelane.bot.github.issues.payloads import RecentIssue
from onelane.bot.github.issues.rows import FollowedIssues, IssueWatch, issue_name
from onelane.common.github.client import PAGE

_MOST_PAGES = 5


class RecentChanges:
    def __init__(self, api: IssuesApi) -> None:
        self._api = api
        self._known: dict[int, RecentIssue] = {}

    async def take(self) -> tuple[list[RecentIssue], bool]:
        """What has changed since the last call, and whether that is surely all.

        An issue that changes during paging moves to the front, where the next call finds it.
        """
        since = max((it.updated_at for it in self._known.values()), default=None)
        listed, is_all = dict[int, RecentIssue](), False
        for number in range(1, _MOST_PAGES + 1):
            page = await self._api.recent(number)
            is_unchanged = number == 1 and all(self._known.get(it.number) == it for it in page)
            listed = {it.number: it for it in page} | listed
            is_all = len(page) < PAGE or is_unchanged or page[-1].updated_at < (since or "")
            if is_all or since is None:
                break
        changed = [it for it in listed.values() if self._known.get(it.number) != it]
        self._known = listed
        return [it for it in changed if it.pull_request is None], is_all


def affected_by(
    txn: Transaction, watch: IssueWatch, changed: Collection[RecentIssue]
) -> dict[int, str]:
    """The issues to read, each with a time that the read must have caught up with."""
    state = txn.model[FollowedIssues]
    closed = {issue_name(watch.repository, it.number) for it in changed if it.state != "open"}
    waiting = (it for it in state.wanted[watch.id] if not closed.isdisjoint(it.seen.blockers))
    return {it.number: "" for it in waiting} | {
        it.number: it.updated_at
        for it in changed
        if (watch.id, it.number) in state.numbered
        or (it.state == "open" and readings.has_label(it.labels, watch.label or ""))
    }


def differing(
    txn: Transaction, watch: IssueWatch, outlines: dict[int, str]
) -> tuple[list[int], list[int]]:
    """After a sweep: the known issues that have changed or were missing, and the new ones."""
    txn.update(watch, swept_at=txn.now)
    state = txn.model[FollowedIssues]
    known = {it.number: it.seen.outline for it in state.wanted[watch.id]}
    changed = [number for number, outline in known.items() if outlines.get(number) != outline]
    return changed, [number for number in outlines if number not in known]
