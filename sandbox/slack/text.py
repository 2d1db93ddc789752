"""What Slack does to text on the way in."""

import re
from collections.abc import Mapping

LONGEST_MESSAGE = 4000

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_PIECE = re.compile(
    r"""
      (?P<kept> &(?:amp|lt|gt); | <(?:[@\#][A-Z]|![a-z]|https?://|mailto:)[^<>\n]*> )
    | (?P<url> \bhttps?://[^\s<>`|]*[^\s<>`|.,;:!?)'"*] )
    | (?P<email> (?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b )
    | (?P<domain> (?<![\w./@-])(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|ai)\b(?:/[\w/-]*)? )
    | [&<>]
    """,
    re.VERBOSE,
)
_REFERENCE = re.compile(r"<([@#])(\w+)(?:\|[^>]*)?>|(?<![\w<])([@#][\w-]+)")


def stored_text(text: str, *, link: bool = True) -> str:
    """Escape stray control characters and link addresses, leaving Slack's own markup alone."""

    def convert(match: re.Match[str]) -> str:
        if match["kept"]:
            return match[0]
        piece = re.sub(r"&(?!amp;|lt;|gt;)|[<>]", lambda found: _ENTITIES[found[0]], match[0])
        if not link or match.lastgroup is None:
            return piece
        if match["url"]:
            return f"<{piece}>"
        return f"<{'mailto:' if match['email'] else 'http://'}{piece}|{piece}>"

    return _PIECE.sub(convert, text)


def split(text: str) -> list[str]:
    """Slack posts long text as several messages, with no regard for a code fence."""
    parts = []
    while len(text) > LONGEST_MESSAGE:
        end = text.rfind("\n", 1, LONGEST_MESSAGE + 1)
        parts.append(text[: end if end > 0 else LONGEST_MESSAGE])
        text = text[len(parts[-1]) :].removeprefix("\n")
    return [*parts, text] if text or not parts else parts


def command_text(text: str, names: Mapping[str, str], *, should_escape: bool) -> str:
    """A slash command's text as its app gets it. `names` maps ids to `@name` or `#name`."""
    ids = {name: id for id, name in names.items()}

    def convert(match: re.Match[str]) -> str:
        id = match[2] or ids.get(match[3], "")
        if id not in names:
            return match[0]
        name = names[id]
        return f"<{name[0]}{id}|{name[1:]}>" if should_escape else name

    text = _REFERENCE.sub(convert, text)
    return stored_text(text) if should_escape else text
