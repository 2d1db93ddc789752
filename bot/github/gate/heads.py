"""Which commits need the gate's status: open pull requests' heads, and merge-queue heads."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from onelane.bot.core.transaction import Transaction
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.state.rows import GitHubState, Head, HeadPlace, Pull, WatchedBranch

_QUEUE_REF = re.compile(r"pr-(\d+)-([0-9a-f]{7,64})")


class ListedHead(NamedTuple):
    place: HeadPlace
    pulls: tuple[Pull, ...]


async def read(
    repository: Repository, branch: str, known: Collection[Head]
) -> dict[str, ListedHead]:
    pulls = {pull.number: pull for pull in await repository.open_pulls(branch)}
    # A list can lag, and pages shift while they are read, so each departure is checked.
    before = {pull.number for head in known if head.place is HeadPlace.OPEN for pull in head.pulls}
    for number in sorted(before - pulls.keys()):
        if (pull := await repository.pull(number)) and pull.state == "open":
            pulls[number] = pull
    listed = {pull.head.sha: ListedHead(HeadPlace.RETARGETED, ()) for pull in pulls.values()}
    for _, pull in sorted(pulls.items()):
        if pull.base.ref == branch:
            sharing = (*listed[pull.head.sha].pulls, pull.as_pull())
            listed[pull.head.sha] = ListedHead(HeadPlace.OPEN, sharing)
    return listed | await _queued(repository, branch)


def record(txn: Transaction, branch: WatchedBranch, listed: Mapping[str, ListedHead]) -> None:
    known = {head.sha: head for head in txn.model[GitHubState].heads_on[branch.branch_id]}
    for sha, head in known.items():
        # A retargeted head stays until its status has been cleared.
        if sha not in listed and head.place is not HeadPlace.RETARGETED:
            txn.delete(head)
    for sha, (place, pulls) in listed.items():
        if sha in known:
            txn.ensure(known[sha], place=place, pulls=pulls)
        else:
            txn.insert(Head(txn.next_id(Head), branch.branch_id, sha, place, pulls))


async def _queued(repository: Repository, branch: str) -> dict[str, ListedHead]:
    """A group's branch is named for its last pull request, and the commit that it is built on."""
    refs = await repository.queue_refs(branch)
    tip = await repository.head(branch) if refs else ""
    listed = {}
    for ref in refs:
        name = ref.ref.removeprefix(f"refs/heads/gh-readonly-queue/{branch}/")
        if "/" in name:
            continue  # the queue of another branch, whose name begins with this one's
        match = _QUEUE_REF.fullmatch(name)
        place = HeadPlace.QUEUED if match and tip.startswith(match[2]) else HeadPlace.QUEUED_BEHIND
        listed[ref.object.sha] = ListedHead(place, (Pull(int(match[1])),) if match else ())
    return listed
