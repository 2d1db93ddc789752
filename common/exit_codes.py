"""How a command went, as every door and script reads it."""

from enum import IntEnum


class Outcome(IntEnum):
    """How a command went. The values are the CLI's exit codes."""

    OK = 0
    ERROR = 1
    USAGE = 2
    HELD = 3
    NOTHING_TO_DO = 4
    LOST = 5
    COULD_NOT_CHECK = 6
