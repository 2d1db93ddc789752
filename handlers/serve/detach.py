"""`onelane slack detach`. Holding the hub's settings and its database is what gives the right."""

from functools import partial

from onelane.bot.core.errors import Refusal
from onelane.bot.core.store import StoreError
from onelane.bot.seat import succession
from onelane.bot.seat.assembly import writer_for
from onelane.handlers.settings import Settings
from onelane.handlers.settings.startup import CannotStart
from onelane.storage.database import is_postgres, open_store, sqlite_path


async def detach(settings: Settings, *, force: bool) -> list[str]:
    """Return the channels that the seat has left."""
    url = settings.database
    try:
        if not is_postgres(url) and not sqlite_path(url).exists():
            raise StoreError(f"{sqlite_path(url)} does not exist. Run this with the hub's settings")
        async with open_store(url) as store:
            writer = writer_for(store, settings.policy)
            try:
                return await writer.run(partial(succession.detach_slack, force=force))
            finally:
                await writer.close()
    except (StoreError, Refusal) as error:
        # The advice to a second hub, to use another database, would be wrong here.
        cause = str(error).partition(", or give this one")[0].removesuffix(".")
        raise CannotStart(f"Slack was not detached: {cause}.") from error
