"""The error for a pipeline that cannot start, or cannot go on."""

from onelane.common.redaction import redacted
from onelane.handlers.cli.output import Failure


class CannotRun(Failure):
    """Its message names the cause and the mend."""

    def __init__(self, message: str) -> None:
        super().__init__("cannot_work", redacted(message))
