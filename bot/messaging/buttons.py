"""Buttons, as data. Each is a declared verb, bound to the things that it was drawn for."""

from typing import Any, Literal

from msgspec import Struct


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
