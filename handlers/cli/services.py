"""Definitions that make launchd or systemd keep a hub running."""

import plistlib
import re
import shlex
from pathlib import Path
from typing import NoReturn
from xml.parsers.expat import ExpatError

from onelane.common import atomic
from onelane.common.exit_codes import Outcome
from onelane.common.program import ONELANE
from onelane.handlers.cli import output
from onelane.handlers.doctor.installs import outdated_services

_STOP_SECONDS = 30
_RESTART_SECONDS = 5
_EARLIER_PROGRAM = re.compile(r'"(?:[^"\\\n]|\\.)*" "-P" "-m" "handlers"')


def name_for(seat: str) -> str:
    return "onelane-" + re.sub(r"[^a-z0-9_.-]", "_", seat.lower())


def launchd(name: str, command: list[str], folder: Path, environment: dict[str, str]) -> str:
    log = str(Path.home() / "Library/Logs" / f"{name}.log")
    job = {
        "Label": name,
        # A sleeping Mac lets its claims lapse. `caffeinate` keeps it awake while the hub runs.
        "ProgramArguments": ["/usr/bin/caffeinate", "-i", *command],
        "WorkingDirectory": str(folder),
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": True,
        "ThrottleInterval": _RESTART_SECONDS,
        "ExitTimeOut": _STOP_SECONDS,
        "ProcessType": "Interactive",
        "SoftResourceLimits": {"NumberOfFiles": 8192},
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    return plistlib.dumps(job, sort_keys=False).decode()


def systemd(name: str, command: list[str], folder: Path, environment: dict[str, str]) -> str:
    lines = [
        "[Unit]",
        f"Description={name}",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        f"WorkingDirectory={str(folder).replace('%', '%%')}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in environment.items()),
        f"ExecStart={' '.join(map(_quoted, command))}",
        "Restart=always",
        f"RestartSec={_RESTART_SECONDS}",
        f"TimeoutStopSec={_STOP_SECONDS}",
        "LimitNOFILE=8192",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def renew_saved(as_json: bool) -> NoReturn:
    if not (paths := outdated_services()):
        output.report("No saved unit is from an earlier version.", as_json, Outcome.NOTHING_TO_DO)
    try:
        news = [f"Renewed {path}. To restart the hub, run: {_renew(path)}" for path in paths]
    except (OSError, ValueError, ExpatError) as error:
        mend = "Save what `onelane service` prints in its place."
        raise output.Failure("unwritable", f"A unit was not renewed ({error}). {mend}") from None
    output.report("\n".join(news), as_json)


def _renew(path: Path) -> str:
    """Point a unit at this installation, keeping the rest. Return the command that restarts it."""
    if path.suffix == ".plist":
        job = plistlib.loads(path.read_bytes())
        end = job["ProgramArguments"].index("serve")
        job["ProgramArguments"][end - 4 : end] = ONELANE
        atomic.write(path, plistlib.dumps(job, sort_keys=False))
        where = f"gui/$(id -u) {shlex.quote(str(path))}"
        return f"launchctl bootout {where}; launchctl bootstrap {where}"
    ours = " ".join(map(_quoted, ONELANE))
    atomic.write(path, _EARLIER_PROGRAM.sub(lambda _: ours, path.read_text("utf-8")).encode())
    return f"systemctl --user daemon-reload && systemctl --user restart {shlex.quote(path.stem)}"


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
