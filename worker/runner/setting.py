"""What a run gives to whatever does its work, be that a plain command or a coding agent."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from onelane.worker.client.hub import Answer
from onelane.worker.runner.briefing import RunFiles
from onelane.worker.runner.child import Launch
from onelane.worker.runner.meter import RunMeter
from onelane.worker.runner.result_file import RunReport
from onelane.worker.runner.supervisor import Supervisor
from onelane.worker.runner.verdict import Exit, role_of


class RunSetting(NamedTuple):
    task: Answer  # its assignment, and what preparing its worktree found
    supervisor: Supervisor
    meter: RunMeter
    files: RunFiles
    variables: Mapping[str, str]
    folder: Path | None  # its worktree, if it has one
    report: Callable[[], RunReport]  # what the command has stated, by any means
    rescue: Sequence[str] = ()  # saves the command's work, should the wrapper die

    @property
    def role(self) -> str | None:
        return role_of(self.task)

    def shell(self, line: str) -> Exit:
        return self.supervisor.run(Launch(["sh", "-c", line], self.variables, self.folder))
