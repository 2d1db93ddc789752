"""One spelling for the many ways in which a sentence is typed, and the words that rules share."""

import re
import unicodedata

MAIN = r"(?:the |our )?(?:red )?(?:main|master|trunk|ci|build)(?: branch| build| ci)?"
RED = r"(?:red|broken|failing)"
# "Feed" and "added" are hex too, so an id of letters alone must be marked as one.
TASK_ID = (
    r"(?:(?:task|chain|job) #?`?|`|(?<![\w#./:@$-])(?=[a-f]*\d|[a-f]{8})(?![\d]{1,3}\b)(?=\w{3}))"
    r"(?P<id>[0-9a-f]{2,14})(?![\w/-]|\.\w)`?"
)
PULL = r"(?:(?:pr|pull request|pull) ?#?|#|https?://[^\s?]+/pull/)(?P<pr>\d{1,9})(?:/files)?"
NEGATION = re.compile(
    r"\b(?:not|no|never|nobody|nothing|neither|without|avoid|instead|unless|undo)\b"
)
QUOTATION = re.compile(r"^[>~\"“„'‘]|[\"“”„]|\b(?:said|says|wrote|typed|told|saying)\b")  # noqa: RUF001
QUESTION = re.compile(
    r"[?¿]|:question:|^(?:so |and |but )?(?:is|are|am|was|were|has|have|had|did|does|will|"
    r"do (?!not)\w+|can|could|may|shall|should|would|why|who|whose|what|which|when|where|how|any|"
    r"anything|anyone|anybody)\b"
)
OPENING = (
    r"(?:(?:hey|hi|hello|hiya|yo|fyi|btw|psa|heads[ -]up|ok|okay|alright|oh|um|also|thanks|team|"
    r"all|there|folks|bot|(?:good )?(?:morning|afternoon|evening)|quick (?:one|question|q))"
    r"(?:[,:!.—–-]+\s*|\s+-\s+|$)|(?:hey|hi|hello|yo|fyi|btw|ok|okay|heads[ -]up)\s+)*"  # noqa: RUF001
)
CLOSING = r"(?:[ ,.!]+(?:please|pls|plz|thanks|thank you|thx|ty|cheers))+(?=[.!? ]*$)"

_GOVERNS = re.compile(
    r"(?:\b(?:not|never|say|said|says|typed?|wrote|run|ran|use|used|try|do|with|to|if|like|just|"
    r"should|could|would|can|i|we|you|example|e\.g\.)|[\"“])[ ,:`]*$"
)
_CHEERFUL = re.compile(
    r":(?:\+1|thumbsup|pray|tada|wave|eyes|rocket|fire|sob|smile|slightly_smiling_face|heart|"
    r"white_check_mark|red_circle|rotating_light|raised_hands|muscle|skin-tone-\d):"
)
_SPELLINGS = {
    r"\bcan'?t\b|\bcannot\b": "can not",
    r"\bwon'?t\b": "will not",
    r"\b(is|are|was|were|has|have|had|do|does|did|should|could|would)n'?t\b": r"\1 not",
    r"\b(what|who|where|how|why|that|there|it)'?s\b": r"\1 is",
    r"\b(main|master|trunk|ci|build|anything|everything|everyone|[0-9a-f]{4,14})'s\b": r"\1 is",
    r"\bi'?m\b": "i am",
    r"\bi'?ve\b": "i have",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"'re\b": " are",
    r"\b(?:pls|plz)\b": "please",
    r"\bu\b": "you",
    r"\b(some|any|every)body\b": r"\1one",
}


def plainly(typed: str) -> str:
    """In lower case, with no contractions, greeting or "please"."""
    words = unicodedata.normalize("NFKC", typed).lower().replace("’", "'")  # noqa: RUF001
    words = " ".join(_CHEERFUL.sub(" ", words).replace("*", "").split())
    for pattern, spelling in _SPELLINGS.items():
        words = re.sub(pattern, spelling, words)
    return re.sub(CLOSING, "", re.sub(rf"^{OPENING}(?:please,? )?", "", words))


def leads_into_doubt(lead_in: str) -> bool:
    """Whether the words before a command turn it into talk, as "don't" and "you could say" do."""
    last_line = lead_in.strip().rpartition("\n")[2]
    return last_line.startswith((">", "~")) or bool(_GOVERNS.search(plainly(last_line[-100:])))
