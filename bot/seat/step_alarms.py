"""Telling the admins that a step has been set aside, and that it works again."""

from collections.abc import Sequence

from onelane.bot.core.steps import Step
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.messaging.outbox import Outbox


def watching(steps: Sequence[Step]) -> Step:
    async def report(txn: Transaction) -> None:
        for name in sorted(txn.new_faults):
            text = say(
                "The hub has stopped {}, because of a defect in Onelane ({}; the hub's log has "
                "the details). Whatever depends on that holds, and other work goes on. The hub "
                "keeps trying, and will say when it works again.",
                *(name, txn.faults[name]),
            )
            alarms.sound(txn, AlarmName.STEP_FAILED, name, text)
        if sounding := txn.model[Outbox].alarms_named[AlarmName.STEP_FAILED]:
            aside = {step.name for step in steps if step.is_aside(txn)}
            for alarm in [it for it in sounding if it.subject not in aside]:
                alarms.clear(
                    txn,
                    AlarmName.STEP_FAILED,
                    alarm.subject,
                    say("the hub is {} again.", alarm.subject),
                )

    return Step("reporting its own faults", report, while_barred=report)
