"""What each of Home's lists has: its count, and a way to the rest."""

from onelane.bot.core.text import say
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Blocks
from onelane.handlers.slack.kit import Json, Kit, header


def heading(title: str, total: int, *, at_least: bool = False) -> Json:
    return header(f"{title} ({total:,}{'+' * at_least})" if total else title)


def the_rest(kit: Kit, hidden: int, verb: str, arguments: dict[str, str] | None = None) -> Blocks:
    button = Button("See all", verb, arguments or {}, reads=True)
    return [kit.section(say("And {} more.", f"{hidden:,}"), button)] if hidden > 0 else []


def opener(key: str) -> Button:
    return Button("Open", "allocate show", {"id": key}, reads=True)
