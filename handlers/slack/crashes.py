"""A fault of ours is logged, and whoever asked is still answered."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from bot.errors import Refusal
from handlers.slack.slash import BROKEN

log = structlog.get_logger()


@contextmanager
def crash_as_refusal(event: str, **fields: object) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        log.exception(event, **fields)
        raise Refusal("{}", BROKEN) from error
