"""What a reply in a task's thread is, going by its words alone."""

import re
from enum import Enum, auto

_LONGEST_PHRASE = 100

_PERSON = re.compile(r"(?<![\w/])@(?:[UW][A-Z0-9_]{2,}|here|channel|everyone)\b")
_EMOJI = re.compile(r":[\w+-]+:")
_STOP = re.compile(
    r"(?:(?:please|no|wait|ok) )*(?:stop|cancel|abort)"
    r"(?: (?:it|this|that|the|task|work|working|now|please|everything))*"
)
_SOCIAL = re.compile(
    r"(?:(?:thanks|thank you|thx|ty|cheers|nice|great|cool|awesome|neat|wow|lol|ha(?:ha)+|hm+|ugh"
    r"|oops|good (?:question|catch|point|job|work)|nice work|well done|one (?:sec|moment)"
    r"|not sure|no idea|(?:i )?(?:dont|do not) know|(?:let me|ill|i will) (?:check|ask|think|look)"
    r"|looking|checking|a lot|so much|all|bot) ?)*"
)
_ASSENT = re.compile(
    r"(?:(?:ok|okay|yes|yep|sure|fine|lgtm|approved?|(?:looks|sounds) good(?: to me)?|go ahead"
    r"|(?:ship|land|merge) it|got it|please|thanks) ?)+"
)
_POLITE_ORDER = re.compile(r"(?:(?:and|also|oh) )*(?:please|(?:can|could|would|will) you)\b")


class ReplyKind(Enum):
    STOP = auto()
    SOCIAL = auto()  # thanks, a joke or thinking aloud: neither an answer nor an instruction
    ASSENT = auto()  # an answer to a question, but no instruction
    QUERY = auto()
    STATEMENT = auto()


def kind_of_reply(text: str, *, is_asked: bool = False) -> ReplyKind:
    words = " ".join(re.findall(r"\w+", re.sub("['\u2019]", "", _EMOJI.sub(" ", text.casefold()))))
    if text.rstrip().endswith("?") and not _POLITE_ORDER.match(words):
        return ReplyKind.QUERY
    if is_asked and words in ("cancel", "abort"):  # as in "Should it retry, or abort?"
        return ReplyKind.STATEMENT
    if len(words) > _LONGEST_PHRASE:
        return ReplyKind.STATEMENT
    for pattern, kind in (
        (_STOP, ReplyKind.STOP),
        (_SOCIAL, ReplyKind.SOCIAL),
        (_ASSENT, ReplyKind.ASSENT),
    ):
        if pattern.fullmatch(words):
            return kind
    return ReplyKind.STATEMENT


def people_named(text: str) -> list[str]:
    return _PERSON.findall(text)
