"""Conditions that need a person. Each is announced once when it starts and once when it ends."""

from bot import notices
from bot.actors import Address
from bot.outbox import Alarm
from bot.text import Text, say
from bot.transaction import Transaction


def sound(txn: Transaction, name: str, subject: object, text: Text) -> None:
    if (name, str(subject)) not in txn.model.outbox.alarm:
        txn.insert(Alarm(txn.next_id(Alarm), name, str(subject), text, txn.now))
        _announce(txn, say("Alarm `{}`: {}", name, text))


def clear(txn: Transaction, name: str, subject: object, text: Text) -> None:
    if alarm := txn.model.outbox.alarm.get((name, str(subject))):
        txn.update(alarm, cleared_at=txn.now)
        _announce(txn, say("Recovered from `{}`: {}", name, text))


def _announce(txn: Transaction, text: Text) -> None:
    notices.tell_admins(txn, text)
    if txn.policy.alarm_channel:
        notices.tell(txn, Address(channel=txn.policy.alarm_channel), text)
    if txn.policy.has_alarm_webhook:
        notices.call_webhook(txn, text)
