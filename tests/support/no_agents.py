"""The machine's own coding agents are kept out of the tests' sight."""

import os
from pathlib import Path

from onelane.worker.guard.dialects import DIALECTS


def path_without_agents(scratch):
    """PATH, with links to the other programs in place of each folder that has an agent."""
    folders = [Path(it) for it in os.get_exec_path()]
    for index, folder in enumerate(folders):
        if any(os.path.lexists(folder / agent) for agent in DIALECTS):
            folders[index] = scratch / str(index)
            folders[index].mkdir()
            for program in (it for it in folder.iterdir() if it.name not in DIALECTS):
                (folders[index] / program.name).symlink_to(program)
    return os.pathsep.join(map(str, folders))
