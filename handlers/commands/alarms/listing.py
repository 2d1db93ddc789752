"""The alarms that are open now."""

from msgspec import Struct

from onelane.bot.core.actors import DEFAULT_TENANT, Actor, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.text import Text, count, lines, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.outbox import Outbox
from onelane.handlers.commands.base.paging import PAGE, more, page_of
from onelane.handlers.commands.base.results import Listing, Result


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
    sees_all = actor.role is Role.ADMIN or not actor.account.startswith("@")  # as a monitor must
    alarms = txn.model[Outbox].alarms_for(None if sees_all else actor.tenant)
    page, onward = page_of([alarm for alarm in alarms if alarm.id > cursor], limit)
    shown = [OpenAlarm(alarm.name, alarm.text, alarm.raised_at) for alarm in page]
    return OpenAlarms(alarms=shown, total=len(alarms), cursor=onward)
