"""The vocabulary for declaring verbs. It is plain data, so that the CLI starts quickly."""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import NamedTuple

from onelane.bot.core.actors import Role


class Kind(StrEnum):
    """What an argument holds. `values.py` says how each is read."""

    FLAG = auto()
    INTEGER = auto()
    DOLLARS = auto()  # such as 5, 0.25 or $1,000. Its bounds are in cents
    WORD = auto()  # an id, a key or a capability: no spaces, and letter case does not matter
    WORDS = auto()  # several, separated by commas
    NAME = auto()  # a lane, an agent or a person
    LINE = auto()  # as a positional argument, all of the remaining words
    TEXT = auto()  # may be long, and keeps its line breaks
    PAIRS = auto()  # key=value,key=value, or a JSON object
    DATA = auto()  # any JSON, which the verb checks for itself
    SHA = auto()
    PULL = auto()
    URL = auto()
    TIME = auto()  # a moment to come, or how long until it
    WHEN = auto()  # a time or a cron line, which the verb reads once it knows the zone
    SPAN = auto()  # a length of time
    TS = auto()  # a Slack message's ts, or a link to it


class Arg(NamedTuple):
    name: str  # the function's parameter; typed as --name, with hyphens for underscores
    kind: Kind
    help: str
    positional: bool = False
    required: bool = False
    choices: tuple[str, ...] = ()
    bounds: tuple[int, int] = (0, 1_000_000_000)

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def usage(self) -> str:
        value = "|".join(self.choices) or self.name.upper()
        if not self.positional:
            value = self.option if self.kind is Kind.FLAG else f"{self.option} {value}"
        return value if self.required else f"[{value}]"


class Awaited(StrEnum):
    """What a verb can wait for, on the doors that can wait."""

    WORK = auto()
    ELECTION = auto()
    END_OF_HOLD = auto()
    EVENTS = auto()
    END_OF_TASK = auto()
    OUTPUT = auto()

    def is_over(self, answer: Mapping[str, object]) -> bool:
        if self is Awaited.WORK:
            return any(answer[it] for it in ("assignments", "results", "lost", "drain_is_news"))
        if self is Awaited.END_OF_TASK:
            return answer["verdict"] != "running"
        if self is Awaited.EVENTS:
            return bool(answer["events"])
        if self is Awaited.OUTPUT:
            return bool(answer["output"] or answer["finished"])
        if answer["verdict"] == "pending":
            return answer["owner"] is None  # it is on offer to this lane, which has to reply
        return self is Awaited.ELECTION or answer["verdict"] in ("green", "yours")


class ForRuns(StrEnum):
    """Whether a command may use a verb with its run's credential."""

    REFUSED = auto()
    ALLOWED = auto()
    ON_ITS_OWN_LEASE = auto()


class Verb(NamedTuple):
    """`run` names `async def run(txn, actor, ...) -> Result` in `handlers.commands`: see `binding`.

    An argument that was not given is not passed, so the function's defaults apply.
    """

    spellings: tuple[str, ...]  # every door takes them all; the first is the verb's name
    summary: str
    run: str  # "module:function"
    role: Role
    args: tuple[Arg, ...] = ()
    awaits: Awaited | None = None
    runs_again: bool = False  # when it is retried, since its first answer may no longer be true
    as_agent: bool = False  # it speaks as the agent that it names, so a token must allow that name
    status: str | None = None  # the verb that says where its lane now stands with its blocker
    for_runs: ForRuns = ForRuns.REFUSED
    states: str | None = None  # from a run, it only leaves this outcome for the run's wrapper
    overtakes: bool = False  # it runs during a bulk change: see `operations.overtaking`
    only_reads: bool = False  # so it may be run for a question, or on a guess

    @property
    def name(self) -> str:
        return self.spellings[0]

    def open_to_runs(self, how: ForRuns = ForRuns.ALLOWED) -> "Verb":
        return self._replace(for_runs=how)

    def reading(self, *, for_runs: bool = True) -> "Verb":
        return (self.open_to_runs() if for_runs else self)._replace(only_reads=True)

    def stating(self, outcome: str) -> "Verb":
        """For a verb that ends a lease. `outcome` is the result file's word."""
        return self._replace(for_runs=ForRuns.ON_ITS_OWN_LEASE, states=outcome)


def operand(name: str, kind: Kind, help: str, *, required: bool = True) -> Arg:
    return Arg(name, kind, help, positional=True, required=required)


# Not passed to the function: it becomes `actor.lane`.
LANE = Arg("lane", Kind.NAME, "The lane that is speaking. In Slack it defaults to the sender.")
# Likewise, it becomes `actor.tenant`.
TENANT = Arg("tenant", Kind.WORD, "Another tenant than your own, for admins.")


LIMIT = Arg("limit", Kind.INTEGER, "How many to show.", bounds=(1, 1_000))
CURSOR = Arg("cursor", Kind.INTEGER, "Where the previous page ended.", bounds=(0, 2**62))
