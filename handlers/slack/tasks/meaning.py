"""What a reply in a task's thread is, going by its words alone."""

import re
from enum import Enum, auto

_LONGEST_PHRASE = 100

_EMOJI = re.compile(r":[\w+-]+:")
_BEFORE_STOP = r"(?:(?:please|no|wait|ok|oh|oops|actually|sorry) )*"
_STOP = re.compile(
    rf"{_BEFORE_STOP}(?:stop|cancel|abort)"
    r"(?: (?:it|this|the|task|work|working|on|right|now|please|everything))*"
)
_FLATLY = re.compile(r"[\w\s,.!*]+|.*:(?:octagonal_sign|stop_sign|no_entry\w*|x):")
_HALT = re.compile(
    rf"{_BEFORE_STOP}(?:(?:can|could|would) you |lets |we should )?"
    r"(?:stop(?! (?!work|doing)\w+ing \w)|cancel|abort|halt|"
    r"pause|hold (?:on|off|it)|kill (?:it|this|that)|never ?mind|nvm"
    r"|forget (?:it|this)|scrap (?:it|this|that)"
    r"|(?:dont|do not) (?:land|merge|ship|bother)|wait$)\b"
)
_SOCIAL = re.compile(
    r"(?:(?:thanks|thank you|thx|ty|cheers|nice|great|cool|awesome|neat|wow|lol|ha(?:ha)+|hm+|ugh"
    r"|oops|good (?:question|catch|point|job|work)|nice work|well done|one (?:sec|moment)"
    r"|not sure|no idea|(?:i )?(?:dont|do not) know|(?:let me|ill|i will) (?:check|ask|think|look)"
    r"|looking|checking|following|a lot|so much|all|bot|brb) ?)*"
)
_ASSENT = re.compile(
    r"(?:(?:ok|okay|yes|yep|sure|fine|lgtm|approved?|(?:looks|sounds) good(?: to me)?|go ahead"
    r"|(?:ship|land|merge) it|got it|please|thanks) ?)+"
)
_ACKNOWLEDGES = re.compile(r"(?:(?:ok|okay|got it|thanks) ?)+")
_DEFERS = re.compile(
    r"\b(?:not sure|no idea|(?:dont|do not) know|good question|(?:get|come) back to (?:you|this|it)"
    r"|(?:let me|ill|i will|i need to|i have to|need to|going to) (?:\w+ )?"
    r"(?:check|ask|think|look|find out|see|answer|reply)|(?:should|can|will|to) (?:decide|weigh in)"
    r"|would know|in a meeting|give me a|one (?:sec|moment|minute)|what do you \w+|thoughts$"
    r"|any(?:one|body))\b|^(?:cc|fyi|ask|asking|checking|looking|hm+)\b"
)
_POLITE_ORDER = re.compile(r"(?:(?:and|also|oh) )*(?:please|(?:can|could|would|will) you)\b")


class ReplyKind(Enum):
    STOP = auto()
    HALT = auto()  # it may mean "stop", as may "cancel that", "hold on" or "stop, wrong repo"
    SOCIAL = auto()  # thanks, a joke or thinking aloud: neither an answer nor an instruction
    ASSENT = auto()  # an answer to a question, but no instruction
    UNSURE = auto()  # it follows a question, and may only put off the answer
    QUERY = auto()
    STATEMENT = auto()


def kind_of_reply(text: str, question: str | None = None) -> ReplyKind:
    """`question` is the one that is open."""
    words, is_asked = _words(text), question is not None
    if text.rstrip().endswith("?") and not _POLITE_ORDER.match(words):
        return ReplyKind.QUERY
    if len(words) > _LONGEST_PHRASE:
        return ReplyKind.HALT if _HALT.match(words) else ReplyKind.STATEMENT
    if _STOP.fullmatch(words) and _FLATLY.fullmatch(text.strip()):
        is_a_choice = words in _words(question or "").split()  # as in "Should it retry, or stop?"
        return ReplyKind.HALT if is_a_choice else ReplyKind.STOP
    if _HALT.match(words):
        return ReplyKind.HALT
    if _SOCIAL.fullmatch(words) or text.strip() == "+1":
        return ReplyKind.SOCIAL
    if is_asked and (_ACKNOWLEDGES.fullmatch(words) or _DEFERS.search(words)):
        return ReplyKind.UNSURE
    return ReplyKind.ASSENT if _ASSENT.fullmatch(words) else ReplyKind.STATEMENT


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub("['\u2019]", "", _EMOJI.sub(" ", text.casefold()))))
