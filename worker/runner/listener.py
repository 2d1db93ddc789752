"""One turn of an agent, as the worker hears it: for the log, for the hub, and for its verdict."""

import math
import re
from contextlib import suppress
from typing import IO

from onelane.worker.agents.adapter import Adapter, AgentTurn
from onelane.worker.agents.events import (
    AgentEvent,
    Began,
    ConversationSpent,
    Doing,
    Outage,
    OutOfMoney,
    Spent,
    ToolAnswered,
    ToolDenied,
    TurnEnding,
    TurnFailed,
    TurnFinished,
)
from onelane.worker.runner.clock import now
from onelane.worker.runner.ledger import ConversationLedger
from onelane.worker.runner.meter import RunMeter
from onelane.worker.runner.output import Transcript
from onelane.worker.runner.supervisor import TimedOut

_PARTING_SECONDS = 5  # for it to save its conversation and exit
_LONGEST_LINE = 200
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_OPENS_A_PULL_REQUEST = re.compile(r"\bgh\b.*\bpr (create|new)\b|create_pull_request")
_PULL_REQUEST = re.compile(r"https?://[^\s/]+/[\w.-]+/[\w.-]+/pull/(\d{1,9})\b")


class TurnListener:
    def __init__(
        self,
        adapter: Adapter,
        turn: AgentTurn,
        meter: RunMeter,
        transcript: Transcript,
        patience: float,
    ) -> None:
        self.conversation: str | None = None
        self.has_acted = False
        self.ending: TurnEnding | None = None
        self.denials: list[str] = []
        self._adapter = adapter
        self._turn = turn
        self._meter = meter
        self._transcript = transcript
        self._patience = patience
        self._ledger: ConversationLedger | None = None
        self._heard_at = now()
        self._gone_by = math.inf
        meter.turns.append(Spent())

    def hold(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        try:
            self._adapter.converse(self._turn, stdin, stdout, self.hear)
        except Exception as error:  # another version may print anything
            why = f"Onelane could not follow this version of {self._adapter.name}: {error!r}"
            self.ending = self.ending or TurnFailed(why)
        finally:
            self._gone_by = min(self._gone_by, now() + _PARTING_SECONDS)
            stdout.close()
            with suppress(BrokenPipeError):
                stdin.close()

    def is_over(self, *, is_paused: bool) -> bool:
        if is_paused:
            self._heard_at = now()
        if self.ending is None and self._meter.is_over_budget:
            self.hear(OutOfMoney())
        if now() - self._heard_at < self._patience:
            return now() >= self._gone_by
        if self.ending is None:
            raise TimedOut(
                f"Stopped, since {self._adapter.name} was silent for {self._patience:,g} s, its "
                "worker's --idle-timeout."
            )
        return True

    def hear(self, event: AgentEvent) -> None:
        self._heard_at = now()
        match event:
            case Began(conversation):
                self.conversation, self._ledger = conversation, ConversationLedger(conversation)
                self._meter.conversation = {"agent": self._adapter.name, "session": conversation}
            case Doing(text, is_tool_call) if text.strip():
                self.has_acted |= self.conversation is not None
                self._show(text, is_whole=not is_tool_call)
            case ToolAnswered(call, output):
                if _OPENS_A_PULL_REQUEST.search(call) and (named := _PULL_REQUEST.findall(output)):
                    self._meter.pr = int(named[-1])
            case ToolDenied(call, remedy):
                self.denials.append(f"Denied: {self._line(call)}. To allow it, {remedy}.")
                self._transcript.say(self.denials[-1])
            case ConversationSpent(total):
                self.hear(self._ledger.enter(total) if self._ledger else total)
            case Spent(dollars=dollars):
                self._meter.turns[-1] = event
                left = self._turn.dollars
                if dollars is not None and left is not None and dollars > left:
                    self._meter.is_over_budget = True
            case Outage() | OutOfMoney():
                self.ending, self._gone_by = event, now()
            case TurnFinished():
                self.ending = event
            case TurnFailed() if not isinstance(self.ending, Outage | OutOfMoney):
                self.ending = event  # otherwise it is only because we stopped it

    def _show(self, text: str, *, is_whole: bool) -> None:
        self._meter.activity = line = self._line(text)
        self._transcript.say(_CONTROLS.sub("", text).strip() if is_whole else line)

    def _line(self, text: str) -> str:
        line = " ".join(self._transcript.scrubbed(_CONTROLS.sub(" ", text)).split())
        return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"
