"""The agents that `--agent` names. An adapter is imported only when it is used."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the command line reads the names at every start
    from onelane.worker.agents.adapter import Adapter

# Each name is also its program's.
ADAPTERS = {
    "claude": "claude:Claude",
    "codex": "codex:Codex",
    "gemini": "gemini:Gemini",
    "opencode": "opencode:Opencode",
}
ACP = "acp"
_ANY_ACP_AGENT = "acp:AcpAgent"


def adapter_for(name: str, words: Sequence[str]) -> "Adapter":
    """`name` is one of `ADAPTERS`, or `ACP`. `words` are the program and the user's arguments."""
    module, kind = (_ANY_ACP_AGENT if name == ACP else ADAPTERS[name]).split(":")
    adapter: Adapter = getattr(import_module(f".{module}", __package__), kind)(name, words)
    return adapter
