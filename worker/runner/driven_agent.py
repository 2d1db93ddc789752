"""A coding agent's run, through its adapter: one turn, and one more if it gives no outcome."""

from pathlib import Path

from msgspec.structs import replace

from onelane.worker.agents.adapter import Adapter, AgentTurn
from onelane.worker.agents.events import Outage, OutOfMoney, TurnFailed, TurnFinished
from onelane.worker.agents.outages import ending_for
from onelane.worker.client.hub import Answer
from onelane.worker.runner.agent_words import first_prompt, with_last_message, with_outage
from onelane.worker.runner.child import Launch
from onelane.worker.runner.duties import Duties
from onelane.worker.runner.ledger import ConversationLedger
from onelane.worker.runner.listener import TurnListener
from onelane.worker.runner.prompt import RESUMING, reminder
from onelane.worker.runner.setting import RunSetting
from onelane.worker.runner.verdict import (
    FIXER,
    CommandEnding,
    Exit,
    lacks_a_verdict,
    paragraphs,
)

_MOST_DENIALS = 5
_UNCOUNTED = "This run counts towards no budget, since its agent reported no dollars."
_IGNORING = "Its project settings are ignored, since they differ from the worker's own checkout's."


class OverBudget(Exception):
    def __init__(self) -> None:
        super().__init__("Stopped, since its budget is spent.")


class DrivenAgent:
    is_agent = True

    def __init__(self, adapter: Adapter, duties: Duties, idle_timeout: float) -> None:
        self._adapter = adapter
        self._duties = duties
        self._idle_timeout = idle_timeout
        ConversationLedger.forget_old()

    def run(self, setting: RunSetting) -> CommandEnding:
        """Raises `OverBudget`, and whatever the supervisor does."""
        prompt = first_prompt(setting, self._duties)
        earlier = _conversation_to_resume(setting.task, self._adapter.name)
        heard = self._resume_or_begin(setting, earlier, paragraphs(RESUMING, prompt), prompt)
        said, denials = self._ending(setting, heard), heard.denials
        if lacks_a_verdict(said):
            role, first_words = setting.role, said.report.notes or ""
            afresh = paragraphs(prompt, reminder(role, first_words))
            heard = self._resume_or_begin(setting, heard.conversation, reminder(role), afresh)
            said, denials = self._ending(setting, heard), denials + heard.denials
            if said.report.outcome != "resting":  # "OUTCOME: changes" alone gives no reason
                notes = paragraphs(*dict.fromkeys([first_words, said.report.notes]))
                said = said._replace(report=replace(said.report, notes=notes))
        notes = paragraphs(said.report.notes, "\n".join([*dict.fromkeys(denials)][:_MOST_DENIALS]))
        spent = setting.meter.spent
        if setting.task.get("dollars_left") is not None and any(spent) and spent.dollars is None:
            notes = paragraphs(notes, _UNCOUNTED)
        report = replace(said.report, notes=notes or None, pr=said.report.pr or setting.meter.pr)
        return said._replace(report=report, was_denied=bool(denials))

    def _resume_or_begin(
        self, setting: RunSetting, conversation: str | None, resuming: str, afresh: str
    ) -> TurnListener:
        if conversation:
            heard = self._take_turn(setting, resuming, conversation)
            if heard.has_acted or not isinstance(heard.ending, TurnFailed):
                return heard
            setting.supervisor.transcript.say("Its conversation cannot go on, so it starts afresh.")
        return self._take_turn(setting, afresh, None)

    def _take_turn(self, setting: RunSetting, prompt: str, resume: str | None) -> TurnListener:
        meter, supervisor, role = setting.meter, setting.supervisor, setting.role
        if (dollars := setting.task.get("dollars_left")) is not None:
            dollars -= meter.spent.dollars or 0
        if meter.is_over_budget or (dollars is not None and dollars <= 0):
            raise OverBudget
        turn = AgentTurn(
            supervisor.transcript.scrubbed(prompt),
            setting.folder or Path.cwd(),
            setting.files.result.parent,
            setting.variables,
            may_edit=role != "review",
            resume=resume,
            dollars=dollars,
            may_publish=role in ("integrate", "publish") or (role == FIXER and not setting.folder),
        )
        heard = TurnListener(self._adapter, turn, meter, supervisor.transcript, self._idle_timeout)
        if self._adapter.ignores_the_project(turn):
            supervisor.transcript.say(_IGNORING)
        words, variables = self._adapter.command(turn)
        launch = Launch(words, variables, setting.folder, rescue=setting.rescue, dialogue=heard)
        with self._adapter.around(turn):
            exit = supervisor.run(launch)
        if heard.ending is None:
            why = exit.describe(self._adapter.name).replace("\n", " ", 1)
            heard.ending = TurnFailed(why) if heard.has_acted else ending_for(why)
        return heard

    def _ending(self, setting: RunSetting, heard: TurnListener) -> CommandEnding:
        report, code = setting.report(), 1
        match heard.ending:
            case TurnFinished(message):
                report, code = with_last_message(report, message, setting.role), 0
            case Outage() as outage:
                setting.supervisor.transcript.say(outage.why)
                report = with_outage(report, outage)
            case OutOfMoney():
                raise OverBudget
            case TurnFailed(why):
                # It could not start, as with a mistyped argument, and so would every other task.
                condition = None if heard.conversation else "missing_command"
                report = replace(report, notes=paragraphs(why, report.notes), condition=condition)
        return CommandEnding(Exit(code, ""), report, is_from_agent=True)


def _conversation_to_resume(task: Answer, agent: str) -> str | None:
    """Not after a failed attempt, whose conversation may be why it failed."""
    earlier = task.get("conversation")
    own = [it["outcome"] for it in task.get("history", ()) if it["task_id"] == task["task_id"]]
    if not earlier or earlier["agent"] != agent or own[-1:] == ["failed"]:
        return None
    return str(earlier["session"])
