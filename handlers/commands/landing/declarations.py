"""The calls that only a lander makes."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.agents.declarations import AGENT, GENERATION
from onelane.handlers.commands.base.declare import TENANT, Arg, Kind, Verb


def _verb(name: str, summary: str, *args: Arg) -> Verb:
    run, every = f"landing.protocol:{name}", (AGENT, GENERATION, *args, TENANT)
    return Verb(
        (f"landing {name}",), summary, run, Role.MEMBER, every, runs_again=True, as_agent=True
    )


VERBS = (
    _verb(
        "report",
        "Renew a lander's leases, and say what it is verifying.",
        Arg("queue", Kind.DATA, "The ids of its leases, in the order stacked."),
        Arg("verifying", Kind.DATA, "For each run under way, the ids of the leases in it."),
    ),
    _verb(
        "begin",
        "Ask whether a lander may move the branch now.",
        Arg("leases", Kind.DATA, "Objects with a lease_id, a fence and a version.", required=True),
        Arg("commit", Kind.SHA, "What the branch is about to move to.", required=True),
    ),
)
