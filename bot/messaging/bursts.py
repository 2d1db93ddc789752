"""Making one message of many that would otherwise queue for a channel."""

import re
from collections.abc import Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, joined, lines, say, who
from onelane.bot.messaging.outbox import Burst, Notice
from onelane.bot.messaging.pacing import Rank

_FEW = 3  # so many go one by one, each with its own buttons and in its own thread
_MOST_LISTED = 10
_MOST_ASKERS = 50
_LONGEST_TEXT = 3_500  # Slack splits a message at 4,000 characters
_AGE = re.compile(r"\b\d+ (?:s|min) ago\b")


class Parcel(NamedTuple):
    """One message, and the notices that it delivers."""

    message: Notice
    covers: Sequence[Notice]


def alone(notice: Notice) -> Parcel:
    return Parcel(notice, [notice])


def packed(line: Sequence[Notice], others: Sequence[Notice]) -> Parcel:
    """The next message of a line. `others` are first in the lines that share its channel."""
    first = line[0]
    if first.burst is not None:
        return summary(first.burst, line) if len(line) > _FEW else alone(first)
    if _is_for_an_asker(first):
        gist = _gist(first)
        alike = [it for it in others if _is_for_an_asker(it) and _gist(it) == gist]
        if len(alike) >= _FEW and len(first.text) < _LONGEST_TEXT // 2:
            return _to_all([first, *alike][:_MOST_ASKERS])
    return _run_together(line) if len(line) > _FEW else alone(first)


def summary(burst: Burst, line: Sequence[Notice]) -> Parcel:
    first, total = line[0], sum(notice.stands_for for notice in line)
    listed = _fitting([say("• {}", Text(it.text.partition("\n")[0])) for it in line[:_MOST_LISTED]])
    rest = say("and {} more.", f"{total - len(listed):,}") if total > len(listed) else ""
    title = say("*{} {}*", f"{total:,}", burst.title)
    address = first.address
    if address is not None and any(notice.address != address for notice in line):
        address = Address(address.user) if address.user else Address(channel=address.channel)
    text = lines(title, *listed, joined([rest, Text(burst.rest)], " "))
    return Parcel(replace(first, address=address, text=text, blocks=None, buttons=None), line)


def _to_all(alike: Sequence[Notice]) -> Parcel:
    """It goes in the first asker's thread, and its mentions call the others there."""
    askers = _fitting([_asker(notice) for notice in alike], _LONGEST_TEXT // 2)
    text = say("{}: {}", joined(dict.fromkeys(askers)), _news(alike[0]))
    return Parcel(replace(alike[0], text=text), alike[: len(askers)]) if askers else alone(alike[0])


def _run_together(line: Sequence[Notice]) -> Parcel:
    texts = _fitting([Text(notice.text) for notice in takewhile(_is_plain, line)])
    if len(texts) < 2:
        return alone(line[0])
    return Parcel(replace(line[0], text=joined(texts, "\n\n")), line[: len(texts)])


def _fitting(texts: Sequence[Text], limit: int = _LONGEST_TEXT) -> list[Text]:
    lengths = accumulate(len(text) + 2 for text in texts)
    return [text for text, length in zip(texts, lengths, strict=True) if length <= limit]


def _is_plain(notice: Notice) -> bool:
    return not (notice.buttons or notice.blocks or notice.topic or notice.ts or notice.burst)


def _is_for_an_asker(notice: Notice) -> bool:
    address = notice.address or Address()
    return bool(address.user and address.thread_ts and notice.rank is Rank.ANSWER) and _is_plain(
        notice
    )


def _asker(notice: Notice) -> Text:
    account = who(f"@{(notice.address or Address()).user}")
    return say("{} ({})", account, notice.lane) if notice.lane else account


def _gist(notice: Notice) -> str:
    """The same answer, given a moment later, differs in how long ago things happened."""
    return _AGE.sub("", _news(notice))


def _news(notice: Notice) -> Text:
    return Text(notice.text.removeprefix(say("{}: ", notice.lane) if notice.lane else ""))
