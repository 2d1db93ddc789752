"""A task is a prompt, so nobody may write one for an agent that is trusted more than they are."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden
from onelane.bot.core.text import say, who
from onelane.bot.tasks.lookup import label
from onelane.bot.tasks.rows import Task


class Clearance(NamedTuple):
    """How far an actor is trusted, beside the agents that it may write for."""

    actor: Actor
    trust_of: Callable[[str], int]  # an agent's, by its name

    def require_for(self, task: Task) -> None:
        """To add this task, or to have any say in what its agent is told."""
        actor, demand = self.actor, task.terms.demand
        if actor.role is Role.ADMIN:
            return
        trust = max(demand.trust, self.trust_of(demand.target) if demand.target else 0)
        if trust > actor.trust:
            whose = who(demand.target or "") if trust > demand.trust else say("an agent")
            raise Forbidden(
                "“{}” is for {} with trust {}, and you have trust {}. Ask an admin, or use a token "
                "made with `--trust {}`.",
                *(task.title, whose, trust, actor.trust, trust),
            )
        if actor.confinement not in (None, demand.confinement):
            raise Forbidden(
                "“{}” would run outside `{}`, to which you are confined. Ask someone who is not.",
                *(task.title, actor.confinement),
            )

    def require_to_change(self, task: Task, wanted: Task, *, relinked: bool) -> None:
        """What a task waits for counts, since it is given that work and its notes."""
        if not relinked and replace(wanted, priority=task.priority) == task:
            return
        self.require_for(task)
        self.require_for(wanted)
        is_let_out = task.terms.demand.confinement not in (None, wanted.terms.demand.confinement)
        if is_let_out and self.actor.role < Role.ADMIN and self.actor.name != task.creator:
            raise Forbidden(
                "{} is confined to `{}`. Only {} or an admin may change that.",
                *(label(task), task.terms.demand.confinement, who(task.creator)),
            )
