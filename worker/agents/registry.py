"""The agents that `--agent` names. An adapter is imported only when it is used."""

from collections.abc import Sequence
from pkgutil import resolve_name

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


def adapter_for(name: str, words: Sequence[str]) -> Adapter:
    """`name` is one of `ADAPTERS`, or `ACP`. `words` are the program and the user's arguments."""
    where = _ANY_ACP_AGENT if name == ACP else ADAPTERS[name]
    adapter: Adapter = resolve_name(f"{__package__}.{where}")(name, words)
    return adapter
