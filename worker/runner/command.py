"""How the user's command is run, and heard. What happens around it is `attempt`'s job."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from onelane.worker.agents import confinement, litter
from onelane.worker.agents.adapter import BadArguments
from onelane.worker.agents.recognition import coding_agent_in, outage_in
from onelane.worker.agents.registry import ACP, ADAPTERS, adapter_for
from onelane.worker.runner.agent_words import first_prompt, with_last_message, with_outage
from onelane.worker.runner.child import Launch
from onelane.worker.runner.driven_agent import DrivenAgent
from onelane.worker.runner.duties import Duties
from onelane.worker.runner.home import CannotWork
from onelane.worker.runner.prompt import plain_prompt, reminder
from onelane.worker.runner.setting import RunSetting
from onelane.worker.runner.verdict import CommandEnding, lacks_a_verdict, paragraphs


class CommandChoice(NamedTuple):
    """What the user named to do the work."""

    words: Sequence[str]  # the program, and its arguments
    adapter: str | None  # None runs it as it is
    idle_timeout: float

    @property
    def advice(self) -> str | None:
        if self.adapter:
            return confinement.warning(self.adapter)
        if (agent := coding_agent_in(self.words)) not in ADAPTERS:
            return None
        return (
            f"{agent} is run just as you typed it, with only the permissions that you gave it. "
            f"Use `--agent {agent}` to let it edit and run tests, and to have its cost, activity "
            "and conversations followed."
        )

    def ready(self) -> "Doer":
        """Raises `CannotWork`."""
        name, *arguments = self.words
        if (program := shutil.which(name)) is None:
            mend = "Give the command as separate words after --, or as: -- sh -c 'LINE'"
            if self.adapter:
                mend = "Install it, and " + ("check --acp." if self.adapter == ACP else "sign in.")
            raise CannotWork(f"{name} is not a program that can be run. {mend}")
        # The whole path still means the worker's own copy from inside a worktree.
        words, duties = [str(Path(program).absolute()), *arguments], Duties(Path.cwd())
        if self.adapter is None:
            return UserCommand(words, duties, is_agent=coding_agent_in(self.words) is not None)
        try:
            return DrivenAgent(adapter_for(self.adapter, words), duties, self.idle_timeout)
        except BadArguments as why:
            raise CannotWork(str(why)) from None


class UserCommand:
    def __init__(self, words: Sequence[str], duties: Duties, *, is_agent: bool) -> None:
        self.is_agent = is_agent
        self._words = words
        self._duties = duties

    def run(self, setting: RunSetting) -> CommandEnding:
        if not self.is_agent:
            duties = self._duties.of(setting.role, is_handed_over=setting.folder is not None)
            return self._run_once(setting, plain_prompt(setting.task, duties, setting.files.result))
        prompt = first_prompt(setting, self._duties)
        said = self._ask(setting, prompt)
        if setting.role == "review" and lacks_a_verdict(said):
            first_words = said.report.notes or said.exit.tail
            said = self._ask(setting, paragraphs(prompt, reminder(setting.role, first_words)))
        return said

    def _ask(self, setting: RunSetting, prompt: str) -> CommandEnding:
        said = self._run_once(setting, prompt)
        if said.exit.code == 0:
            answer = setting.supervisor.transcript.answer
            return said._replace(report=with_last_message(said.report, answer, setting.role))
        outage = outage_in(said.exit.tail)
        return said._replace(report=with_outage(said.report, outage)) if outage else said

    def _run_once(self, setting: RunSetting, prompt: str) -> CommandEnding:
        setting.files.write_prompt(prompt)
        launch = Launch(
            self._words, setting.variables, setting.folder, setting.files.prompt, setting.rescue
        )
        with litter.of_opencode(setting.folder or Path.cwd()):  # a script may run it too
            exit = setting.supervisor.run(launch)
        return CommandEnding(exit, setting.report(), self.is_agent)


Doer = UserCommand | DrivenAgent
