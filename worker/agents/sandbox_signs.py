"""An agent's sandbox reports no denial, so one is known by how a shell command failed."""

import re
from collections.abc import Iterator

from onelane.worker.agents.events import ToolDenied

_NO_NETWORK = re.compile(
    r"Could not resolve host|Network is unreachable|EAI_AGAIN|in name resolution"
    r"|CONNECT tunnel failed|blocked.by.(network.)?allowlist|network-outbound"
)
_NO_WRITING = re.compile(r"Read-only file system|Operation not permitted")


def denials(call: str, output: str, network_remedy: str) -> Iterator[ToolDenied]:
    if _NO_NETWORK.search(output):
        yield ToolDenied(call, network_remedy)
    elif _NO_WRITING.search(output):
        yield ToolDenied(call, "name the folder that it writes in, with `-- --add-dir FOLDER`")
