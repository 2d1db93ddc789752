"""Finding the hub, or starting one.

A hub has one red main for all the repositories that it does not watch, and one that `up` started
stops with it. So the account's usual hub is started for one repository, and others get their own.

# Which hub `up` uses

The first of these that applies:

1. `ONELANE_URL`.
2. The one that another clone of this repository used, under this account.
3. A running `onelane serve`, which is left running.
4. A Slack seat that has run under this account, or any hub if you installed the guard here, since
   it may hold this repository's red main. If that seat is stopped and its settings are not here,
   `up` refuses. Set `ONELANE_SEAT` for a separate hub.
5. For the first repository on this machine, the account's usual hub.
6. One of the repository's own, which commands run in that clone find.

The repository gets the `default` project if nobody else uses that, and otherwise one named after
it, or `ONELANE_PROJECT`. Delete `.git/onelane-up` to have these choices made again.

A hub that `up` starts is given `ONELANE_*` and `CLAIM_TTL_MS`, but not what may be your
application's. It gets `SLACK_*` only beside `SLACK_BRIDGE_CHANNEL`, `ONELANE_ADMINS` or
`ONELANE_MEMBERS`; `GITHUB_*` only beside `ONELANE_REPO`, `ONELANE_CONFIG` or `onelane.toml`; and
never `DATABASE_URL` or `PORT`. While `up` is stopped, `onelane serve --no-dotenv` in the clone runs
the same hub.

A part that stops is restarted, and the third time in a minute `up` exits 1. A pre-push hook that
`up` installed is removed when it stops, since with no hub it would refuse every push to main.
"""

import socket
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from onelane.common import remembered
from onelane.common.api import UNNAMED_SEAT, USUAL_PORT
from onelane.common.environment import data_folder, own_folder
from onelane.handlers.cli.up import hub_settings
from onelane.handlers.cli.up.children import Children, try_lock
from onelane.handlers.cli.up.faults import CannotRun
from onelane.handlers.cli.up.screen import Screen
from onelane.handlers.settings.seat import last_ran_with_slack
from onelane.worker.client import endpoint
from onelane.worker.client.hub import HubClient, HubRefused, HubUnreachable
from onelane.worker.runner.supervisor import Interrupted, Stop

_POLL_SECONDS = 0.02


def choose_data_folder(origin: str, *, is_guarded: bool = False) -> None:
    """A checkout stays with the hub that has its tasks, and its clones go where it went."""
    if endpoint.setting("ONELANE_URL") or remembered.recall("hub") or remembered.recall("project"):
        return
    if _sharing_mark(origin).exists() or (
        endpoint.setting("ONELANE_SEAT") and _hub_file().exists()
    ):
        return
    if own_folder(origin).exists() or not (_may_be_served(is_guarded) or is_first(origin)):
        remembered.keep("hub", origin)


def note_the_choice(origin: str) -> None:
    """Otherwise a clone could later get a hub of its own, and red main a second owner."""
    if not (endpoint.setting("ONELANE_URL") or remembered.recall("hub")):
        _sharing_mark(origin).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _sharing_mark(origin).touch()


def is_first(origin: str, *, may_claim: bool = True) -> bool:
    """Whether no other repository on this machine has been set up on this hub before it."""
    url = endpoint.setting("ONELANE_URL")
    suffix = f"-{sha256(url.encode()).hexdigest()[:8]}" if url else ""
    claim = data_folder() / f"first-repository{suffix}"
    claim.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if may_claim:
        with suppress(FileExistsError):
            claim.symlink_to(origin)  # which names the winner in the same step
    return claim.is_symlink() and claim.readlink().name == origin


class HubKeeper:
    def __init__(self, children: Children, screen: Screen, stop: Stop) -> None:
        self.is_ours = False
        self._children = children
        self._screen = screen
        self._stop = stop
        self._is_borrowed = False  # from another `up`, with which it will stop
        self._turn: IO[str] | None = None

    def connect(self) -> HubClient:
        if endpoint.setting("ONELANE_URL"):
            client = HubClient.find()
            client.call("project list")
            return client
        while (answering := _answering()) is None:
            if self._stop.requested:
                raise Interrupted
            if not self._try_start():
                self._stop.sleep(0.2)
        self._is_borrowed = not self.is_ours and _is_run_by_an_up()
        return answering

    def take_over_if_left(self) -> None:
        if self._is_borrowed and self._try_start():
            self._is_borrowed = False
            self._screen.news("The other `onelane up` has stopped, so this one now runs the hub.")

    def _try_start(self) -> bool:
        if self.is_ours:
            return False
        turn = _turn_file()
        if not try_lock(turn):
            turn.close()
            return False
        self._turn, self.is_ours = turn, True
        variables, ignored = hub_settings.choose()
        _require_its_own_data("DATABASE_URL" in ignored)
        if ignored:
            self._screen.say(f"Taken to be your app's, and not the hub's: {', '.join(ignored)}.")
        variables["ONELANE_LISTEN"] = _address(variables.get("ONELANE_LISTEN"))
        hub = self._children.start_hub(variables, turn)
        while not (self._stop.requested or _answering()):
            if obituary := hub.obituary():
                raise CannotRun(obituary)
            self._stop.sleep(_POLL_SECONDS)
        return True


def _sharing_mark(origin: str) -> Path:
    return own_folder(f"{origin}.shares-the-usual-hub")


def _may_be_served(is_guarded: bool) -> bool:
    """Whether one of the account's hubs, running or not, may keep this repository's red main."""
    seats = [file.stem for file in endpoint.files()]
    if not endpoint.setting("ONELANE_SEAT") and any(
        is_guarded or last_ran_with_slack(seat) for seat in seats
    ):
        return True
    return _answering() is not None and not _is_run_by_an_up()


def _hub_file() -> Path:
    return endpoint.file_for(endpoint.setting("ONELANE_SEAT") or UNNAMED_SEAT)


def _turn_file() -> IO[str]:
    """Whichever `up` has locked it runs the hub."""
    data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return _hub_file().with_suffix(".up").open("a")


def _is_run_by_an_up() -> bool:
    with _turn_file() as turn:
        return not try_lock(turn)


def _answering() -> HubClient | None:
    try:
        HubClient.find(retries=0).call("project list")
    except HubUnreachable:
        return None
    except HubRefused:
        if endpoint.setting("ONELANE_TOKEN"):
            raise
        return None  # some other hub has the port that ours last had
    return HubClient.find()


def _require_its_own_data(has_database_url: bool) -> None:
    """A hub on an empty database would forget its tasks, and could name a second owner."""
    file = _hub_file()
    if file.exists() and has_database_url and not file.with_suffix(".db").exists():
        raise CannotRun(
            f"The hub of seat {file.stem} last ran on a DATABASE_URL, which `onelane up` never "
            "opens, since it may be your app's. Start that hub with `onelane serve`, and then run "
            f"this again. If it is retired, delete {file}."
        )


def _address(asked: str | None) -> str:
    """The last port is kept if it can be, since workers know their worktrees by the hub's URL."""
    is_own = remembered.recall("hub") is not None
    host, _, port = (asked or "").removeprefix("http://").rstrip("/").rpartition(":")
    if asked and port != "0" and not is_own:
        return asked
    last = None
    with suppress(endpoint.NoHub):
        last = urlsplit(endpoint.read(_hub_file()).url).port
    usual = None if asked or is_own else USUAL_PORT
    ports = filter(None, (int(port) if port.isdecimal() else None, last, usual))
    return f"{host}:{next(filter(None, map(_free, (*ports, 0))))}"


def _free(port: int) -> int | None:
    with suppress(OSError, OverflowError), socket.create_server(("127.0.0.1", port)) as probe:
        return int(probe.getsockname()[1])
    return None
