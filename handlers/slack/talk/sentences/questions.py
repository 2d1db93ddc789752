"""Questions about main, tasks and the fleet, by what they mention. The first topic to fit wins."""

import re

from onelane.handlers.slack.talk.sentences.meanings import AboutIt, Gist, Lookup
from onelane.handlers.slack.talk.sentences.wording import MAIN, NEGATION, QUESTION

_WHO = r"who(?: owns| has| has got| is on| is fixing| is got| is working on| is handling)"
_KEY = r"`?(?P<key>[a-z]\w*[-_.]\w+(?:[-.]\w+)*)`?"
_FLEET = r"(?:agents?|workers?|fleet|swarm|bots|landers?|lanes?|slots?)"
_BAD = r"red|broken|failing|down|busted|broke|failed"
_GOOD = r"green|ok|okay|fine|good|healthy|passing|passed|fixed|clear|clean|safe|stable|back|up"
_THE_BRANCH = re.compile(
    r"\b(?:main|master|trunk)\b(?! (?:page|menu|screen|window|thread|loop|function|file|module|"
    r"nav\w*|readme|class|view|entry|problem|issue|reason))(?!\.\w)"
    rf"|(?:^|\b(?:the|our|is|was|did|has|with|broke|fix|fixing|about|of) )(?:ci|build|pipeline)\b"
    rf"(?=\W*$| (?:is|was|has|looks?|looking|seems|still|status|doing|not|now|yet|on main|{_BAD}|"
    rf"{_GOOD}|recovered|pass|fail)\b)|\b(?:red|broken) (?:build|ci)\b"
    r"|\b(?:is it|are we|it is) (?:still |all )?(?:red|green)\b"
)
_MERGING = re.compile(
    r"(?:\b(?:(?:can|may|could|should) (?:i|we)|"
    r"(?:safe|ok|okay|good|clear|allowed|fine|free) to)|^to)"
    r" (?:\w+ )?(?:merg|push|land|ship|deploy)"
)
_MERGE_HOLD = re.compile(
    r"\bmerg(?:es?|ing) (?:\w+ )?(?:freeze|frozen|blocked|open|allowed|paused|on hold)"
    r"|\bwhy can not (?:i|we) (?:merge|push)|\b(?:blocking|off on|hold|holding) merg(?:es|ing)\b"
)
_ABOUT_IT = re.compile(
    rf"(?:{_WHO}|is (?:any|some)one (?:on|fixing|looking at|working on)) (?:this|it|that)(?: one)?"
    r"|(?:(?:no|nope|hmm|but),? )?(?:(?:is|was|has|did) )?(?:(?:it|this|that) )?"
    r"(?:(?:is|been|still|get|not) )*(?:fixed|broken|resolved|red|failing)(?: yet| now)?"
    r"|(?:has|did) (?:any|some)one (?:picked|pick|taken?) (?:this|it|that)(?: up)?"
    r"|who owns the red|who broke it|what broke"
)
_NAMED = {
    rf"(?:{_WHO} |is ){_KEY}(?: still)?(?: open| down| blocking us)?": "blocker status",
    rf"what is {_KEY.replace('key', 'agent')} (?:doing|working on|up to)": "task mine",
}
_BY_TITLE = re.compile(
    r"(?:how is|where is|where are we (?:on|with)|what happened (?:to|with)|(?:what is the )?"
    r"status (?:of|on)|any (?:news|updates?|progress) on|did|has|is|who is (?:working )?on) "
    r"(?:the|my|our) (?P<words>.+?)(?: (?:task|fix|work|change|ticket|one))?"
    r"(?: going| coming along| doing| land| landed| merged| done| finished| finish)?(?: yet)?"
)
_TOPICS: dict[str, Lookup] = {
    r"^help\b|what (?:else )?(?:can|do) (?:you|i) (?:do|ask|say)|(?:who|what) are you$|\bcommands\b"
    r"|how (?:do|does|can|to) (?:i |this (?:\w+ )?|it |you )?"
    r"(?:use|work|add|create|get started|report)|\bneed (?:some )?help|you help|"
    r"\bcapabilit|what is this$|where do i (?:start|begin)": Lookup("help"),
    r"\bneeds? (?:me|us|my|our|a person|a human|attention|approv|an? answer|a decision|review)"
    r"|\b(?:waiting|waits|blocked) (?:on|for) (?:me|us|my|a person|a human|approv|an answer)"
    r"|\b(?:anything|something|what is there) for me\b|\b(?:need|want)\w* (?:\w+ )?from me|approv"
    r"|\b(?:questions?|decisions?|inbox)\b|\b(?:should i|i need to|i have to) "
    r"(?:do|look|decide|review)|you need me|am i blocking": Lookup("task decisions"),
    r"\bmy (?:own )?(?:work|tasks?|stuff|plate|queue|requests?)\b|\bmine\b|what am i\b|to me$"
    r"|what do i (?:have|hold|own)|i (?:asked|ask) for": Lookup("task mine"),
    r"\b(?:costs?|costing|spen[dt]|spending|budgets?|tokens?|dollars|money|bill|burn\w*|expensive)\b"
    r"|how much": Lookup("allocate stats"),
    r"\b(?:digest|summary|summari[sz]e|recap|catch me up|standup|i miss(?:ed)?)\b"
    r"|what (?:has )?happened": Lookup("allocate digest"),
    r"\b(?:alarms?|alerts?|on fire|warnings?)\b": Lookup("alarms"),
    r"\bblockers?\b|blocking (?:us|work|everyone)|are we blocked": Lookup("blocker status"),
    r"\b(?:stuck|blocked|stalled|held|on hold|parked|stranded|jammed|holding \w+ up|holding up)\b"
    r"|\bnothing (?:is )?(?:running|moving|happening|starting)"
    r"|(?:not|slow to) (?:\w+ )?(?:start|running|moving|starting)": Lookup("task stuck"),
    r"\b(?:fail\w*|broke|went wrong|errors?|errored|crashed)\b": Lookup(
        "task finished", {"state": "failed"}
    ),
    r"\b(?:land(?:ed)?|merged|ship(?:ped)?|finish(?:ed)?|done|completed?|went in)\b": Lookup(
        "task finished", {"state": "done"}
    ),
    r"\b(?:capacity|short of|short on|enough|more agents|bottleneck)\b": Lookup(
        "allocate capacity"
    ),
    r"\b(?:stats|statistics|throughput|metrics|numbers|velocity|how fast)\b": Lookup("stats"),
    rf"\b{_FLEET}\b|\b(?:who|anyone|everyone)\b.*\b(?:free|busy|idle|online|offline|available|"
    r"around|working|doing|up to)\b": Lookup("agent list"),
    r"\b(?:running|in progress|in flight|under ?way|active|ongoing|being worked on|working on|"
    r"in review|wip)\b": Lookup("task list", {"state": "leased"}),
    r"\b(?:ready|next|queued?|upcoming|pick up|work on)\b": Lookup("task ready"),
    r"\bprojects?\b": Lookup("project list"),
    r"\b(?:tasks?|backlog|open|left|remaining|outstanding|pending|waiting|todo|to do)\b|^list$": (
        Lookup("task list")
    ),
    r"\b(?:status|overview|sitrep|progress|updates?|news|latest|situation|health\w*)\b"
    r"|going on|happening|what is (?:up|new)|how (?:are|is) (?:we|things|it|everything)"
    r"|where (?:are we|do (?:we|things) stand)|(?:all|everything) (?:ok|okay|good|fine)"
    r"|anything (?:wrong|new|broken)|any (?:problems|issues)|^ping$|you (?:there|alive|up)": (
        Lookup("allocate status")
    ),
}
_SPANS = {
    r"\b(?:last|past) (\d{1,3}) ?([hd])": r"\1\2",
    r"\b(?:last|past) hour\b": "1h",
    r"\bweek\b": "7d",
    r"\bmonth\b": "30d",
    r"\byesterday\b": "2d",
    r"\b(?:today|overnight|last night|this morning)\b": "1d",
}
_TAKE_A_SPAN = ("task finished", "allocate stats", "stats")


def names_main(words: str) -> bool:
    return bool(_THE_BRANCH.search(words))


def about_main(words: str) -> Lookup | None:
    if _MERGE_HOLD.search(words):
        return Lookup("redmain status")
    if _MERGING.search(words):
        return Lookup("redmain status", yes_if_red=False if QUESTION.search(words) else None)
    if not names_main(words):
        return None
    if re.search(r"\b(?:landed|merged|went in)", words) and words.startswith("what"):
        return None
    if re.search(r"\b(?:how often|how many times|stats)\b", words):
        return Lookup("redmain stats")
    asked = re.fullmatch(
        rf"(?:is )?{MAIN}(?: is)? (?:still |currently )?(?:(?P<bad>{_BAD})|{_GOOD})"
        r"(?: yet| again| now| right now)?\W*",
        words,
    )
    wants_a_yes = asked and (words.startswith("is ") or "?" in words) and not NEGATION.search(words)
    return Lookup(
        "redmain status", yes_if_red=bool(asked["bad"]) if asked and wants_a_yes else None
    )


def exactly(words: str) -> Lookup | AboutIt | None:
    bare = words.rstrip("?.!, ")
    if _ABOUT_IT.fullmatch(bare):
        return AboutIt(Gist.ASK)
    for pattern, verb in _NAMED.items():
        if match := re.fullmatch(pattern, bare):
            return Lookup(verb, match.groupdict())
    return None


def by_topic(words: str) -> Lookup | None:
    bare = words.rstrip("?.!, ")
    titled = _BY_TITLE.fullmatch(bare)
    if titled and not _topic_of(titled["words"]):
        every_state = "open,leased,done,failed"
        return Lookup("task list", {"matching": titled["words"], "state": every_state})
    if (found := _topic_of(bare)) and found.verb in _TAKE_A_SPAN:
        for pattern, span in _SPANS.items():
            if match := re.search(pattern, bare):
                return Lookup(found.verb, found.arguments | {"since": match.expand(span)})
    return found


def _topic_of(words: str) -> Lookup | None:
    return next((found for pattern, found in _TOPICS.items() if re.search(pattern, words)), None)
