"""The order in which a sentence is tried against each kind of meaning."""

import re

from msgspec.structs import replace

from onelane.bot.core.errors import Invalid
from onelane.bot.core.text import COMMANDS
from onelane.handlers.commands.catalog import BY_SPELLING, HELP
from onelane.handlers.commands.parse import parse, unwrapped
from onelane.handlers.slack.talk.sentences import questions, requests, statements
from onelane.handlers.slack.talk.sentences.meanings import (
    AboutIt,
    Courtesy,
    Gist,
    Lookup,
    Meaning,
    Order,
    Unclear,
    WorkRequest,
)
from onelane.handlers.slack.talk.sentences.wording import (
    MAIN,
    NEGATION,
    QUESTION,
    QUOTATION,
    RED,
    TASK_ID,
    leads_into_doubt,
    plainly,
)

_LONGEST = 400  # of what is read. Nothing longer is a flat statement
_SHORT = 10  # words
_FEW_WORDS = 3  # such as "stuck tasks", which is a question without its verb

_COURTESIES = {
    Courtesy.THANKS: r"(?:(?:many |big )?thanks?(?: you)?|a lot|(?:so|very) much|thx|ty|"
    r"that (?:helped|helps|worked|works|is all)|"
    r"cheers|ok|okay|k|got it|noted|(?:nice|great|good)(?: one| job| work| bot| stuff)?|cool|"
    r"perfect|awesome|lovely|sounds good|well done|will do|bye|good night|:\+1:|:pray:|:tada:|"
    r"\N{THUMBS UP SIGN}|\N{PERSON WITH FOLDED HANDS})",
    Courtesy.GREETING: r"(?:hi|hey|hello|hiya|yo|howdy|there|"
    r"(?:good )?(?:morning|afternoon|evening)|:wave:|\N{WAVING HAND SIGN})",
    Courtesy.NEVER_MIND: r"(?:never ?mind|nvm|forget it|ignore (?:that|me)|no|nope|"
    r"thanks|sorry|oops)",
}
_SHOW_ME = re.compile(
    r"(?:(?:can|could|would) you (?:please )?)?(?:show|list|tell|give|let me (?:know|see)|"
    r"catch me up|summari[sz]e|check (?:on |if |whether |the )?"
    r"(?=status|what|who|main|fleet|agents)|i (?:want|would like|need) to (?:know|see)|i wonder|"
    r"update me|i need (?:some )?help$)"
)
_ASKS_FOR_FACTS = re.compile(r"(?:is|was|has|did|does|will|why|wh\w+|how)\b")
_PERSONAL = re.compile(r"\b(?:i|me|you|your|we|he|she|they)\b|^(?:it|this|that|do not|never)\b")
_COMMIT = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,64}\b")
_ABOUT_A_TASK = {
    r"\b(?:logs?|output)\b|^what.* doing\b": "task logs",
    r"\b(?:history|events|timeline)\b": "task events",
    r"\b(?:why|stuck|blocking|blocked|holding|hold-?up|waiting|when)\b": "task why",
}


def read(typed: str, lead_in: str = "") -> Meaning:
    """A command or a sentence. The `lead_in`, which came before the mention, may hold the "not"."""
    line = unwrapped(typed.removeprefix(lead_in))
    try:
        verb, arguments = parse(line)
    except Invalid as mistake:
        meaning = _sentence(typed)
        if _is_a_command(line, meaning):
            raise mistake from None  # its own error is the better answer
        return meaning
    topic = str(arguments.get("topic", "")).lower().lstrip("/")
    if verb is HELP and not any(it.startswith(topic) for it in BY_SPELLING):
        return _sentence(typed)  # such as "help me rename it"
    if verb.only_reads:
        return Lookup(verb.name, arguments)
    return Order(verb.name, arguments, not (lead_in and leads_into_doubt(lead_in)))


def _is_a_command(line: str, otherwise: Meaning) -> bool:
    first, second, *_ = (*line[:_LONGEST].lower().replace("`", " ").split(), "", "")
    first = first.lstrip("/")
    if first in COMMANDS:
        return not isinstance(otherwise, WorkRequest) or f"{first} {second}" in BY_SPELLING
    return f"{first} {second}" in BY_SPELLING and not isinstance(otherwise, Lookup)


def _sentence(typed: str) -> Meaning:
    typed = unwrapped(typed).strip()
    words = plainly(typed[:_LONGEST]) + ("" if len(typed) <= _LONGEST else "…")
    return (
        _courtesy(typed)
        or statements.stated(words)
        or statements.sweeping(words)
        or questions.exactly(words)
        or _about_a_task(typed, words)
        or _about_main(typed, words)
        or _bare_verb(typed, reads=True)
        or (words.count(" ") < _SHORT and _hedged(words))
        or _work_or_question(typed, words)
        or _bare_verb(typed, reads=False)
        or Unclear(words, _possible_title(typed, words))
    )


def _possible_title(typed: str, words: str) -> str | None:
    is_a_statement = words.count(" ") > 1 and not re.match(r"(?:wh\w+|how) (?:is|are)\b", words)
    return requests.title_of(typed[:_LONGEST]) if is_a_statement else None


def _courtesy(typed: str) -> Courtesy | None:
    words = re.sub(r"[\s,.!]+", " ", typed.lower()).strip() + " " if len(typed) < 40 else ""
    return next(
        (it for it, said in _COURTESIES.items() if re.fullmatch(f"(?:{said} )+", words)), None
    )


def _about_a_task(typed: str, words: str) -> Meaning | None:
    if not (named := re.search(TASK_ID, words)) or questions.names_main(words):
        return None
    id, is_asked = named["id"], QUESTION.search(words) or _SHOW_ME.match(words)
    for said, verb in statements.ACTIONS.items():
        if re.search(rf"\b(?:{said})\b", words) and _is_the_object(said, named[0], words):
            if NEGATION.search(words) or QUOTATION.search(words) or re.match("why|who", words):
                return Lookup("task show", {"id": id}, declined=True)
            return Order(f"task {verb}", {"ids": id}, is_certain=False)
    if requests.asked_for(typed[:_LONGEST], words) and not re.match("check|look|get", words):
        return None  # such as "revert abc1234"
    is_marked = named[0] != id or len(id) == 14  # a number alone may be a year, or an error's
    if not is_marked and words.count(" ") > (8 if is_asked and not id.isdigit() else 3):
        return None
    if (order := _bare_verb(typed, reads=False)) and id in order.arguments.values():
        return order
    verb = next((it for said, it in _ABOUT_A_TASK.items() if re.search(said, words)), "task show")
    return Lookup(verb, {"id": id})


def _is_the_object(said: str, task: str, words: str) -> bool:
    """As in "cancel 3aee", or "put 3aee on hold", but not "did 3aee land?"."""
    before = re.search(rf"\b(?:{said})(?: the| that)? {re.escape(task)}", words)
    return bool(before) or (words.count(" ") < 6 and not _ASKS_FOR_FACTS.match(words))


def _about_main(typed: str, words: str) -> Meaning | None:
    if (found := questions.about_main(words)) is None:
        return None
    if re.search(rf"\b(?:fix|unbreak|repair|check) {MAIN}(?: for me| now| asap)?\W*$", words):
        return found  # it has one owner, whom a task would duplicate
    if found.yes_if_red is None and requests.asked_for(typed[:_LONGEST], words):
        return None
    if QUESTION.search(words) or _SHOW_ME.match(words) or NEGATION.search(words):
        return found
    if re.search(rf"\b(?:{RED}|broke|down|busted|failed)\b", words):
        commit = _COMMIT.search(words)
        return Order("redmain report", {"sha": commit and commit[0]}, is_certain=False)
    return None if requests.reports_a_fault(words) else _hedged(words) or found


def _work_or_question(typed: str, words: str) -> Meaning | None:
    start, is_shown = typed[:_LONGEST], _SHOW_ME.match(words)
    if not is_shown and (title := requests.asked_for(start, words)):
        return WorkRequest(title)
    is_asked = is_shown or QUESTION.search(words)
    is_fault = requests.reports_a_fault(words)
    is_short = words.count(" ") < _FEW_WORDS and not (is_fault and "tasks" not in words)
    if (is_asked or is_short) and (found := questions.by_topic(words)):
        return found
    is_chat = re.match(r"(?:i|you|it|this|that|do not|never)\b", words) and words.count(" ") < 6
    if QUESTION.match(words) or is_chat:
        return None
    is_a_screen = re.match(r"(?:show|list) (?!me|us)\w+ \w+ \w", words)  # "show a spinner while…"
    describes = words.count(" ") > 3 and not (is_asked or _PERSONAL.search(words))
    is_work = is_fault or is_a_screen or describes or requests.reads_like_a_title(words)
    return WorkRequest(title) if is_work and (title := requests.title_of(start)) else None


def _hedged(words: str) -> Order | AboutIt | Lookup | None:
    """A statement among other words, such as "I think it's fixed", is only offered."""
    if NEGATION.search(words) or QUOTATION.search(words):
        is_about_it = re.search(r"\b(?:fixed|on it|take it|my fix)\b", words)
        return AboutIt(Gist.ASK, is_certain=False) if is_about_it else None
    sure = re.sub(
        r"\b(?:i think|i guess|i believe|maybe|probably|hopefully|looks like) ?", "", words
    )
    clauses = re.split(r"[,;.!?]+(?: |$)| - | and | but ", sure.replace("should be", "is"))
    clauses = [it.strip().removeprefix("is ") for it in clauses]
    stated = next(filter(None, map(statements.stated, clauses)), None)
    return stated and replace(stated, is_certain=False)


def _bare_verb(typed: str, *, reads: bool) -> Lookup | Order | None:
    """A command without its group, such as "list --state failed"."""
    if len(typed) > _LONGEST or (reads and not re.search(r"--|—|^\w+ help$", typed)):
        return None
    try:
        verb, arguments = parse(f"allocate {typed}")
    except Invalid:
        return None
    ids = str(arguments.get("ids") or arguments.get("id") or "").lower().replace(",", " ").split()
    if not all(re.fullmatch(r"`?[0-9a-f]+\W*", it) for it in ids):
        return None  # such as "cancel button does nothing"
    if verb.only_reads:
        return Lookup(verb.name, arguments)
    if reads and arguments.keys() <= {"title"}:
        return None
    return Order(verb.name, arguments, is_certain=False)
