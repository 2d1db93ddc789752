"""What a hub with no Slack does in its place: it tells the log, and says how to begin.

# A hub with no Slack

The first reporter owns a red at once, and `redmain wait` returns when the hold ends. Alarms and
other messages for people go to the log, and alarms also to `ONELANE_ALARM_WEBHOOK`.

When Slack is added, a seat with no database takes over `local.db`. Keep `ONELANE_SEAT` if you had
set it. A red's owner may not push until it has won the election. Stop every replica first.

A red could have two owners if a seat ran without its Slack by mistake. So the hub refuses to start
with only some of the Slack settings, on a database that has had Slack, or with no `ONELANE_SEAT`
where a named seat has run. For the same reason, `slack detach` refuses while any claim is live,
unless it has `--force`.
"""

import aiohttp
import structlog

from onelane.bot.core.text import plain
from onelane.bot.messaging.courier import MessageRef
from onelane.bot.messaging.outbox import Notice
from onelane.handlers.hub.context import Hub
from onelane.handlers.slack.api.client import slack_session
from onelane.handlers.slack.postman import call_webhook
from onelane.storage.database import is_postgres, sqlite_path
from onelane.worker.client import endpoint

_IN_THE_LOG = ("", "")  # a bulletin that has landed is kept, and so is not logged until it changes

log = structlog.get_logger()


class LogTransport:
    def __init__(self, session: aiohttp.ClientSession, webhook: str | None) -> None:
        self._session = session
        self._webhook = webhook

    async def deliver(self, notice: Notice) -> MessageRef:
        if notice.address is None:
            await call_webhook(self._session, self._webhook, notice)
            return None
        log.warning("notice", text=plain(notice.text))
        return _IN_THE_LOG


async def start(hub: Hub) -> None:
    session = await hub.stack.enter_async_context(slack_session())
    hub.deliver_through(LogTransport(session, hub.settings.webhook))


def welcome(hub: Hub) -> str:
    database = hub.settings.database
    place = "PostgreSQL" if is_postgres(database) else sqlite_path(database)
    url = endpoint.read(endpoint.file_for(hub.settings.onelane_seat)).url
    return f"""
Onelane is running at {url}, with no Slack. Its data is in {place}.

Next, in another terminal:
  onelane up -- COMMAND                      in a clone: write, review and land each task
  onelane task add "Fix the login test"      queue some work
  onelane open                               watch and steer the fleet in your browser
  onelane work --worktree -- COMMAND         in a clone: run COMMAND on each task
  onelane hooks install                      in a clone: refuse pushes while main is red
  onelane redmain report SHA --lane NAME     say that main is red; the first lane owns it

Alarms appear in this log, and `onelane alarms` lists the open ones.
To act as an admin, set ONELANE_TOKEN to what `onelane token create me --admin` prints.
To add Slack, start with `onelane manifest`. Everything here is kept.
"""
