"""Doing what a message means, and finding the words to answer with."""

from functools import partial

from msgspec.structs import replace

from onelane.bot.core.actors import Role
from onelane.bot.core.operations import InTurns, Later, Operation, Promised, answer_of
from onelane.bot.core.text import Text, command, duration, joined, lines, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.ownership.blockers.standing import Verdict
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.asking import decisions
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.blockers.target import Ruling
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command, require_role
from onelane.handlers.commands.stats.figures import Stats
from onelane.handlers.commands.tasks import holders
from onelane.handlers.commands.tasks.inbox import OpenDecisionList
from onelane.handlers.slack.markup import rendered
from onelane.handlers.slack.talk import nearest, needs, offers, pronouns
from onelane.handlers.slack.talk.answers import Response
from onelane.handlers.slack.talk.heard import Heard
from onelane.handlers.slack.talk.sentences.meanings import (
    AboutIt,
    Courtesy,
    Lookup,
    Meaning,
    Order,
    Unclear,
    WorkRequest,
)

_LONGEST_OFFER = 300  # of a command's arguments, which must fit in a button

_COURTESIES = {
    Courtesy.GREETING: say("Hello. Tell me what you want done, or ask how things stand."),
    Courtesy.THANKS: say("You're welcome."),
    Courtesy.NEVER_MIND: say("All right. I changed nothing."),
}


async def act(heard: Heard, meaning: Meaning, txn: Transaction) -> Promised[Response | None]:
    step = pronouns.resolve(txn, heard, meaning) if isinstance(meaning, AboutIt) else meaning
    match step:
        case Response():
            return step
        case Courtesy():
            asks = nearest.suggestions("", 3 if step is Courtesy.GREETING else 0)
            reply = Response(_COURTESIES[step], [it.button() for it in asks], is_refusal=True)
            return needs.or_an_answer(txn, heard, reply) if step is Courtesy.NEVER_MIND else reply
        case WorkRequest():
            require_role(BY_SPELLING["task add"], heard.actor)
            return needs.or_an_answer(txn, heard, await offers.offer(txn, heard, step.title))
        case Unclear():
            return needs.or_an_answer(txn, heard, await _nearest(txn, heard, step))
        case Order(is_certain=False):
            return await _ask_first(txn, heard, step)
        case Lookup(verb="task mine", arguments=named) if not named:
            if holders.find(txn, heard.actor, heard.actor.name) is None:  # so, those they asked for
                step = replace(step, verb="task list", arguments={"creator": heard.actor.name})
    run = Command(BY_SPELLING[step.verb], heard.actor, step.arguments)
    return await _answered(heard, step, run, txn)


def is_about_tasks(meaning: Meaning) -> bool:
    """As opposed to blockers, of which other organisations may hear. Only theirs have a status."""
    if not isinstance(meaning, Lookup | Order):
        return False
    verb = BY_SPELLING[meaning.verb]
    return not verb.status and verb.role > Role.READER


async def _answered(
    heard: Heard, step: Lookup | Order, run: Operation[Result], txn: Transaction
) -> Promised[Response | None]:
    outcome = await run(txn)
    if isinstance(outcome, InTurns):
        return outcome.then(lambda repeat: partial(_answered, heard, step, repeat))
    return Later(lambda: _response(txn, heard, step, answer_of(outcome)))


def _response(txn: Transaction, heard: Heard, step: Lookup | Order, result: Result) -> Response:
    shows_tasks = is_about_tasks(step) and heard.actor.role > Role.READER
    opening = _opening(txn, step, result) if isinstance(step, Lookup) else ""
    if isinstance(result, OpenDecisionList) and result.person == heard.actor.account:
        return needs.answer(txn, heard.actor, result)
    return Response(joined((opening, rendered(result)), " "), shows_tasks=shows_tasks)


def _opening(txn: Transaction, asked: Lookup, result: Result) -> Text:
    """The answer to the question as it was put, before the facts."""
    if asked.declined:
        return say("I changed nothing.")
    if asked.verb == "allocate stats" and isinstance(result, Stats) and result.cost is None:
        return say("No run has reported a cost.")
    if asked.yes_if_red is None or not isinstance(result, Ruling):
        return say("")
    if result.verdict is Verdict.GREEN:
        return say("No.") if asked.yes_if_red else say("Yes.")
    if result.blocker is not None and result.item is None:
        return say("No.") if result.verdict is Verdict.HELD or not asked.yes_if_red else say("")
    if result.verdict is Verdict.UNKNOWN or (result.sha is None and result.item is None):
        return say("")
    if not asked.yes_if_red:
        return say("No.")
    reds = (it for it in txn.model[Blockers].episode_on.values() if it.title == result.item)
    if red := next(reds, None):
        return say("Yes, for {}.", duration(txn.now - red.opened_at))
    return say("Yes.") if result.owner else say("")


async def _ask_first(txn: Transaction, heard: Heard, order: Order) -> Response:
    verb = BY_SPELLING[order.verb]
    require_role(verb, heard.actor)
    given = {name: value for name, value in order.arguments.items() if value is not None}
    typed = [
        str(given[arg.name]) if arg.positional else f"{arg.option} {given[arg.name]}"
        for arg in verb.args
        if arg.name in given
    ]
    spelling = next((it for it in verb.spellings if it.startswith("allocate ")), verb.name)
    line = " ".join([spelling, *typed])
    if len(line) > _LONGEST_OFFER:
        return Response(say("I changed nothing. To do it, send the command by itself."))
    label, subject = verb.name.split()[-1].capitalize(), say("")
    if isinstance(id := given.get(name := "ids" if "ids" in given else "id"), str) and id.isalnum():
        task = await lookup.task_named(txn, heard.actor.tenant, id.lower())
        given[name], subject = task.key, lookup.label(task)
        stage = chains.current(await lookup.stages_of(txn, task))
        own = [it for it in decisions.buttons(stage) if BY_SPELLING[it.verb] is verb]
        if own and verb.name == "task approve":  # of what is shown, however late it is pressed
            words = lines(say("I have changed nothing yet."), decisions.question(stage))
            return Response(words, own, shows_tasks=True, is_refusal=True)
    if given.get("stops") == "all":
        label = "Stop all work"
    button = Button(label, verb.name, given, style="primary", once=True)
    opening = "I have changed nothing yet"
    if verb.name == "redmain report":
        opening, button = (
            "I have not reported that",
            Button("Report red", verb.name, given, once=True),
        )
    words = say("{}. If you mean it, press *{}* or say {}.", opening, button.label, command(line))
    return Response(lines(words, subject), [button], is_about_tasks(order), is_refusal=True)


async def _nearest(txn: Transaction, heard: Heard, unclear: Unclear) -> Response:
    offer = None
    if unclear.title and heard.actor.role > Role.READER:
        offer = await offers.offer(txn, heard, unclear.title)
    asks = nearest.suggestions(unclear.words, 2 if offer else 3)
    words = nearest.described(unclear.words, asks, could_be_work=offer is not None)
    buttons = [*(offer.buttons if offer else ()), *(it.button() for it in asks)]
    return Response(words, buttons, is_refusal=True)
