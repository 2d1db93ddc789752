"""Blanking secrets, both those that are known and those that can be told by their shape."""

import re
from collections.abc import Iterable

_SHAPES = (
    r"\b(?:xox[a-z]|xapp)[-.]\w[\w.-]*",
    r"\b(?:gh[a-z]|github_pat)_\w{20,}",
    r"\bonelane_[0-9a-f]{64}",
    r"(?<=ticket=)[\w-]+",
    r"(?<=hooks\.slack\.com/)[\w/-]+",
)


def redacted(text: str, known: Iterable[str] = ()) -> str:
    longest_first = map(re.escape, sorted(known, key=len, reverse=True))
    return re.sub("|".join([*longest_first, *_SHAPES]), "[secret]", text)
