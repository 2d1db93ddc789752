"""Ways to break delivery on purpose.

`python -m tests.faults.delivery.sabotage NAME ARGUMENT...` is `onelane ARGUMENT...` with one of
those for workers or landers. The suite's launcher applies those for hubs.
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


def _ignore_verify():
    from onelane.worker.landing.pushing.verifier import Verifier

    follow = Verifier._follow
    Verifier._follow = lambda *arguments: follow(*arguments) and 0


def _forget_what_landed():
    """It reads no trailers, and does not notice that a change adds nothing."""
    from onelane.worker.git import history
    from onelane.worker.landing.pushing import stacker

    def stacked(self, branch, parent, patch):
        tree = history.merge(self.git, parent, patch.commit).tree
        return history.commit_tree(self._committer, tree, [parent], stacker._message(patch, ()))

    stacker.Stacker.landings = lambda *_: stacker.Landings()
    stacker.Stacker._stacked = stacked


def _name_no_task():
    from onelane.worker.landing.pushing import stacker

    stacker._message = lambda patch, _: patch.title


def _rework_for_ever():
    from onelane.bot.scheduling.results import verdicts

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
OF_LANDERS = {"verify": _ignore_verify, "twice": _forget_what_landed, "names": _name_no_task}
OF_HUBS = {"rounds": _rework_for_ever, "telling": _tell_nobody}

if __name__ == "__main__":
    (OF_WORKERS | OF_LANDERS)[sys.argv.pop(1)]()

    from onelane.__main__ import main

    main()
