"""Telling people that their changes have landed: the first at once, and then ever more together."""

from operator import attrgetter
from typing import ClassVar

from msgspec import Struct

from onelane.bot.core.actors import Address
from onelane.bot.core.deadlines import Deadlines
from onelane.bot.core.model import Model
from onelane.bot.core.steps import Step
from onelane.bot.core.tables import Index, Row
from onelane.bot.core.text import Text, count, lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices

_MOST_NAMED = 15
_FIRST_PAUSE = 300.0
_LONGEST_PAUSE = 3_600.0


class Item(Struct, frozen=True):
    chain_id: str
    title: str
    commit: str | None

    def describe(self) -> Text:
        commit = f", as {self.commit[:12]}" if self.commit else ""
        return say("`{}` {}{}", self.chain_id, shortened(self.title, 80), commit)


class Digest(Row, frozen=True):
    """What one person has yet to be told. It lasts until a pause passes with nothing new."""

    table: ClassVar[str] = "digests"
    person: str
    due_at: float
    pause: float  # after the next message
    landed: int = 0
    items: tuple[Item, ...] = ()  # the first of them


class Digests:
    def __init__(self, model: Model) -> None:
        self.table = model.tables.add(Digest)
        self.of_person = Index(self.table, lambda digest: digest.person)
        self.deadlines = Deadlines(self.table, attrgetter("due_at"))


def add(txn: Transaction, person: str, item: Item) -> None:
    digest = txn.model[Digests].of_person.get(person)
    digest = digest or txn.insert(Digest(txn.next_id(Digest), person, txn.now, _FIRST_PAUSE))
    txn.update(digest, landed=digest.landed + 1, items=(*digest.items, item)[:_MOST_NAMED])


async def _send(txn: Transaction) -> None:
    digests = txn.model[Digests]
    for digest in digests.deadlines.passed(txn.due) if digests.table.rows else ():
        if not digest.landed:
            txn.delete(digest)
            continue
        notices.tell(txn, Address(user=digest.person[1:]), _words(digest))
        longer = min(2 * digest.pause, _LONGEST_PAUSE)
        txn.update(digest, due_at=txn.now + digest.pause, pause=longer, landed=0, items=())


STEP = Step("telling people what has landed", _send)


def _words(digest: Digest) -> Text:
    if digest.landed == 1:
        return say("Landed: {}.", digest.items[0].describe())
    rest = digest.landed - len(digest.items)
    return lines(
        say("{} of yours landed:", count(digest.landed, "change")),
        *(say("• {}", item.describe()) for item in digest.items),
        say("and {} more. See `/allocate list --stage integrate --state done`.", f"{rest:,}")
        if rest
        else "",
    )
