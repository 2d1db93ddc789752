"""Verbs on agents, and the worker protocol."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import (
    CURSOR,
    LANE,
    LIMIT,
    TENANT,
    Arg,
    Awaited,
    ForRuns,
    Kind,
    Verb,
    operand,
)
from onelane.handlers.commands.tasks.declarations import ID, STAGES
from onelane.handlers.commands.tasks.field_args import FIELD_ARGS

CONDITIONS = (
    *("checkout", "dirty_source", "missing_command"),
    *("expired_probe", "stale_deployment", "credentials"),
)

FENCE = Arg("fence", Kind.INTEGER, "The lease's fence.", bounds=(0, 2**62))
EVIDENCE = (
    Arg("notes", Kind.TEXT, "What happened, for whoever works on it next."),
    Arg("branch", Kind.LINE, "The branch that holds the work."),
    Arg("commit", Kind.SHA, "The full sha of the work, once it is published."),
    Arg("pr", Kind.PULL, "The pull request's number or URL."),
    Arg("evidence", Kind.PAIRS, "Anything else that is worth keeping."),
)
FINAL = Arg("final", Kind.FLAG, "Do not try it again.")

AGENT = operand("agent", Kind.NAME, "The agent's name; by default, yours.", required=False)
GENERATION = Arg("generation", Kind.WORD, "A value that is new each time that the worker starts.")
_OFFER = (
    Arg("slots", Kind.INTEGER, "How many tasks it runs at once.", bounds=(0, 10_000)),
    *(FIELD_ARGS[name] for name in ("platform", "arch", "hardware", "resources", "strength")),
    Arg("projects", Kind.WORDS, "Projects that it prefers. It may still be given others."),
    Arg("only_projects", Kind.WORDS, "The only projects that it works on; none means all."),
    Arg("repositories", Kind.WORDS, "Repositories that it has checked out, as owner/name."),
    Arg("stages", Kind.WORDS, "The stages that it does; none means all.", choices=STAGES),
)
LEASE_ID = operand("lease_id", Kind.INTEGER, "The lease.")._replace(bounds=(0, 2**62))
PROGRESS = (
    Arg(
        "usage",
        Kind.PAIRS,
        "The run's input_tokens, cached_tokens, output_tokens and dollars so far.",
    ),
    Arg("conversation", Kind.PAIRS, "The agent and session that a later run could continue."),
    Arg("activity", Kind.TEXT, "What it is doing now, in one line."),
)
_LEASE = (LEASE_ID, FENCE._replace(required=True), *EVIDENCE, *PROGRESS)
_REST = (
    Arg("rest_seconds", Kind.INTEGER, "The time to the reset, if known.", bounds=(0, 40 * 86_400)),
    Arg("rest_cause", Kind.WORD, "Why it rests.", choices=("limit", "credentials", "overloaded")),
)
CONDITION = Arg("condition", Kind.WORD, "What needs repair.", choices=CONDITIONS)
OUTCOME = Arg(
    "outcome",
    Kind.WORD,
    "How it ended.",
    required=True,
    choices=(
        *("completed", "failed", "cancelled", "returned", "refused", "unprepared"),
        *("changes", "question", "no_change", "superseded", "blocked", "resting", "over_budget"),
    ),
)
RESULT = (*_LEASE, OUTCOME, FINAL, CONDITION, *_REST)  # one item of a fetch's `results`


def _verb(spellings: str, summary: str, run: str, role: Role, *args: Arg) -> Verb:
    return Verb(tuple(spellings.split(", ")), summary, f"agents.{run}", role, (*args, TENANT))


def _ending(spellings: str, run: str, summary: str) -> Verb:
    return _verb(spellings, summary, f"protocol:{run}", Role.MEMBER, *_LEASE)


VERBS = (
    _verb(
        "task done, allocate done",
        "Complete a task that you hold. An admin can complete any.",
        "holding:done",
        Role.MEMBER,
        *(ID, *EVIDENCE, FENCE, LANE),
    ).stating("done"),
    _verb(
        "task fail, allocate fail",
        "Report that your attempt failed.",
        "holding:fail",
        Role.MEMBER,
        *(ID, *EVIDENCE, FINAL, FENCE, LANE),
    ).stating("failed"),
    _verb(
        "task giveback, allocate giveback",
        "Hand a task back, spending no attempt. An admin can take any back.",
        "holding:give_back",
        Role.MEMBER,
        *(ID, *EVIDENCE, FENCE, LANE),
    ).stating("returned"),
    _verb(
        "task changes, allocate changes",
        "Send a chain's work back to its author, as its reviewer or as a member.",
        "holding:changes",
        Role.MEMBER,
        *(ID, operand("notes", Kind.TEXT, "What must change."), *EVIDENCE[1:], FENCE, LANE),
    ).stating("changes"),
    _verb(
        "task ask, allocate ask",
        "Ask a person about a task that you hold. It waits for the answer, and spends no attempt.",
        "holding:ask",
        Role.MEMBER,
        *(ID, operand("notes", Kind.TEXT, "The question."), *EVIDENCE[1:], FENCE, LANE),
    ).stating("question"),
    _verb(
        "task no-change, allocate no-change",
        "End a task that you hold, and its chain, because nothing is needed.",
        "holding:no_change",
        Role.MEMBER,
        *(ID, operand("notes", Kind.TEXT, "Why not."), *EVIDENCE[1:], FENCE, LANE),
    ).stating("no_change"),
    _verb(
        "task renew, allocate renew",
        "Say that you are still on a task.",
        "holding:renew",
        Role.MEMBER,
        *(ID, *EVIDENCE, FENCE, LANE),
    )
    ._replace(runs_again=True)
    .open_to_runs(ForRuns.ON_ITS_OWN_LEASE),
    _verb(
        "agent join, allocate join",
        "Offer to take tasks, or change what you offer.",
        "registration:join",
        Role.MEMBER,
        AGENT,
        Arg("can", Kind.WORDS, "Your capabilities."),
        *(*_OFFER, LANE),
    )._replace(runs_again=True, as_agent=True),
    _verb(
        "agent leave, allocate leave",
        "Stop taking tasks, and hand back those that you hold.",
        "registration:leave",
        Role.MEMBER,
        *(AGENT, GENERATION, LANE),
    ),
    _verb(
        "agent drain, allocate drain",
        "Let an agent finish what it holds, and give it no more. A worker then exits.",
        "registration:drain",
        Role.MEMBER,
        *(AGENT, LANE),
    ),
    _verb(
        "agent resume, agent undrain, allocate undrain",
        "Undo a drain, or end a rest, while the agent is still here.",
        "registration:undrain",
        Role.MEMBER,
        *(AGENT, LANE),
    ),
    _verb(
        "task mine, agent mine, allocate mine",
        "List the tasks that you hold.",
        "registration:mine",
        Role.REPORTER,
        *(AGENT, LIMIT, CURSOR, LANE),
    ).reading(),
    _verb(
        "agent list, allocate agents",
        "List agents, with their load, their cost today and what they are doing.",
        "roster:listed",
        Role.REPORTER,
        *(LIMIT, CURSOR),
    ).reading(),
    _verb(
        "agent show, allocate agent",
        "Show what an agent is doing, and what it has cost.",
        "roster:show",
        Role.REPORTER,
        AGENT._replace(required=True, help="The agent's name."),
    ).reading(),
    _verb(
        "agent trust, allocate trust",
        "Set an agent's trust and confinement, in place of its token's.",
        "registration:trust",
        Role.ADMIN,
        AGENT._replace(required=True, help="The agent's name."),
        *(FIELD_ARGS["trust"], FIELD_ARGS["confinement"]),
        Arg("unconfined", Kind.FLAG, "It has no confinement."),
    ),
    _verb(
        "agent repaired, allocate repaired",
        "Say that an agent's repair observations have been dealt with.",
        "registration:repaired",
        Role.MEMBER,
        *(AGENT, LANE),
    ),
    _verb(
        "agent heartbeat",
        "Register a worker, or keep it fresh. This renews no lease.",
        "registration:heartbeat",
        Role.MEMBER,
        *(AGENT, GENERATION),
        Arg("capabilities", Kind.WORDS, "What it can do."),
        *_OFFER,
        Arg("lands", Kind.FLAG, "It is a lander, which holds many changes to one branch at once."),
        Arg("healthy", Kind.FLAG, "False while it should be given nothing new."),
        Arg("active", Kind.DATA, "The ids of the leases that it is working on."),
    )._replace(runs_again=True, as_agent=True, overtakes=True),
    _verb(
        "agent fetch",
        "Report results, and get the leases that the hub has made for a worker.",
        "protocol:fetch",
        Role.MEMBER,
        *(AGENT, GENERATION),
        Arg("results", Kind.DATA, "Objects with a lease_id, a fence and an outcome."),
        Arg("known", Kind.DATA, "The ids of leases to leave out of the answer."),
    )._replace(runs_again=True, as_agent=True, awaits=Awaited.WORK),
    _verb(
        "lease renew",
        "Extend a lease, and learn of edits to its task.",
        "protocol:renew",
        Role.MEMBER,
        *_LEASE,
    )
    ._replace(runs_again=True, overtakes=True)
    .open_to_runs(ForRuns.ON_ITS_OWN_LEASE),
    _verb(
        "lease complete", "Complete a lease's task.", "protocol:complete", Role.MEMBER, *_LEASE
    ).stating("done"),
    _verb(
        "lease fail", "Report a failed attempt.", "protocol:fail", Role.MEMBER, *_LEASE, FINAL
    ).stating("failed"),
    _verb(
        "lease return",
        "Hand a task back. It spends no attempt.",
        "protocol:hand_back",
        Role.MEMBER,
        *_LEASE,
        Arg("refused", Kind.FLAG, "It never started, for want of room."),
    ).stating("returned"),
    _verb(
        "lease unprepared",
        "Report a preparation failure. It spends no attempt.",
        "protocol:unprepared",
        Role.MEMBER,
        *_LEASE,
        CONDITION._replace(required=True),
    ).stating("failed"),
    _ending(
        "lease changes", "changes", "Send the work back to its author. Say why in --notes."
    ).stating("changes"),
    _ending("lease ask, lease question", "ask", "Ask a person the question in --notes.").stating(
        "question"
    ),
    _ending("lease no-change", "no_change", "End the chain, as nothing is needed.").stating(
        "no_change"
    ),
    _ending("lease superseded", "superseded", "Have --commit reviewed: it came after approval."),
    _ending("lease blocked", "blocked", "Hand a task back until main is green."),
    _verb(
        "lease resting",
        "Hand a task back because its model cannot be used. The worker gets nothing for a while.",
        "protocol:resting",
        Role.MEMBER,
        *(*_LEASE, *_REST),
    ),
    _ending("lease over-budget", "over_budget", "Hand a task back because a budget stopped it."),
)
