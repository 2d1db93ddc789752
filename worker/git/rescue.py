"""`python -m onelane.worker.git.rescue CHECKOUT SLOT FENCE` saves what a killed wrapper left."""

import sys
from pathlib import Path

from onelane.worker.git.source import SourceCheckout
from onelane.worker.git.workspace import WorkerRepository, Workspace


def command(repository: WorkerRepository, workspace: Workspace, fence: int) -> list[str]:
    """For a watchdog to run, once it has stopped the run's processes."""
    run = map(str, (repository.source.folder, workspace.home, fence))
    return [sys.executable, "-EPm", "onelane.worker.git.rescue", *run]


if __name__ == "__main__":
    checkout, slot = map(Path, sys.argv[1:3])
    for note in Workspace(SourceCheckout.around(checkout), slot).rescue(int(sys.argv[3])):
        print(note, file=sys.stderr)
