"""Telling a request for work, or a report of a fault, and finding its title."""

import re

from onelane.bot.core.text import shortened
from onelane.handlers.slack.talk.sentences.wording import CLOSING, OPENING, QUESTION

_LONGEST_TITLE = 120

_SOMEONE = r"(?:you|u|we|some(?:one|body)|any(?:one|body)|an agent|one of the agents|the fleet)"
_AS_TASK = (
    r"(?:(?:add|create|make|open|file|queue|start|log) (?:a |an )?(?:new )?"
    r"(?:task|ticket|issue|job)(?: to| for|:| -)|(?:new )?(?:task|todo|to do|feature request):)"
)
_ASKING = (
    rf"(?:(?:can|could|would|will) {_SOMEONE}(?: mind)?|please|pls|plz|kindly|let'?s|go ahead and"
    rf"|(?:we|i|you|some(?:one|body)) (?:really |still |also |probably )*"
    rf"(?:needs? to|should|must|have to|ought to|gotta)|need to|time to|help (?:me|us)(?: to)?"
    rf"|(?:i|we)(?:'d| would)? (?:like|love|want|need) (?:{_SOMEONE} )?to"
    rf"|it(?:'d| would) be (?:\w+ )?(?:nice|good|great|useful|helpful) "
    rf"(?:to|if(?: {_SOMEONE}(?: could)?)?)|how about|why (?:don'?t we|not)|mind"
    rf"|(?:is it|would it be) possible to|any chance {_SOMEONE} (?:can|could)"
    rf"|(?:get|have|ask|tell) {_SOMEONE}(?: to)?|remember to|don'?t forget to"
    rf"|when you (?:get|have) a (?:chance|moment|minute|sec)|(?:just|also|maybe|quickly|now)(?= ))"
)
_LEAD = re.compile(rf"{OPENING}(?P<asks>(?:{_ASKING},? +)*)(?P<files>{_AS_TASK} *)?", re.IGNORECASE)
_NOT_WORK = re.compile(
    r"(?:tell|show|list|give|let (?:me|us)|remind|say|help|know|see|hear|not|do not|"
    r"don'?t|never|no|check (?:on|the status|what|who)|"
    r"merge(?: now| yet| to \w+| into \w+)?\W*$)\b|\W*$",
    re.IGNORECASE,
)
_VERBS = frozenset(
    """
    accept adapt add address adjust align allow analyse analyze annotate apply archive audit
    automate avoid backfill backport benchmark bring build bump cache cap catch centralise
    centralize change check clarify clean cleanup clear close collapse combine compress configure
    consolidate convert copy correct cover create cut debug decouple decrease dedupe deduplicate
    define deflake delete deploy deprecate design detect diagnose disable disallow display document
    downgrade draft drop emit enable encrypt enforce ensure escape evaluate expand explore export
    expose extend extract figure finish fix flatten format generate get guard handle harden hide
    hook honor honour ignore implement import improve include increase inline install instrument
    integrate introduce investigate keep let limit lint load localise localize lock log look lower
    make mark measure mention migrate mock modernise modernize move normalise normalize optimise
    optimize paginate parallelise parallelize parse patch persist pin polish port prepare preserve
    prevent print profile provide prune publish put raise re-enable rebase rebuild redesign redirect
    redo reduce refactor refresh regenerate reject release remove rename render reorder reorganise
    reorganize repair replace reproduce research reset resolve respect restore restrict restructure
    retry return revert review revise reword rework rewrite roll rotate run sanitise sanitize
    scaffold send separate set setup ship shorten shrink silence simplify skip sort speed split
    squash standardise standardize stop store strip support swap switch sync take teach test
    throttle tidy tighten track translate triage trim tune turn tweak unify unpin update upgrade
    upload use validate vendor verify warn wire work wrap write
    """.split()  # noqa: SIM905
)
_LABELLED = re.compile(
    r"(?:\[[\w /-]+\]|(?:bug|(?:bug|hot)?fix|feat|feature|docs?|chore|perf|refactor|tests?|ci|"
    r"build|rfc|proposal|request|idea|suggestion)(?:\([\w /.-]+\))?!?(?::|/| to ))",
    re.IGNORECASE,
)
_FAULT = re.compile(
    r"\b(?:broken|broke|breaks|bug|buggy|crash\w*|fail(?:s|ed|ing|ure)?|flaky|flakes|hangs?|"
    r"hanging|freez\w+|leak\w*|slow|times? out|timing out|timeouts?|\w*errors?|\w*exceptions?|"
    r"panics?|segfaults?|throws|raises|typos?|wrong|incorrect\w*|invalid|missing|outdated|stale|"
    r"out of date|regression|deadlock|race|unable to|ignore[sd]|[45]0\ds?|too \w+|no longer|"
    r"(?:does|do|will|can|is|are) not \w+|not work\w*|stopped work\w*|should|needs?|must|"
    r"support for|ability to|option to|would be (?:nice|good|great))\b"
)
_KIND_OF_WORK = re.compile(
    r"\b(?:clean-?up|refactor\w*|fixes|documentation|options?|improvements?|migration|upgrade|"
    r"redesign|rewrite|feature|endpoints?|adding|removing|updating)\b"
)
_WISH = re.compile(
    r"(?:we|i)(?: would|'d)? (?:need|want|like) (?:a|an|some|more|better|tests?|docs)\b"
)


def asked_for(typed: str, words: str) -> str | None:
    """The title of an instruction, such as "fix the login test" or "could you rename it?"."""
    lead, rest = _split(typed)
    first, *others = re.findall(r"[\w-]+", rest.lower()) or [""]
    if lead["files"] or _LABELLED.match(rest) or _WISH.match(words):
        return title_of(typed)
    if not others or _NOT_WORK.match(rest):
        return None
    is_asked = re.search(r"\b(?!just|also|maybe|quickly|now)\w", lead["asks"].lower())
    if (first in _VERBS and others[0] not in ("is", "was")) or (
        is_asked and not QUESTION.match(rest.lower())
    ):
        return title_of(typed)
    return None


def reads_like_a_title(words: str) -> bool:
    """It has an instruction after its start, or names a kind of work."""
    clauses = re.split(r"[,;:.] | - ", words)[1:]
    return bool(_KIND_OF_WORK.search(words)) or any(asked_for(it, it) for it in clauses)


def reports_a_fault(words: str) -> bool:
    return len(words.split()) > 2 and bool(_FAULT.search(words))


def title_of(typed: str) -> str | None:
    """Its first sentence, without the politeness."""
    line = next(iter(_split(typed)[1].splitlines()), "")
    sentence = re.split(r"(?<=\w\w\w[.?!]) +(?=[A-Z])", line, maxsplit=1)[0]
    title = re.sub(CLOSING, "", " ".join(sentence.split()), flags=re.IGNORECASE).rstrip(".?!,: ")
    if re.match(r"[a-z]+(?: |$)", title):
        title = title[0].upper() + title[1:]
    return shortened(title, _LONGEST_TITLE) or None


def _split(typed: str) -> tuple[re.Match[str], str]:
    typed = typed.strip()
    lead = _LEAD.match(typed.replace("’", "'"))  # noqa: RUF001
    assert lead is not None  # all of it is optional
    return lead, typed[lead.end() :].lstrip()
