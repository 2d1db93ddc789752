"""Plain mentions, read by fixed patterns.

Only a whole message that is one flat statement reports anything. A question, a negation, a hedge or
a quotation has words or marks that those patterns lack, so it can only reach a verb that reads.
"""

import re
from functools import partial

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid
from onelane.bot.core.operations import Operation, Promised
from onelane.bot.core.text import COMMANDS
from onelane.bot.core.transaction import Transaction
from onelane.bot.ownership.blockers import buttons
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.parse import unwrapped
from onelane.handlers.slack.cards import episode_under

_LONGEST = 400

_GREETING = re.compile(r"(?:(?:hey|hi|hello|fyi|heads[ -]up|please)\b[ ,:!-]*)*")
_MAIN = r"(?:the )?(?:main|master|trunk|ci|build)(?: branch| build)?"
_IS = r"(?: is|'s| went| just went| has gone| has been)"
_RED = r"(?:red|broken|failing)"
_SHA = r"(?:commit |sha )?`?(?P<sha>[0-9a-f]{7,64}|https?://[^\s?]+/commit/[0-9a-f]{7,64})`?"
_AT = rf"(?:,? (?:at|on|since|as of|from|after|by|in)|:| @) {_SHA}"
_ID = r"(?:task )?`?(?P<id>[0-9a-f]{2,14})`?"
_WHO = r"who(?: owns| has|'s on| is on|'s fixing| is fixing|'s got| is working on|'s working on)"
_WAITING = r"(?:stuck|waiting|blocked|held|unclaimed|running|moving|starting|started|ready)"

_REPORTS = [
    rf"{_MAIN}{_IS} (?:still )?{_RED}(?: again)?(?:{_AT})?",
    rf"{_MAIN} (?:just )?broke(?: again)?(?:{_AT})?",
    rf"red main{_AT}",
    rf"{_SHA} (?:just )?broke {_MAIN}",
]
_QUESTIONS = {
    rf"why(?: is| isn't|'s| hasn't| has)? {_ID}(?: still| not)*(?: {_WAITING})?": "allocate why",
    rf"what(?:'s| is) (?:blocking|holding up) {_ID}": "allocate why",
    rf"{_WHO} (?:red )?{_MAIN}": "redmain status",
    rf"{_WHO} {_ID}": "allocate show",
    rf"(?:{_WHO} |is )`?(?P<key>\w+[-_.]\w+(?:[-.]\w+)*)`?(?: still)?(?: open)?": "blocker status",
    r"what(?:'s| is) (?:ready|next)": "allocate ready",
    r"what(?:'s| is) (?:blocked|blocking us)|any blockers": "blocker status",
    r"what(?:'s| is) mine|what am i (?:working )?on|my (?:work|tasks)": "allocate mine",
    r"who(?:'s| is) (?:free|busy|online)": "allocate agents",
}
_ABOUT_THIS = re.compile(rf"(?:{_WHO}|is (?:any|some)(?:one|body) on) (?:this|it|that)(?: one)?")
_ABOUT_MAIN = re.compile(rf"\b{_MAIN}\b")
_NOT_A_STATEMENT = re.compile(
    r"\?|n't\b|\b(?:not|no|never|isnt|green|fixed)\b|^(?:is|was|has|did|why|who|what|how|can)\b"
)


def understood(typed: str, actor: Actor) -> Operation[Result] | None:
    words = " ".join(unwrapped(typed).lower().replace("’", "'").split())  # noqa: RUF001
    if len(words) > _LONGEST or words.split(" ")[0].strip("/`") in COMMANDS:
        return None  # a command, whose own error is the better answer
    words = _GREETING.sub("", words, count=1)
    for pattern in _REPORTS:
        if match := re.fullmatch(pattern, words.rstrip(".! ")):
            return Command(BY_SPELLING["redmain report"], actor, match.groupdict())
    bare = words.rstrip("?.!, ")
    if _ABOUT_THIS.fullmatch(bare):
        return partial(_who_owns_this, actor)
    for pattern, verb in _QUESTIONS.items():
        if match := re.fullmatch(pattern, bare):
            return Command(BY_SPELLING[verb], actor, match.groupdict())
    return _loosely(words, actor) if _ABOUT_MAIN.search(words) else None


def _loosely(words: str, actor: Actor) -> Command | None:
    if _NOT_A_STATEMENT.search(words):
        return Command(BY_SPELLING["redmain status"], actor, {})
    if re.search(rf"\b(?:{_RED}|broke)\b", words):
        raise Invalid(
            "I have not reported that. To report it, say only “main is broken at SHA”, "
            "or `/redmain report SHA` and then what you saw."
        )
    return None


async def _who_owns_this(actor: Actor, txn: Transaction) -> Promised[Result]:
    """Under a card, "this" is its blocker. Anywhere else it is red main."""
    episode = actor.address and episode_under(txn.model, actor.address)
    group, target = buttons.target_of(txn.model, episode) if episode else ("redmain", {})
    return await Command(BY_SPELLING[f"{group} status"], actor, target)(txn)
