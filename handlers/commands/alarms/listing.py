"""The alarms that are open now."""

from msgspec import Struct

from onelane.bot.core.actors import DEFAULT_TENANT, Actor, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.text import Text, count, lines, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.outbox import Outbox
from onelane.handlers.commands.base.paging import PAGE, more, page_of
from onelane.handlers.commands.base.results import Listing, Result

_ANOTHER_TENANTS = say("It is about another tenant. An admin can read it.")


class OpenAlarm(Struct, frozen=True):
    name: str
    text: Text
    raised_at: float


class OpenAlarms(Result, frozen=True, kw_only=True):
    alarms: list[OpenAlarm]
    total: int
    cursor: int | None

    def describe(self) -> Text:
        if not self.total:
            return say("No alarm is open.")
        return lines(say("{} open.", count(self.total, "alarm")), more(self.cursor))

    def listing(self) -> Listing:
        rows = [(say("`{}`", it.name), moment(it.raised_at), it.text) for it in self.alarms]
        return Listing(("Alarm", "Since", "What to do"), rows)


async def open_alarms(
    txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = 0
) -> OpenAlarms:
    if actor.tenant != DEFAULT_TENANT:
        raise Forbidden("Alarms cover every tenant. Use a token made without --tenant.")
    is_admin = actor.role is Role.ADMIN
    counts_all = is_admin or not actor.account.startswith("@")  # as a monitor must
    alarms = txn.model[Outbox].alarms_for(None if counts_all else actor.tenant)
    page, onward = page_of([alarm for alarm in alarms if alarm.id > cursor], limit)
    shown = [
        OpenAlarm(it.name, it.text if is_theirs else _ANOTHER_TENANTS, it.raised_at)
        for it in page
        for is_theirs in [is_admin or it.tenant in (None, actor.tenant)]
    ]
    return OpenAlarms(alarms=shown, total=len(alarms), cursor=onward)
