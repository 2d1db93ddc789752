"""`python -m tests.real_agents.isolation COMMAND...` runs a command beside the pinned agents.

It gets an empty environment, a fresh HOME and a network that has only loopback, so it starts its
own hub and model. Whatever it leaves running ends with it.
"""

import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.real_agents import pinned

_MARK = "PINNED_AGENTS"
# The agents obey these whatever HOME is.
_MACHINE_SETTINGS = ("/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode")
# The agents' sandboxes let /tmp be written, which would hide what they refuse elsewhere.
_FOLDER = "/var/tmp"
_UNSHARE = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
if os.geteuid() != 0:
    _UNSHARE.append("--map-root-user")

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def is_isolated():
    return _MARK in os.environ and [name for _, name in socket.if_nameindex()] == ["lo"]


def obstacle():
    """Why agents cannot be isolated on this machine, or None."""
    if shutil.which("unshare") is None:
        return "there is no `unshare`, which needs Linux"
    for folder in _MACHINE_SETTINGS:
        if Path(folder).exists():
            return f"an agent would read this machine's settings in {folder}"
    trial = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True)
    return trial.stderr.strip() if trial.returncode else None


def run(command):
    programs = pinned.install()
    with tempfile.TemporaryDirectory(prefix="onelane-agents-", dir=_FOLDER) as home:
        environment = {
            _MARK: str(programs),
            "HOME": home,
            "PATH": f"{programs}:{Path(sys.executable).parent}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "PYTEST_DEBUG_TEMPROOT": _FOLDER,
            "LANG": "C.UTF-8",
        }
        inside = [sys.executable, "-m", __spec__.name, "--inside", *command]
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `call` kills it
        return subprocess.call([*_UNSHARE, *inside], env=environment)


def _be_first_process(command):
    """Bring loopback up, then run the command, reaping orphans as init would."""
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    child = os.posix_spawnp(command[0], command, os.environ)
    while True:
        ended, status = os.wait()
        if ended == child:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            sys.exit(__doc__)
        case ["--inside", *command] if is_isolated():
            sys.exit(_be_first_process(command))
        case command:
            if reason := obstacle():
                sys.exit(f"Agents cannot be isolated here: {reason}.")
            sys.exit(run(command))
