"""Definitions that make launchd or systemd keep a hub running."""

import plistlib
import re
from pathlib import Path

_STOP_SECONDS = 30
_RESTART_SECONDS = 5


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


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
