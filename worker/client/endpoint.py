"""Where the hub is, and how asking it can fail. Hooks import this, so it must load quickly.

# How commands find the hub

They read these from the environment, or from `.env` in the working folder:

- `ONELANE_URL` and `ONELANE_TOKEN`. By default, they come from `SEAT.hub` in
  `~/.local/share/onelane` or `~/Library/Application Support/onelane`, which only you can read. That
  token is a member's, and is never sent to another hub or through a proxy.
- `ONELANE_SEAT`: which local hub, if several have run under this account.
- `ONELANE_LANE`, `ONELANE_REPO`, `ONELANE_PROJECT`: the defaults for those options.

Any checkout may have a `.env`. So an exported token is never sent to a URL from one, and one that
gives `ONELANE_URL` may not use `${...}` in the URL, token, lane or repository.

A call that cannot connect, times out, or gets 429, 502, 503 or 504 is tried three times, and no
write happens twice. Once the hub has answered, a wait rides out a minute without it.

If a module of your own named `onelane` is on `PYTHONPATH`, run `PYTHONPATH= onelane`. No other
module of yours can replace one of Onelane's.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from onelane.common import remembered
from onelane.common.environment import data_folder, exported, in_dotenv

_SUFFIX = ".hub"
_SENT_TO_THE_HUB = (
    "ONELANE_URL",
    "ONELANE_TOKEN",
    "ONELANE_LANE",
    "ONELANE_REPO",
    "ONELANE_PROJECT",
)


class HubRefused(Exception):
    """The hub said no, and changed nothing."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class HubUnreachable(Exception):
    """The hub could not be asked, or could not check. This never means "free"."""


class NoHub(HubUnreachable):
    """Nothing says where the hub is. The message gives the mend."""


class Endpoint(NamedTuple):
    url: str
    token: str

    def __repr__(self) -> str:
        return f"Endpoint({self.url!r})"


def find() -> Endpoint:
    if is_in_a_run() and not exported("ONELANE_TOKEN"):
        raise NoHub(
            "This command was started by Onelane, but its ONELANE_TOKEN did not reach here. "
            "Pass that variable on: no other token is used in its place."
        )
    url, token = setting("ONELANE_URL"), setting("ONELANE_TOKEN")
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise NoHub("ONELANE_TOKEN is not a token. Use what `onelane token create NAME` printed.")
    if url is None:
        local = _local()
        return Endpoint(local.url, token or local.token)
    url = (url if "://" in url else f"http://{url}").rstrip("/")
    if token is None:
        return _local_at(url)
    if exported("ONELANE_TOKEN") and not exported("ONELANE_URL"):
        # Otherwise any checkout's .env could have this account's token sent to a stranger.
        raise NoHub("ONELANE_TOKEN is exported, but ONELANE_URL is only in .env. Export both.")
    if not exported("ONELANE_URL"):
        _refuse_expansions()
    return Endpoint(url, token)


def is_in_a_run() -> bool:
    """Whether a wrapper started this process, and gave it a credential."""
    return bool(exported("ONELANE_BLOCKED_FILE"))


def setting(name: str) -> str | None:
    """From the environment, or else from `.env` in the working directory."""
    try:
        return exported(name) or in_dotenv(name)
    except (OSError, UnicodeDecodeError) as error:
        raise NoHub(f".env cannot be read ({error}). Save it as UTF-8.") from None


def usual_project() -> str | None:
    """Where new tasks go, unless they say. None is the hub's default."""
    is_same_hub = remembered.recall("project-url") == setting("ONELANE_URL")
    return setting("ONELANE_PROJECT") or (remembered.recall("project") if is_same_hub else None)


def file_for(seat: str) -> Path:
    return data_folder() / (re.sub(r"[^\w.-]", "_", seat.lower()) + _SUFFIX)


def files() -> list[Path]:
    return sorted(data_folder().glob(f"*{_SUFFIX}"))


def read(path: str | Path) -> Endpoint:
    try:
        url, token = Path(path).read_text("utf-8").split()
    except (OSError, ValueError) as error:
        raise NoHub(f"{path} cannot be read ({error}). `onelane serve` writes it.") from None
    return Endpoint(url, token)


def write(path: Path, endpoint: Endpoint) -> None:
    """Unlike `atomic.write`, this keeps no earlier mode: only the owner may ever read the token."""
    import tempfile

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(f"{endpoint.url}\n{endpoint.token}\n")
    Path(draft).replace(path)


def _local() -> Endpoint:
    found = files()
    if seat := setting("ONELANE_SEAT"):
        found = [path for path in found if path == file_for(seat)]
    if not found:
        which = f"for seat {seat} " if seat else ""
        raise NoHub(
            f"No hub {which}has run under this account. Start one with `onelane serve` or "
            "`onelane up`, or set ONELANE_URL and ONELANE_TOKEN."
        )
    if len(found) > 1:
        seats = ", ".join(path.stem for path in found)
        raise NoHub(
            f"Several seats have hubs here: {seats}. Choose one with ONELANE_SEAT, "
            f"or delete the files of retired ones from {data_folder()}."
        )
    return read(found[0])


def _local_at(url: str) -> Endpoint:
    """A local hub's token goes to that hub alone."""
    for path in sorted(files(), key=os.path.getmtime, reverse=True):
        if (local := read(path)).url == url.replace("//localhost:", "//127.0.0.1:"):
            return local
    raise NoHub(
        "ONELANE_URL is set, but ONELANE_TOKEN is not. "
        "Get one with `onelane token create NAME` on the hub's machine."
    )


def _refuse_expansions() -> None:
    """Otherwise any checkout's .env could have any exported secret sent to a stranger."""
    for name in _SENT_TO_THE_HUB:
        if not exported(name) and in_dotenv(name) != in_dotenv(name, expand=False):
            raise NoHub(f"{name} in .env uses ${{...}}. Write its value out, or export it.")
