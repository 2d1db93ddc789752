"""How an operation says no. Every door shows `text`, and scripts rely on `code`."""

from typing import LiteralString

from onelane.bot.core.text import plain, say


class Refusal(Exception):
    """The request was understood and nothing was changed. The words name the cause and the mend."""

    code = "refused"

    def __init__(self, template: LiteralString, *values: object) -> None:
        self.text = say(template, *values)
        super().__init__(plain(self.text))


class Invalid(Refusal):
    code = "invalid"


class TooLarge(Invalid):
    code = "too_large"


class NotFound(Refusal):
    code = "not_found"


class Forbidden(Refusal):
    code = "forbidden"


class Stale(Refusal):
    """The lease or tenure that the caller relies on is over."""

    code = "stale"


class Unavailable(Refusal):
    """The hub could not check. This never means "free"."""

    code = "unavailable"


class Postponed(Unavailable):
    """The writer keeps the operation, and runs it when the seat is no longer barred."""

    def __init__(self) -> None:
        super().__init__("Could not check; hold: the hub is changing many tasks. Try again.")


class StepIsAside(Unavailable):
    def __init__(self, step: str) -> None:
        super().__init__(
            "Could not check; hold: the hub has stopped {}, because of a defect in Onelane. "
            "It keeps trying, and has raised an alarm.",
            step,
        )
