"""What the model does when it is next asked, in terms that suit any agent."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

# What every answer says that it cost.
INPUT_TOKENS = 1_000
OUTPUT_TOKENS = 50


@dataclass(frozen=True)
class Shell:
    """Run a command with the agent's own shell tool."""

    command: str


@dataclass(frozen=True)
class ToolUse:
    """Call the tool whose name ends in `name`: each agent prefixes an MCP tool in its own way."""

    name: str
    arguments: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Say:
    """End the turn with this text."""

    text: str


@dataclass(frozen=True)
class UsageLimit:
    resets_at: int = field(default_factory=lambda: int(time.time()) + 3600)


@dataclass(frozen=True)
class BadKey:
    """Answer 401."""


@dataclass(frozen=True)
class Silence:
    """Accept the request, and never answer it."""


# Agents try again after these, so a script stays at one until the model is cleared.
Outage = UsageLimit | BadKey | Silence
Step = Shell | ToolUse | Say | Outage
