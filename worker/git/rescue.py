"""`python -m onelane.worker.git.rescue CHECKOUT SLOT` saves what a killed wrapper left."""

import sys
from pathlib import Path

from onelane.worker.git.source import SourceCheckout
from onelane.worker.git.workspace import Repository, Workspace


def command(repository: Repository, workspace: Workspace) -> list[str]:
    """For a watchdog to run, once it has stopped the run's processes."""
    module = "onelane.worker.git.rescue"
    return [sys.executable, "-Pm", module, str(repository.source.folder), str(workspace.home)]


if __name__ == "__main__":
    checkout, slot = map(Path, sys.argv[1:])
    for note in Workspace(SourceCheckout.around(checkout), slot).rescue():
        print(note, file=sys.stderr)
