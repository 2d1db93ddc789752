"""The sentences that change state. Each must be the whole message."""

import re

from onelane.handlers.slack.talk.sentences.meanings import AboutIt, Gist, Lookup, Order
from onelane.handlers.slack.talk.sentences.wording import MAIN, PULL, RED, TASK_ID

_IS = r"(?: is| went| just went| has gone| has been| is gone)"
_SHA = r"(?:commit |sha )?`?(?P<sha>[0-9a-f]{7,64}|https?://[^\s?]+/commit/[0-9a-f]{7,64})`?"
_AT = rf"(?:,? (?:at|on|since|as of|from|after|by|in)|:| @) {_SHA}"
_IT = rf"(?:it|this|that|this one|that one|(?P<main>{MAIN}|the red))"
_FIX = r"(?:my |the |a )?fix(?: for (?P<main>main))?"

_REPORTS = [
    rf"{MAIN}{_IS} (?:still )?{RED}(?: again)?(?:{_AT})?",
    rf"{MAIN} (?:just )?broke(?: again)?(?:{_AT})?",
    rf"red main{_AT}",
    rf"{_SHA} (?:just )?broke {MAIN}",
]
_GISTS = {
    rf"(?:i am |we are )?(?:on|taking|fixing|working on|looking (?:at|into)) {_IT}": Gist.TAKE,
    rf"(?:i will |let me |i can )(?:take|fix|handle|own|grab|look (?:at|into)) {_IT}": Gist.TAKE,
    r"(?:i will|let me) (?:take a |have a )?look|looking(?: now)?": Gist.TAKE,
    rf"i (?:have )?got {_IT}|it is mine|dibs": Gist.TAKE,
    rf"(?:leave|give|assign) {_IT} (?:to|with) me": Gist.TAKE,
    rf"(?:i am )?still (?:on|fixing|working on) {_IT}": Gist.RENEW,
    rf"(?:{_IT} (?:is|has been) )?(?:now )?(?:fixed|resolved|done|cleared)": Gist.FIXED,
    rf"(?:i |we )?(?:have |just )*(?:fixed|finished) {_IT}|i am done|all done": Gist.FIXED,
    rf"{_FIX} (?:is|has) (?:merged|landed|in)|(?:i )?(?:merged|pushed) (?:the|a) fix": Gist.FIXED,
    rf"{_FIX}(?: is)?(?: up| ready)?(?: in| at|:)? {PULL}": Gist.PR,
    rf"(?:i )?(?:have )?(?:opened|raised|put up) {PULL} (?:with|for|as) the fix": Gist.PR,
    rf"{PULL} (?:is (?:my |the )fix|fixes {_IT})": Gist.PR,
    r"(?:my|the) pr is #?(?P<pr>\d{1,9})": Gist.PR,
    rf"i (?:give up(?: on it)?|can not (?:fix|take|do) {_IT})": Gist.RELEASE,
    rf"(?:i am )?(?:releasing|giving up on|dropping) {_IT}": Gist.RELEASE,
}
_DIGEST = r"(?:the |my |these |those )?(?:daily |morning )?(?:digests?|summary|summaries)"
_SWITCHES = {
    rf"(?:turn off|switch off|stop|stop sending(?: me)?|disable|mute|no more|unsubscribe(?: me)? "
    rf"from) {_DIGEST}|(?:turn |switch )?{_DIGEST} off|unsubscribe": "off",
    rf"(?:turn on|switch on|enable|subscribe(?: me)? to) {_DIGEST}"
    rf"|(?:turn |switch )?{_DIGEST} (?:back )?on": "on",
}

# What is said of a task, and the verb that does it.
ACTIONS = {
    "cancel|cancell?ing|stop|stopping|kill|abort|drop": "cancel",
    "retry|retrying|re-?run|restart|reopen|again|another (?:go|try|shot)": "retry",
    "approve|approving|land|ship|merge|lgtm|looks good": "approve",
    "resume|resuming|unhold|unpause|continue|off hold": "resume",
    "hold|pause|pausing|park": "hold",
}

_EVERYTHING = r"(?:everything|all(?: the)? (?:work|agents)|the (?:fleet|swarm|agents))"
_SWEEPING: dict[str, Order | Lookup] = {
    rf"(?:stop|pause|halt|hold) {_EVERYTHING}": Order(
        "blocker report", {"key": "pause", "stops": "all"}, is_certain=False
    ),
    rf"(?:resume|unpause|restart) {_EVERYTHING}": Lookup("blocker status", declined=True),
    r"(?:retry|re-?run) (?:all |everything |the )*(?:that )?(?:failed|failures)(?: tasks| ones)?": (
        Lookup("task finished", {"state": "failed"}, declined=True)
    ),
    r"(?:cancel|stop) (?:all (?:of )?)?my (?:tasks|work)": Lookup("task mine", declined=True),
}


def sweeping(words: str) -> Order | Lookup | None:
    """An order about all the work at once. It is no request for a task, and is never just done."""
    words = words.rstrip(".! ").removesuffix(" now")
    return next((it for said, it in _SWEEPING.items() if re.fullmatch(said, words)), None)


def stated(words: str) -> Order | AboutIt | None:
    words = words.rstrip(".! ")
    for pattern in _REPORTS:
        if match := re.fullmatch(pattern, words):
            return Order("redmain report", match.groupdict())
    for pattern, gist in _GISTS.items():
        if match := re.fullmatch(rf"(?:{pattern})(?: now)?", words):
            found = match.groupdict()
            return AboutIt(gist, names_main=bool(found.get("main")), pr=found.get("pr"))
    for pattern, switch in _SWITCHES.items():
        if re.fullmatch(pattern, words):
            return Order("allocate digest", {"switch": switch})
    for said, verb in ACTIONS.items():
        if match := re.fullmatch(rf"(?:go ahead and )?(?P<said>{said}) {TASK_ID}(?: now)?", words):
            # A short number may be a pull request's, and "ship" may not mean "approve".
            is_id = len(match["id"]) >= 4 and (not match["id"].isdigit() or "task" in words)
            is_verb = match["said"] in (verb, "stop", "pause")
            is_certain = is_verb and (is_id or len(match["id"]) >= 8)
            return Order(f"task {verb}", {"ids": match["id"]}, is_certain)
    return None
