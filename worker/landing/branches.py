"""Which of a chain's branches can go, once it has landed."""

from collections.abc import Mapping

from onelane.worker.git import history
from onelane.worker.git.command import Git
from onelane.worker.git.origin import Swap
from onelane.worker.landing.change import Change
from onelane.worker.runner.handover import start_of
from onelane.worker.runner.output import log


def deletions(git: Git, tips: Mapping[str, str], change: Change, landed: str) -> dict[str, Swap]:
    swaps = {}
    for name in filter(start_of(change.task).owns, tips):
        if tips[name] == landed or history.contains(git, landed, tips[name]):
            swaps[name] = Swap(tips[name], None)
        else:
            log(change.name, f"{name} is kept: not all of it has landed")
    return swaps
