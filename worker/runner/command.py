"""How the user's command is run, and heard. What happens around it is `attempt`'s job."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from onelane.worker.runner.briefing import RunFiles
from onelane.worker.runner.child import Launch
from onelane.worker.runner.home import CannotWork
from onelane.worker.runner.prompt import REMINDER
from onelane.worker.runner.result_file import RunReport
from onelane.worker.runner.supervisor import Supervisor
from onelane.worker.runner.verdict import CommandEnding, Exit, lacks_a_verdict

_CODING_AGENT = re.compile(
    r"(?<![\w.-])"
    r"(claude(-code)?|codex|gemini(-cli)?|opencode(-ai)?|aider|copilot|cursor-agent|qwen(-code)?)"
    r"(?![\w./-])"
)


class RunSetting(NamedTuple):
    """Where, and under what, one run's commands are run."""

    role: str | None
    supervisor: Supervisor
    files: RunFiles
    variables: Mapping[str, str]
    folder: Path | None
    report: Callable[[], RunReport]  # what the command has stated, by any means
    rescue: Sequence[str] = ()  # saves the command's work, should the wrapper die

    def shell(self, line: str) -> Exit:
        return self.supervisor.run(Launch(["sh", "-c", line], self.variables, self.folder))


class UserCommand:
    def __init__(self, words: Sequence[str]) -> None:
        if (program := shutil.which(words[0])) is None:
            raise CannotWork(
                f"{words[0]} is not a program that can be run. Give the command as separate words "
                "after --, or as: -- sh -c 'LINE'"
            )
        # The whole path still means the worker's own copy from inside a worktree.
        self._words = [str(Path(program).absolute()), *words[1:]]
        self._is_agent = is_coding_agent(words)

    def run(self, setting: RunSetting) -> CommandEnding:
        said = self._run_once(setting)
        if lacks_a_verdict(setting.role, said):
            first_words = "".join(f"> {it}\n" for it in said.exit.tail.splitlines())
            with setting.files.prompt.open("a", encoding="utf-8") as prompt:
                prompt.write(f"{REMINDER}\n{first_words}")
            said = self._run_once(setting)
        return said

    def _run_once(self, setting: RunSetting) -> CommandEnding:
        launch = Launch(
            self._words, setting.variables, setting.folder, setting.files.prompt, setting.rescue
        )
        return CommandEnding(setting.supervisor.run(launch), setting.report(), self._is_agent)


def is_coding_agent(words: Sequence[str]) -> bool:
    """Anywhere in the line, as after `timeout` or in `sh -c`. A false match only asks a person."""
    return any(map(_CODING_AGENT.search, words))
