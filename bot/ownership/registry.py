"""Which branches this seat serves, and which of them have boards."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from onelane.bot.core.actors import DEFAULT_TENANT, Actor
from onelane.bot.core.errors import Invalid, NotFound
from onelane.bot.core.text import Text, joined, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import episodes
from onelane.bot.ownership.blockers.rows import Blockers, Branch, Branches, TenureEnding
from onelane.bot.ownership.claims.rows import Board, Bridge
from onelane.bot.ownership.election import attachment


class BoardSpec(Struct, frozen=True):
    channel: str
    workspace_url: str


class BranchSpec(Struct, frozen=True):
    repository: str | None = None
    name: str | None = None
    board: BoardSpec | None = None
    tenant: str = DEFAULT_TENANT


def register(txn: Transaction, specs: Sequence[BranchSpec]) -> list[Branch]:
    """Make the branches match the settings, at start-up. Each board must then be read afresh."""
    if not all(spec.board for spec in specs):
        attachment.require_no_board(txn)
    known = _recognise(txn, specs)
    for branch in txn.model[Branches]:
        if branch not in known.values():
            _retire(txn, branch)
    return [_serve(txn, spec, known.get(spec)) for spec in specs]


def choose(txn: Transaction, actor: Actor, repository: str | None = None) -> Branch:
    """The branch that a command names, or in whose channel it was typed, or else the only one."""
    ours = found = [it for it in txn.model[Branches] if it.tenant == actor.tenant]
    if repository is not None:
        found = [it for it in found if (it.repository or repository).lower() == repository]
    if not found:
        raise NotFound("This hub does not watch that repository. It watches: {}.", _names(ours))
    if len(found) == 1:
        return found[0]
    here = txn.model[Bridge].board_in.get((actor.address and actor.address.channel) or "")
    for branch in found:
        if here is not None and here.id == branch.id:
            return branch
    raise Invalid("Say which repository with --repo: {}.", _names(ours))


def choose_board(txn: Transaction, actor: Actor, repository: str | None = None) -> Board:
    if board := txn.model[Bridge].boards.rows.get(choose(txn, actor, repository).id):
        return board
    raise NotFound("This hub has no Slack, so there are no claims. `/redmain` shows the owner.")


def _names(branches: list[Branch]) -> Text:
    return joined(branch.repository or "no repository" for branch in branches) or say("none")


def _recognise(txn: Transaction, specs: Sequence[BranchSpec]) -> dict[BranchSpec, Branch]:
    """The stored branch that each spec stands for, so that an open red outlasts new settings."""
    channels = {board.id: board.channel for board in txn.model[Bridge].boards}
    tests: list[Callable[[BranchSpec, Branch], bool]] = [
        lambda spec, old: spec.board is not None and spec.board.channel == channels.get(old.id),
        lambda spec, old: spec.repository == old.repository,
        lambda spec, old: None in (spec.repository, old.repository),  # GitHub came, or went
    ]
    known: dict[BranchSpec, Branch] = {}
    for is_same in tests:
        for spec in specs:
            for old in txn.model[Branches]:
                if spec not in known and old not in known.values() and is_same(spec, old):
                    known[spec] = old
    return known


def _serve(txn: Transaction, spec: BranchSpec, branch: Branch | None) -> Branch:
    if branch is None:
        branch = txn.insert(Branch(txn.next_id(Branch), spec.tenant, spec.repository, spec.name))
    if spec.board is not None:
        attachment.attach(txn, branch, spec.board.channel, spec.board.workspace_url)
    return txn.ensure(branch, tenant=spec.tenant, repository=spec.repository, name=spec.name)


def _retire(txn: Transaction, branch: Branch) -> None:
    if board := txn.model[Bridge].boards.rows.get(branch.id):
        attachment.remove(txn, board)
    if episode := txn.model[Blockers].episode_on.get(branch.id):
        episodes.close(
            txn, episode, TenureEnding.DISMISSED, say("its repository is no longer watched")
        )
    txn.update(branch, active=False)
