"""One logfmt line for each event, ours or a library's, with every secret blanked."""

import logging
import re
from collections.abc import Iterator
from urllib.parse import unquote

import structlog
from pydantic import SecretStr
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict

from onelane.common.redaction import redacted
from onelane.handlers.settings import Settings

_PASSWORD = re.compile(r"://[^:/]*:([^/]+)@|[?&]password=([^&]+)")


def configure(settings: Settings) -> None:
    # Going through `logging` means that a full disk costs a line, and does not fail its writer.
    structlog.configure(
        processors=[ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("onelane"),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(settings))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("onelane").setLevel(logging.INFO)


def formatter(settings: Settings) -> logging.Formatter:
    secrets = list(secrets_of(settings))

    def redact(logger: object, level: str, event: EventDict) -> EventDict:
        return {key: redacted(str(value), secrets) for key, value in event.items()}

    return ProcessorFormatter(
        processors=[
            ProcessorFormatter.remove_processors_meta,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            redact,
            structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"]),
        ]
    )


def secrets_of(settings: Settings) -> Iterator[str]:
    for name, value in settings:
        if isinstance(value, SecretStr) and name != "database_url":
            yield value.get_secret_value()
    for match in _PASSWORD.finditer(settings.database):
        password = match[1] or match[2]
        yield from (password, unquote(password))
