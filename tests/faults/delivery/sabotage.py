"""Ways to break delivery on purpose.

`python -m tests.faults.delivery.sabotage NAME ARGUMENT...` is `onelane ARGUMENT...` with one of
those for workers. The suite's launcher applies those for hubs.
"""

import sys


def _trust_exit_codes():
    """An integrator that exits 0 has landed."""
    from onelane.worker.runner import attempt

    judge = attempt.judge
    attempt.judge = lambda role, said, found: judge(role, said, found._replace(is_landed=True))


def _drop_uncommitted_edits():
    from onelane.worker.git import snapshot

    snapshot.working_tree = lambda git, *_, **__: git("rev-parse", "HEAD^{tree}")


def _abandon_killed_runs():
    from onelane.worker.git import rescue, workspace

    rescue.command = workspace.Workspace.rescue = workspace.Workspace.checkpoint = lambda *_: []


def _rework_for_ever():
    from onelane.bot.scheduling import verdicts

    verdicts.ROUNDS = sys.maxsize


def _tell_nobody():
    """The event that says who was told is still recorded."""
    from onelane.bot.messaging import notices

    notices.tell = lambda *_, **__: None


OF_WORKERS = {
    "landing": _trust_exit_codes,
    "edits": _drop_uncommitted_edits,
    "rescue": _abandon_killed_runs,
}
OF_HUBS = {"rounds": _rework_for_ever, "telling": _tell_nobody}

if __name__ == "__main__":
    OF_WORKERS[sys.argv.pop(1)]()

    from onelane.__main__ import main

    main()
