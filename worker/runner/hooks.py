"""Seeing that no command is run behind a hook that an upgrade, or a hook manager, has disarmed."""

from contextlib import suppress
from pathlib import Path

from onelane.worker.guard.hooks import checkouts
from onelane.worker.guard.hooks.calls import CannotInstall
from onelane.worker.guard.hooks.git import GitHook
from onelane.worker.runner.home import CannotWork
from onelane.worker.runner.output import log


class CheckoutGuard:
    """git's hook in the worker's own checkout, which its worktrees run too."""

    def __init__(self) -> None:
        self._hook: GitHook | None = None
        with suppress(CannotInstall):  # it is in no checkout
            self._hook = GitHook(Path.cwd())

    def restore(self) -> None:
        """Raises `CannotInstall` or `OSError`."""
        if self._hook and self._hook.restore():
            log(str(self._hook.path), "restored, since another hook had displaced it")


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
