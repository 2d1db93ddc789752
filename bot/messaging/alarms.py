"""Conditions that need a person. Each is announced once when it starts and once when it ends."""

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.messaging.outbox import Alarm, Outbox
from onelane.bot.messaging.pacing import Rank


def sound(
    txn: Transaction,
    name: AlarmName,
    subject: object,
    text: Text,
    tenant: str | None = None,
    *,
    output: Text | None = None,
) -> None:
    """A program's `output` is kept from the channel and the webhook, whose readers are unknown."""
    if (name, str(subject)) not in txn.model[Outbox].alarm:
        whole = lines(text, output or "")
        txn.insert(
            Alarm(txn.next_id(Alarm), str(name), str(subject), whole, txn.now, tenant=tenant)
        )
        _announce(txn, say("Alarm `{}`: {}", name, text), output)


def clear(txn: Transaction, name: str, subject: object, text: Text) -> None:
    if alarm := txn.model[Outbox].alarm.get((name, str(subject))):
        txn.update(alarm, cleared_at=txn.now)
        _announce(txn, say("Recovered from `{}`: {}", name, text))


def _announce(txn: Transaction, text: Text, output: Text | None = None) -> None:
    notices.tell_admins(txn, lines(text, output or ""))
    if output:
        text = say("{} Home and `onelane alarms` have its output.", text)
    if txn.policy.alarm_channel:
        notices.tell(txn, Address(channel=txn.policy.alarm_channel), text, rank=Rank.ALARM)
    if txn.policy.has_alarm_webhook:
        notices.call_webhook(txn, text)
