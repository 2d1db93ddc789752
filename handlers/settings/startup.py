"""The error for a hub that cannot run as it is set up."""

from onelane.common.redaction import redacted


class CannotStart(Exception):
    """Its message names the cause and the mend."""

    def __init__(self, message: str) -> None:
        # It may quote a setting, and a token may have been pasted into the wrong one.
        super().__init__(redacted(message))
