"""What the page can ask for."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct


class Viewer(Struct, tag_field="do", tag=str.lower):
    who: Literal["admin", "member", "bystander", "bot", "outsider"]
    seat: str


class Say(Viewer):
    text: Annotated[str, Meta(max_length=4_000, pattern=r"\S")]
    thread: str | None = None
    place: Literal["channel", "shop", "direct"] = "channel"  # the first is the bridge


class Click(Viewer):
    where: str  # a message's ts or a view's id
    action: str
    value: str | None = None


class Shortcut(Viewer):
    where: str


class Suggest(Viewer):
    action: str
    typed: str


class Submit(Viewer):
    values: dict[str, str | dict[str, Any] | list[dict[str, Any]] | None]


class Close(Viewer):
    pass


class Home(Viewer):
    pass


class Push(Viewer):
    passes: bool


class Propose(Viewer):
    """Open a pull request that fixes main."""


class Merge(Viewer):
    number: int


Action = Say | Click | Shortcut | Suggest | Submit | Close | Home | Push | Propose | Merge
