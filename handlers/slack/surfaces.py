"""Cards, App Home and forms: their loops, and their listeners."""

import re
from collections.abc import Collection

from slack_bolt.async_app import AsyncApp

from onelane.bot.core.operations import overtaking
from onelane.handlers.hub.context import Hub
from onelane.handlers.slack.blockers.cards import Cards
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.controls import forms
from onelane.handlers.slack.controls.clicks import Clicks
from onelane.handlers.slack.controls.pickers import Pickers
from onelane.handlers.slack.controls.submissions import Submissions
from onelane.handlers.slack.home.digests import DailyDigests
from onelane.handlers.slack.home.homes import Homes
from onelane.handlers.slack.kit import PRESS
from onelane.handlers.slack.manifest import ADD_TASK
from onelane.handlers.slack.tasks.cards import TaskCards
from onelane.handlers.slack.tasks.settling import Settler


def listen(hub: Hub, door: SlackDoor, app: AsyncApp, boards: Collection[str]) -> None:
    with overtaking():
        hub.keep_leading("cards", Cards(door.writer, door.web, door.voice).step)
    hub.keep_leading("task_cards", TaskCards(door, boards).step)
    hub.keep_leading("settler", Settler(door).step)
    homes = Homes(door)
    hub.keep_running("home", homes.publish)
    hub.keep_running("home_refresh", homes.refresh)
    hub.keep_leading("daily_digests", DailyDigests(door).step)
    clicks = Clicks(door, homes)
    app.event("app_home_opened")(homes.opened)
    app.action(re.compile(f"^{PRESS}"))(clicks.pressed)
    app.message_shortcut(ADD_TASK)(clicks.shortcut)
    app.options(re.compile(".*"))(Pickers(door).suggest)
    app.view_submission(forms.CALLBACK)(Submissions(door, homes).handle)
