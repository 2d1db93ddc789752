"""Buttons, as data. Each is a declared verb, bound to the things that it was drawn for."""

from typing import Any, Literal

from msgspec import Struct

from onelane.bot.core.actors import DEFAULT_TENANT, Address


class SourceMessage(Struct, frozen=True):
    """The message in which work was asked for."""

    thread: Address
    ts: str


class Button(Struct, frozen=True, omit_defaults=True):
    label: str
    verb: str
    arguments: dict[str, Any] = {}
    episode: int | None = None
    fence: int | None = None  # the episode's tenure, or None while it had no owner
    lease: int | None = None
    style: Literal["primary", "danger"] | None = None
    confirm: str | None = None  # what it does, for one that a thumb must not press by accident
    form: str | None = None  # the form that asks for the rest of the arguments
    reads: bool = False  # it changes nothing, and its answer is the point
    once: bool = False  # its message is a question, which pressing it settles
    task: str | None = None  # the stage that it was drawn for
    decision: str | None = None  # and the mark of the decision that it settles
    offer: str | None = None  # the key under which its arguments are kept
    origin: SourceMessage | None = None
    stoppage: str | None = None  # the mark of the spent daily budget that it raises

    @property
    def tenant(self) -> str:
        return str(self.arguments.get("tenant", DEFAULT_TENANT))

    @property
    def expires(self) -> bool:
        """Whether it is bound to a decision or a lease, which will end."""
        return self.decision is not None or self.lease is not None
