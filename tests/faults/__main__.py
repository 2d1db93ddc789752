"""The long runs: `python -m tests.faults`. It exits 1 on a violation, or a sabotage unnoticed."""

import argparse
import asyncio
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from tests.faults import checker
from tests.faults.delivery import checker as delivery_checker
from tests.faults.delivery import plans as delivery_plans
from tests.faults.delivery import run as delivery
from tests.faults.history import History
from tests.faults.launcher import SABOTAGES
from tests.faults.leases import Leases
from tests.faults.run import BRIEF, Plan, run
from tests.support.cluster import binaries

_SHOWN = 5
_BROKEN_BY = {
    "fence": "no stale fence is accepted",
    "commit": "no acknowledged write is lost",
    "board": "one lane owns the red",
}


def _figures(history):
    leases, tenures = list(Leases(history)), checker.tenures(history)
    finished = sorted(lease.ended_by for lease in leases if lease.is_completed)
    healed = max(fault.ended for fault in history.faults)
    pauses = (later - earlier for earlier, later in pairwise(finished) if earlier < healed)
    return {
        "seconds": round(history.calls[-1].answered - history.calls[0].sent),
        "faults": len(history.faults),
        "faults by kind": dict(Counter(fault.kind for fault in history.faults).most_common()),
        "requests": len(history.calls),
        "unanswered or 503": sum(call.status in (None, 503) for call in history.calls),
        "tasks done": sum(task["state"] == "done" for task in checker.audit(history)),
        "done before the last fault ended": sum(moment < healed for moment in finished),
        "leases": len(leases),
        "stale writes refused": sum(len(lease.refused) for lease in leases),
        "tenures by seat": dict(Counter(tenure.seat for tenure in tenures)),
        "longest pause in seconds": round(max(pauses, default=0), 1),
    }


def _judge(folder):
    """Print the findings, and return the promises that were broken."""
    if (folder / "origin.git").exists():
        evidence = delivery.evidence_in(folder)
        figures, violations = delivery_plans.figures(*evidence), delivery_checker.check(*evidence)
    else:
        history = History.load(folder if folder.is_file() else folder / "history.jsonl")
        figures, violations = _figures(history), checker.check(history)
    for name, value in figures.items():
        print(f"  {name}: {value}")
    print(f"  violations: {len(violations)}")
    broken = Counter(violation.promise for violation in violations)
    for promise, times in broken.items():
        print(f"    {promise} ({times}):")
        for evidence in [it.evidence for it in violations if it.promise == promise][:_SHOWN]:
            print(f"      {evidence}")
    return set(broken)


def _prepared(name, given):
    """A function that plays the run in a folder, and the promise that it must break, if any."""
    if name == "delivery":
        return partial(delivery.run, delivery.DeliveryPlan(given.seed, given.chains)), None
    if name in delivery_plans.SABOTAGED:
        promise, plan = delivery_plans.SABOTAGED[name]
        return partial(delivery.run, plan), promise
    if name in SABOTAGES:
        plan = replace(BRIEF, seed=given.seed, sabotage=(name,), tasks=1_000, recovery=5)
        return partial(run, plan), _BROKEN_BY[name]
    return partial(run, Plan(name, given.seed, given.workers, given.tasks, given.faults)), None


def _passes(name, given):
    play, promise = _prepared(name, given)
    folder = Path(tempfile.mkdtemp(prefix="onelane-faults-"))
    harm = ", broken on purpose" if promise else ""
    print(f"{name}{harm}, seed {given.seed}, in {folder}", flush=True)
    asyncio.run(play(folder))
    broken = _judge(folder)
    passed = promise in broken if promise else not broken
    print("  as it should be" if passed else "  FAILED", flush=True)
    if passed and not given.keep:
        shutil.rmtree(folder)
    return passed


def _main():
    runs = ["sqlite", "postgres", "delivery", *SABOTAGES, *delivery_plans.SABOTAGED]
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=runs, default=runs)
    for name in ("seed", "workers", "tasks", "faults"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Plan, name))
    parser.add_argument("--chains", type=int, default=delivery.DeliveryPlan.chains)
    parser.add_argument("--keep", action="store_true", help="keep the files of a run that passes")
    parser.add_argument("--check", type=Path, metavar="FOLDER", help="only judge a run's files")
    given = parser.parse_args()
    if given.check:
        return not _judge(given.check)
    if "postgres" in given.only and binaries() is None:
        parser.error("PostgreSQL's server is not installed. Install it, or use --only sqlite.")
    return sum(not _passes(name, given) for name in given.only) == 0


if __name__ == "__main__":
    sys.exit(not _main())
