"""Finding what "it" is in "I'm on it", and acting only if it can be nothing else."""

from itertools import islice

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.text import say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers import buttons, ownership
from onelane.bot.ownership.blockers.rows import Blockers, Episode
from onelane.bot.scheduling.state import Allocator
from onelane.handlers.slack.blockers.cards import episode_under
from onelane.handlers.slack.talk.answers import Response
from onelane.handlers.slack.talk.heard import Heard
from onelane.handlers.slack.talk.sentences.meanings import AboutIt, Gist, Lookup, Order

_MOST_CHOICES = 3

# For each gist: its button's word, and its verb for red main, for another blocker and for a task.
_VERBS = {
    Gist.TAKE: ("I'm on", "report", "report", "renew"),
    Gist.FIXED: ("Finish", "fixed", "clear", "done"),
    Gist.PR: ("Link the PR to", "pr", None, "renew"),
    Gist.RENEW: ("Still on", "renew", "renew", "renew"),
    Gist.RELEASE: ("Give up", "release", "release", "giveback"),
}
_LABELS = {"fixed": "I fixed", "clear": "Clear"}


def resolve(txn: Transaction, heard: Heard, said: AboutIt) -> Lookup | Order | Response:
    actor = heard.actor
    under = episode_under(txn.model, actor.address) if actor.address else None
    if under and said.names_main and under.branch_id is None:
        under = None
    if said.gist is Gist.ASK or actor.role is Role.READER:
        return _status(txn, under, declined=not said.is_certain)
    episodes = [under] if under else _episodes(txn, actor, said)
    choices = [*filter(None, (_on_blocker(txn, actor, it, said) for it in episodes))]
    if not (under or said.names_main):
        choices += _on_tasks(txn, actor, said)
    if not choices:
        return _status(txn, under, declined=True)
    # In some other thread, "it" is whatever that thread is about.
    is_placed = under or said.names_main or heard.thread_ts is None or _is_theirs(txn, heard)
    # Finishing a task sends its work onward, so that always takes a press.
    if len(choices) == 1 and said.is_certain and is_placed and choices[0].lease is None:
        return Order(choices[0].verb, choices[0].arguments)
    asked = "Is this what you mean?" if len(choices) == 1 else "Which do you mean?"
    offered = [replace(it, once=True) for it in choices[:_MOST_CHOICES]]
    shows_tasks = any(it.lease for it in offered)
    return Response(say("{} I have changed nothing yet.", asked), offered, shows_tasks)


def _status(txn: Transaction, episode: Episode | None, *, declined: bool) -> Lookup:
    group, target = buttons.target_of(txn.model, episode) if episode else ("redmain", {})
    return Lookup(f"{group} status", target, declined=declined)


def _episodes(txn: Transaction, actor: Actor, said: AboutIt) -> list[Episode]:
    """Red main first."""
    found = [
        it
        for it in txn.model[Blockers].episodes
        if it.tenant == actor.tenant and (it.branch_id is not None or not said.names_main)
    ]
    return sorted(found, key=lambda it: it.branch_id is None)


def _is_theirs(txn: Transaction, heard: Heard) -> bool:
    """Whether this is the thread in which they reported."""
    return any(it.address == heard.actor.address for it in txn.model[Blockers].reporters)


def _on_blocker(txn: Transaction, actor: Actor, episode: Episode, said: AboutIt) -> Button | None:
    word, for_main, for_others, _ = _VERBS[said.gist]
    verb = for_others if episode.branch_id is None else for_main
    is_owner = ownership.held_by(txn, episode, actor) is not None
    if verb is None or not (is_owner or said.gist is Gist.TAKE):
        return None
    if is_owner and said.gist is Gist.TAKE:
        verb = "renew"  # an owner's second report would say that the fix has failed
    label = f"{_LABELS.get(verb, word)} {shortened(episode.title, 50)}"
    arguments = {"number": said.pr} if said.pr else {}
    return buttons.on_episode(txn.model, episode, Button(label, verb, arguments))


def _on_tasks(txn: Transaction, actor: Actor, said: AboutIt) -> list[Button]:
    state = txn.model[Allocator]
    me = state.pools[actor.tenant].fleet.named.get(actor.name)
    word, *_, verb = _VERBS[said.gist]
    return [
        Button(
            f"{word} {task.key[:6]} {shortened(task.title, 40)}",
            f"allocate {verb}",
            {"id": task.key} | ({"pr": said.pr} if said.pr else {}),
            lease=lease.id,
        )
        for lease in islice(state.held_by(me) if me else (), _MOST_CHOICES)
        for task in [state.tasks[lease.task]]
    ]
