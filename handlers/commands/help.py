"""Help, from the declarations."""

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import NotFound
from onelane.bot.core.text import Text, command, lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.handlers.commands.base.declare import Verb
from onelane.handlers.commands.base.everyday import EVERYDAY
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.catalog import BY_SPELLING, VERBS


class Help(Result, frozen=True, kw_only=True):
    message: Text

    def describe(self) -> Text:
        return self.message


async def show(txn: Transaction, actor: Actor, topic: str = "") -> Help:
    topic = topic.lower().lstrip("/")
    if not topic:
        return Help(message=_OVERVIEW)
    group = {
        verb.name: _summary(verb, spelling)
        for verb in VERBS
        if (spelling := next((s for s in verb.spellings if s.startswith(f"{topic} ")), None))
    }
    if group:
        first = [group.pop(name) for name in EVERYDAY if name in group]
        rest = ["Less often:" if first else "", *group.values()]
        ending = say("Add `--help` to any of them for its options.")
        return Help(message=lines(*first, *rest, ending))
    if verb := BY_SPELLING.get(topic):
        options = (say("• `{}` {}", arg.usage.strip("[]"), arg.help) for arg in verb.args)
        return Help(message=lines(_summary(verb, topic), *options))
    raise NotFound("There is no command `{}`. {}", shortened(topic, 40), _OVERVIEW)


def _summary(verb: Verb, spelling: str) -> Text:
    operands = (arg.usage for arg in verb.args if arg.positional)
    return say("{} {}", command(" ".join([spelling, *operands])), verb.summary)


_OVERVIEW = say(
    "I give tasks to coding agents, see their work onto main, and keep one owner on a red main.\n"
    "In Slack, mention me or write to me in ordinary words:\n"
    "• Ask for work: “please fix the login test”\n"
    "• Ask about it: “what needs me?”, “what's stuck?”, “what landed today?”, “who's free?”\n"
    "• Main: “can I merge?”, “main is broken at abc1234”, “I'm on it”, “my fix is PR #4”\n"
    "For every command, see `/allocate help`, `/redmain help` or `/blocker help`."
)
