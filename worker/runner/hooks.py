"""Seeing that no command is run behind a hook that an upgrade has disarmed."""

from pathlib import Path

from onelane.worker.guard.hooks import checkouts
from onelane.worker.guard.hooks.calls import CannotInstall
from onelane.worker.runner.home import CannotWork
from onelane.worker.runner.output import log


def renew_outdated() -> None:
    """Committed settings are the team's to change, and the guard that they call still runs."""
    for hook in checkouts.outdated(Path.cwd(), shared=False):
        try:
            hook.renew()
        except (CannotInstall, OSError) as error:
            raise CannotWork(
                f"{hook.path} is from an earlier version, and could let a push to a red main "
                f"through. Mend this, and run `onelane hooks renew`: {error}"
            ) from None
        log(str(hook.path), "renewed, since it was from an earlier version")
