"""The runs, and the figures that are printed for one."""

from collections import Counter
from dataclasses import replace

from tests.faults.delivery import checker
from tests.faults.delivery.audit import chains_in
from tests.faults.delivery.origin import MAIN
from tests.faults.delivery.run import DeliveryPlan
from tests.faults.delivery.scripts import BREAKING, ENDLESS, LANDER, chain

_REJECTED = (ENDLESS["rejected"],)
_FOR_A_LANDER = (chain(integrate=LANDER),)

TINY = DeliveryPlan(
    given=(
        chain("lose_wrapper forget_to_commit", integrate="pretend_to_land squash"),
        chain("ask commit", "exit_1 touch_up", integrate=""),
        chain("finish_without_hub", integrate=LANDER, after=(1,)),
        ENDLESS["crashing"],
    ),
    workers=3,
    landers=1,
    verify_seconds=0,
    at_pushes=("after kill",),
    seconds_a_fault=None,
    patience=120,
)

# For each sabotage, the promise that it must be seen to break, and its run.
SABOTAGED = {
    plan.sabotage: (promise, plan)
    for promise, plan in (
        (checker.LANDED, replace(TINY, sabotage="landing")),
        (checker.KEPT, replace(TINY, sabotage="edits", given=(chain("crash commit"),))),
        (checker.KEPT, replace(TINY, sabotage="rescue")),
        (checker.BOUNDED, replace(TINY, sabotage="rounds", given=_REJECTED, patience=40)),
        (checker.TOLD, replace(TINY, sabotage="telling")),
        (checker.GREEN, replace(TINY, sabotage="verify", given=(BREAKING,))),
        (checker.ONCE, replace(TINY, sabotage="twice", given=_FOR_A_LANDER)),
        (checker.NAMED, replace(TINY, sabotage="names", given=_FOR_A_LANDER)),
    )
}


def figures(audit, origin):
    chains, branches = chains_in(audit), origin.branches()
    runs = [run for it in chains for run in it.runs]
    written = {run.wrote for run in runs} - {None}
    taken_up = {mark for run in runs for mark in run.saw}
    taken_away = {run.wrote for run in runs if run.ending in checker.TAKEN_AWAY} - {None}
    landed = {f"onelane/{it.id}" for it in chains if it.is_done and it.lands}
    return {
        "seconds": round(audit.events[-1]["at"] - audit.events[0]["at"]),
        "faults": _counted(audit.faults),
        "chains and follow-ups": _counted(map(_fate, chains)),
        "with prerequisites": sum(bool(it.script["after"]) for it in chains),
        "runs": len(runs),
        "runs by act": _counted(run.act or "none declared" for run in runs),
        "runs by ending": _counted(run.ending for run in runs),
        "landers' leases by ending": _counted(r.ending for it in chains for r in it.landers_runs),
        "sent back by a lander": _counted(_sent_back(chains)),
        "marks written": len(written),
        "marks in main": len(written & origin.marks(branches[MAIN])),
        "marks of runs that expired or were cancelled": len(taken_away),
        "of those, not taken up by a later run": len(taken_away - taken_up),
        "moves of main": len(origin.moves()) - 1,
        "branches left after landing": len(landed & {*branches}),
        "times that a person was told": sum(it["kind"] == "told" for it in audit.events),
    }


def _fate(chain):
    if not chain.is_done:
        return "stopped"
    if chain.needed_no_change:
        return "no change"
    if chain.lands:
        return "landed by a lander" if chain.is_for_landers else "landed by a command"
    return "on a branch"


def _sent_back(chains):
    by_claims = ("with no cause", "failing together", "failing alone")
    for it in filter(lambda it: it.is_for_landers, chains):
        for lease in it.tasks[-1]["leases"]:
            if lease["outcome"] == "changes":
                is_conflict = "conflicts" in lease["evidence"]["data"]
                yield "a conflict" if is_conflict else by_claims[len(it.script["claims"])]


def _counted(things):
    return dict(Counter(things).most_common())
