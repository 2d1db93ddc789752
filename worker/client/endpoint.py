"""Where the hub is, and how asking it can fail. Hooks import this, so it must load quickly."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

_SUFFIX = ".hub"
_DOTENV = Path(".env")
_ASSIGNMENT = r"""(?im)^[ \t]*(?:export[ \t]+)?{}[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|(.*))"""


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
    url, token = setting("ONELANE_URL"), setting("ONELANE_TOKEN")
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise NoHub("ONELANE_TOKEN is not a token. Use what `onelane token create NAME` printed.")
    if url is None:
        local = _local()
        return Endpoint(local.url, token or local.token)
    url = (url if "://" in url else f"http://{url}").rstrip("/")
    if token is None:
        return _local_at(url)
    if _exported("ONELANE_TOKEN") and not _exported("ONELANE_URL"):
        # Otherwise any checkout's .env could have this account's token sent to a stranger.
        raise NoHub("ONELANE_TOKEN is exported, but ONELANE_URL is only in .env. Export both.")
    return Endpoint(url, token)


def setting(name: str) -> str | None:
    """From the environment, or else from `.env` in the working directory."""
    return _exported(name) or _in_dotenv(name)


def file_for(seat: str) -> Path:
    return _folder() / (re.sub(r"[^\w.-]", "_", seat.lower()) + _SUFFIX)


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
    files = _files()
    if seat := setting("ONELANE_SEAT"):
        files = [path for path in files if path == file_for(seat)]
    if not files:
        which = f"for seat {seat} " if seat else ""
        raise NoHub(
            f"No hub {which}has run under this account. Start one with `onelane serve`, "
            "or set ONELANE_URL and ONELANE_TOKEN."
        )
    if len(files) > 1:
        seats = ", ".join(path.stem for path in files)
        raise NoHub(
            f"Several seats have hubs here: {seats}. Choose one with ONELANE_SEAT, "
            f"or delete the files of retired ones from {_folder()}."
        )
    return read(files[0])


def _local_at(url: str) -> Endpoint:
    """A local hub's token goes to that hub alone."""
    for path in sorted(_files(), key=os.path.getmtime, reverse=True):
        if (local := read(path)).url == url.replace("//localhost:", "//127.0.0.1:"):
            return local
    raise NoHub(
        "ONELANE_URL is set, but ONELANE_TOKEN is not. "
        "Get one with `onelane token create NAME` on the hub's machine."
    )


def _files() -> list[Path]:
    return sorted(_folder().glob(f"*{_SUFFIX}"))


def _folder() -> Path:
    """Where platformdirs would say, which is too slow for a hook to load."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return Path(_exported("XDG_DATA_HOME") or usual).expanduser() / "onelane"


def _exported(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _in_dotenv(name: str) -> str | None:
    if not _DOTENV.is_file():
        return None
    try:
        found = re.findall(_ASSIGNMENT.format(name), _DOTENV.read_text("utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise NoHub(f".env cannot be read ({error}). Save it as UTF-8.") from None
    if not found:
        return None
    double_quoted, single_quoted, bare = found[-1]
    return (double_quoted or single_quoted or re.sub(r"(^|\s)#.*", "", bare)).strip() or None
