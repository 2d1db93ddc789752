"""Knowing a coding agent that is given as a plain command, where no adapter drives it."""

import re
from collections.abc import Sequence

from onelane.worker.agents.events import Outage
from onelane.worker.agents.outages import outage

_CODING_AGENT = re.compile(
    r"(?<![\w.-])"
    r"(?:(claude)(?:-code)?|(codex)|(gemini)(?:-cli)?|(opencode)(?:-ai)?"
    r"|(aider|copilot|cursor-agent|qwen)(?:-code)?)"
    r"(?![\w./-])"
)
# Whole phrases, because the output may be a test's, and about rate limits.
_OUTAGE = re.compile(
    r"hit your \w* ?limit|usage limit reached|Credit balance is too low|Please run /login"
    r"|Invalid API key|API key not valid|API Error: (Request rejected \()?(401|429|529)"
    r"|(last status:|unexpected status) (401|429|503)|exhausted your (daily quota|capacity)"
    r"|Quota exceeded\. Check your plan"
)
_LAST_LINES = 5


def coding_agent_in(words: Sequence[str]) -> str | None:
    """Anywhere in the line, as after `timeout` or in `sh -c`. A false match only asks a person."""
    found = next(filter(None, map(_CODING_AGENT.search, words)), None)
    return found and next(filter(None, found.groups()))


def outage_in(output: str) -> Outage | None:
    """`output` is that of an agent which has failed."""
    lines = filter(_OUTAGE.search, output.splitlines()[-_LAST_LINES:])
    return next(map(outage, lines), None)
