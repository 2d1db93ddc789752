"""Hooks and service files that an earlier version wrote, and that no longer do their job."""

import re
from pathlib import Path

from onelane.handlers.doctor.report import Diagnoses
from onelane.worker.guard.hooks import checkouts

_UNITS = (".config/systemd/user/*.service", "Library/LaunchAgents/*.plist")
_GONE_COMMAND = re.compile(rb'"-P" "-m" "handlers" "serve"|>handlers</string>\s*<string>serve<')


def outdated_services() -> list[Path]:
    units = (path for pattern in _UNITS for path in sorted(Path.home().glob(pattern)))
    return [path for path in units if _starts_a_gone_command(path)]


def check(found: Diagnoses) -> None:
    for hook in checkouts.outdated(Path.cwd()):
        detail = f"{hook.path} is from an earlier version, and can let a push to main through"
        found.add("Hooks", False, detail, "Run `onelane hooks renew`.")
    for path in outdated_services():
        detail = f"{path} is from an earlier version, and cannot start this one"
        found.add("Service", False, detail, "Run `onelane service --renew`.")


def _starts_a_gone_command(path: Path) -> bool:
    try:
        return bool(_GONE_COMMAND.search(path.read_bytes()))
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        return False  # another program's
