"""Connections that Slack counts beyond this seat's hubs. Each takes a share of its commands."""

from typing import NamedTuple

from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName


class Surplus(NamedTuple):
    stale: int = 0  # this hub's own, whose closing never reached Slack
    unexplained: int = 0
    hellos: int = 0  # in a row that have shown a surplus

    @property
    def is_confirmed(self) -> bool:
        """One hello is not enough, as a link that has just closed may still be counted."""
        return self.hellos > 1

    def recounted(self, extra: int, after_a_drop: bool) -> "Surplus":
        if extra <= 0:
            return Surplus()
        stale = min(self.stale + after_a_drop, max(extra - self.unexplained, 0))
        return Surplus(stale, extra - stale, self.hellos + 1)

    def update_alarms(self, txn: Transaction) -> None:
        if not self.stale:
            alarms.clear(
                txn, AlarmName.CONNECTION_STALE, "", say("Slack has dropped the old connection.")
            )
        elif self.is_confirmed:
            text = say(
                "Slack still counts a connection that this hub lost when its network dropped, so "
                "some commands and clicks may time out. Try those again. This clears by itself "
                "once Slack drops the old connection."
            )
            alarms.sound(txn, AlarmName.CONNECTION_STALE, "", text)
        if not self.unexplained:
            alarms.clear(
                txn, AlarmName.APP_SHARED, "", say("this seat has its Slack app to itself.")
            )
        elif self.is_confirmed:
            text = say(
                "Slack counts more connections to this app than this seat has hubs, so some "
                "commands and events go astray. If a hub has just crashed or lost its network, "
                "this clears by itself. Otherwise another process is using the app: stop it, or "
                "give each seat its own app (onelane manifest --suffix NAME)."
            )
            alarms.sound(txn, AlarmName.APP_SHARED, "", text)
