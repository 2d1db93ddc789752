"""A fault of ours is logged, and whoever asked is still answered."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from onelane.bot.core.errors import Refusal
from onelane.bot.core.text import say

BROKEN = say("That failed inside the hub, and changed nothing. Its log has the cause.")

log = structlog.get_logger()


@contextmanager
def crash_as_refusal(event: str, verb: str | None = None) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        log.exception(event, verb=verb)
        raise Refusal("{}", BROKEN) from error
