"""The promises of delivery, as functions of origin and of what the API said.

Work is compared by its marks, so a merge, a rebase and a squash are all alike, and none of the
product's own reasoning about commits is trusted. The bounds are those that the manual states.
"""

from collections import Counter, defaultdict
from itertools import pairwise

from tests.faults.checker import Violation
from tests.faults.delivery.audit import chains_in
from tests.faults.delivery.origin import MAIN

LANDED = "done means that the approved commit is in main"
GREEN = "every commit that main pointed at passes verify"
ONCE = "each change lands exactly once"
NAMED = "each landed commit names its task"
KEPT = "no work is lost"
BOUNDED = "no loop is unbounded"
TOLD = "each stop tells one person"
RESUMES = "work resumes"

# Its wrapper may still be saving when the next run starts, so its work need only reach origin.
TAKEN_AWAY = ("expired", "cancelled")

_LOOPS = {
    "changes": "rounds",
    "superseded": "approvals overtaken",
    **dict.fromkeys(("failed", "expired"), "attempts"),
    **dict.fromkeys(("returned", "refused", "unprepared", "revoked"), "unspent endings"),
    "question": "questions",
}
# The most times that each can happen before a person acts. Three rounds take four rejections.
_MOST = {"rounds": 4, "approvals overtaken": 5, "attempts": 3, "unspent endings": 5, "questions": 1}
_MOST["drops"] = 10
_DROPS = ("expired", "returned", "refused", "unprepared", "revoked")  # by a lander
_OF_THE_CHAIN = ("rounds", "approvals overtaken")
_BY_A_PERSON = ("resumed", "approved", "retried")
_DEEPEST_FOLLOW_UP = 3
_SECONDS_AROUND_A_COMMAND = 60  # for git, and for a hub that is down


def check(audit, origin):
    chains = chains_in(audit)
    named = {chain.name: chain for chain in chains}
    branches, moves = origin.branches(), origin.moves()
    on_origin = frozenset().union(*map(origin.marks, branches.values()))
    in_main = origin.marks(branches[MAIN])
    findings = [(KEPT, _rewinds(origin, moves)), (BOUNDED, _deep_follow_ups(chains))]
    findings.append((GREEN, _unverified(origin, moves)))
    naming, decisions = origin.naming(), _decisions(chains)
    for chain in chains:
        # A command may land a chain as its several commits. A lander makes one.
        commits = naming.get(chain.id, ()) if chain.is_for_landers else ()
        prerequisites = [named[name] for name in chain.script["after"]]
        of_the_chain = {
            LANDED: [*_unlanded(chain, origin, moves), *_unreviewed(chain, origin, in_main)],
            ONCE: _repeated(chain, commits),
            NAMED: _unnamed(chain, commits, origin, in_main),
            KEPT: [*_lost(chain, on_origin), *_dropped(chain), *_missed(chain, prerequisites)],
            BOUNDED: [
                *_overruns(chain, decisions),
                *_long_runs(chain, audit),
                *_unended(chain, prerequisites),
            ],
            RESUMES: _unfinished(chain),
        }
        findings += ((k, [f"{chain}: {it}" for it in found]) for k, found in of_the_chain.items())
    findings.append((TOLD, untold(audit)))
    return [Violation(promise, it) for promise, found in findings for it in found]


def untold(audit):
    """A message may be sent twice, if the hub is killed as it sends. It may not be left out."""
    stops = Counter(it["task_id"] for it in audit.events if it["kind"] in ("held", "failed"))
    told = defaultdict(list)
    for event in audit.events:
        if event["kind"] == "told":
            told[event["task_id"]].append(event["details"]["person"])
    # A follow-up that arrives held is news about the task that added it.
    stops.update({it["parent"]["task_id"] for it in audit.tasks if it["hold_kind"] == "approval"})
    for task in audit.tasks:
        id, people = task["id"], told[task["id"]]
        if len(people) != stops[id] or len(set(people)) > 1:
            yield f"{id} stopped {stops[id]} times, and those told were {people}"
        elif people and len(_advice(audit.messages.get(people[0], ()), id)) < stops[id]:
            yield f"{id} stopped {stops[id]} times; {people[0]} was not sent as many ways forward"
        elif task["hold_kind"] and not (people or task["hold_kind"] == "approval"):
            yield f"{id} is held, and nobody was told"


def _unlanded(chain, origin, moves):
    if not (chain.is_done and chain.lands):
        return
    if chain.needed_no_change:
        if chain.runs[-1].act not in ("need_no_change", None) or any(r.wrote for r in chain.runs):
            yield "it ended as needing no change, which its author did not find"
        return
    work = chain.own(origin.marks(chain.approved)) if chain.approved else None
    then = [move for move in moves if move.at <= chain.done_at][-1]
    if not work:
        yield f"it is done, and origin has no work in its approved commit, {chain.approved}"
    elif missing := work - origin.marks(then.commit):
        yield f"it was done while main lacked {sorted(missing)}"


def _unreviewed(chain, origin, in_main):
    """The hub's word on what was approved is held against the reviewer's own."""
    verdicts = [it for it in chain.runs if it.ending in ("completed", "changes")]
    approvals = [it for it in verdicts if it.stage == "review" and it.ending == "completed"]
    rejections = [it for it in verdicts if it.act and it.ending == "changes"]
    for approval in approvals:
        if approval.act in (None, "reject", "exit_1", "crash", "hang", "ask"):
            yield f"{approval} counted as an approval"
        for rejection in rejections:
            if rejection.lease < approval.lease and rejection.left == approval.saw:
                yield f"{approval} was offered what {rejection} had sent back"
    reviewed = chain.own(approvals[-1].left) if approvals else set()
    if chain.approved and chain.own(origin.marks(chain.approved)) != reviewed:
        yield f"its approved commit, {chain.approved}, is not what a reviewer left"
    if extra := chain.own(in_main) - reviewed:
        yield f"main has {sorted(extra)}, which no reviewer approved"


def _unverified(origin, moves):
    for commit in dict.fromkeys(it.commit for it in moves):
        if objection := origin.objection_to(commit):
            yield f"main pointed at {commit}, which fails with {objection}"


def _repeated(chain, commits):
    if len(commits) > 1:
        yield f"it landed as each of {[commit for commit, _ in commits]}"
    elif commits and not chain.is_done:
        yield f"it landed as {commits[0][0]}, and is not done"
    elif commits and chain.landed_as != commits[0][0]:
        yield f"it landed as {commits[0][0]}, and the hub says {chain.landed_as}"


def _unnamed(chain, commits, origin, in_main):
    added = (origin.marks(commit) - origin.marks(parent) for commit, parent in commits)
    if chain.is_for_landers and (rest := chain.own(in_main).difference(*added)):
        yield f"{sorted(rest)} came to main in no commit that names it"


def _rewinds(origin, moves):
    for earlier, later in pairwise(moves):
        if gone := origin.marks(earlier.commit) - origin.marks(later.commit):
            yield f"main lost {sorted(gone)} when it moved to {later.commit}"


def _lost(chain, on_origin):
    for run in chain.runs:
        if run.wrote and run.wrote not in on_origin:
            yield f"what {run} wrote is on no branch of origin"


def _dropped(chain):
    """Each run starts from all that was handed over before it."""
    handed_over = set()
    for run in filter(lambda it: it.act, chain.runs):
        if missing := handed_over - run.saw:
            yield f"{run} started without {sorted(missing)}"
            handed_over -= missing
        if run.ending not in TAKEN_AWAY:
            handed_over |= chain.own(run.left)


def _missed(chain, prerequisites):
    for prerequisite in prerequisites:
        results = [it for it in prerequisite.runs if it.ending == "completed" and it.act]
        needed = prerequisite.own(results[-1].left) if results else set()
        for run in chain.runs:
            if run.act and not (prerequisite.is_done and needed <= run.saw):
                yield f"{run} started without the work of {prerequisite}"


def _decisions(chains):
    """When a lander landed a change, or sent one back."""
    runs = (run for it in chains for run in it.landers_runs)
    return [it.ended for it in runs if it.ending in ("completed", "changes", "superseded")]


def _overruns(chain, decisions):
    times, landers_runs = Counter(), {it.lease: it for it in chain.landers_runs}
    for event in chain.events:
        kind, task = event["kind"], event["task_id"]
        run = landers_runs.get(event["details"].get("lease"))
        if kind in _BY_A_PERSON:
            times.clear()
        elif kind in ("reopened", "refunded"):  # a new round, or a quota wall: a fresh set
            del times["attempts", task], times["unspent endings", task], times["drops", task]
        elif run and event["details"].get("ending") in _DROPS:
            was_getting_on = any(run.began < it <= run.ended for it in decisions)
            times["drops", task] = 0 if was_getting_on else times["drops", task] + 1
        elif loop := _LOOPS.get(event["details"].get("ending")):
            times[loop, None if loop in _OF_THE_CHAIN else task] += 1
        elif kind == "leased":
            for (loop, _), number in times.items():
                if number >= _MOST[loop]:
                    yield f"it ran again after {number} {loop}, though nobody had acted"
                    return


def _long_runs(chain, audit):
    for run in chain.runs:
        if run.ended and run.ended - run.began > audit.timeout + _SECONDS_AROUND_A_COMMAND:
            yield f"{run} lasted {run.ended - run.began:.0f} s"


def _deep_follow_ups(chains):
    parents = {it.id: (it.tasks[0]["parent"] or {}).get("task_id") for it in chains}
    for chain in chains:
        depth, id = 0, chain.id
        while id := parents.get(id):
            depth += 1
        if depth > _DEEPEST_FOLLOW_UP and chain.runs:
            yield f"{chain}: it ran, though it is a follow-up {depth} deep"


def _unended(chain, prerequisites):
    is_waiting = not all(it.is_done for it in prerequisites)
    if not (chain.is_done or is_waiting or any(map(_is_stopped, chain.tasks))):
        yield f"it was still going at the end, after {len(chain.runs)} runs"


def _is_stopped(task):
    return task["state"] in ("failed", "cancelled") or task["hold_kind"] is not None


def _advice(messages, id):
    return [text for text in messages if f"`{id}`" in text and "`/allocate " in text]


def _unfinished(chain):
    if not (chain.is_done or chain.script["is_endless"]):
        yield "its commands would have finished it, and it is not done"
