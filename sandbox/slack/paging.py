"""Pages of messages and of channels."""

import re
from base64 import b64decode, b64encode
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from operator import attrgetter

from onelane.sandbox.slack.model import Json, Message, SlackError
from onelane.sandbox.slack.workspace import MICROS, format_ts

DEFAULT_LIMIT = 100
MAX_LIMIT = 999
_TS = attrgetter("ts")


def flag(args: Json, name: str) -> bool:
    return args.get(name) in (True, "1", "true")


def message_page(messages: Sequence[Message], args: Json, moment: float, *, forward: bool) -> Json:
    """One page, in the direction of travel, of `messages` as they stood at `moment`."""
    start, stop = _window(messages, args)
    cursor = _cursor(args)
    if cursor and forward:
        start = max(start, bisect_left(messages, cursor, key=_TS))
    elif cursor:
        stop = min(stop, bisect_right(messages, cursor, key=_TS))
    indexes = range(start, stop) if forward else reversed(range(start, stop))
    visible = filter(None, (messages[index].as_of(moment) for index in indexes))
    if not flag(args, "include_all_metadata"):
        return _page("messages", map(_without_metadata, visible), "ts", args)
    return _page("messages", visible, "ts", args)


def channel_page(channels: Iterable[Json], args: Json) -> Json:
    cursor = _cursor(args)
    rest = sorted((each for each in channels if each["id"] >= cursor), key=lambda each: each["id"])
    return _page("channels", rest, "id", args)


def _page(name: str, rows: Iterable[Json], key: str, args: Json) -> Json:
    if not str(args.get("limit", 0)).isdecimal():
        raise SlackError("invalid_arguments")
    limit = min(int(args.get("limit", 0)) or DEFAULT_LIMIT, MAX_LIMIT)
    taken = list(islice(rows, limit + 1))
    more = len(taken) > limit
    cursor = b64encode(f"next:{taken[-1][key]}".encode()).decode() if more else ""
    return {name: taken[:limit], "has_more": more, "response_metadata": {"next_cursor": cursor}}


def _cursor(args: Json) -> str:
    if not args.get("cursor"):
        return ""
    try:
        _, position = b64decode(args["cursor"], validate=True).decode().split("next:")
    except ValueError:
        raise SlackError("invalid_cursor") from None
    return position


def _window(messages: Sequence[Message], args: Json) -> tuple[int, int]:
    inclusive = flag(args, "inclusive")
    start, stop = 0, len(messages)
    if oldest := _bound(args, "oldest"):
        start = (bisect_left if inclusive else bisect_right)(messages, oldest, key=_TS)
    if latest := _bound(args, "latest"):
        stop = (bisect_right if inclusive else bisect_left)(messages, latest, key=_TS)
    return start, stop


def _bound(args: Json, name: str) -> str | None:
    # Slack is said to misread more than six decimals; refusing them makes the mistake visible.
    text = str(args.get(name) or 0)
    if not re.fullmatch(r"\d{1,10}(\.\d{1,6})?", text):
        raise SlackError(f"invalid_ts_{name}")
    micros = int(Decimal(text) * MICROS)
    return format_ts(micros) if micros else None


def _without_metadata(message: Json) -> Json:
    return {key: value for key, value in message.items() if key != "metadata"}
