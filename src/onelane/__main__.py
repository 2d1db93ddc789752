"""The `onelane` command."""

import atexit
import gc
import os
import sys


def _put_users_folders_last() -> None:
    """So that their `json.py` or `click.py` is not taken for ours. PYTHONPATH is unchanged."""
    theirs = set() if sys.flags.safe_path else {sys.path[0]}
    if (path := os.environ.get("PYTHONPATH")) and not sys.flags.ignore_environment:
        theirs.update(map(os.path.abspath, path.split(os.pathsep)))
    sys.path.sort(key=theirs.__contains__)


def main() -> None:
    _put_users_folders_last()
    # Collecting every module on the way out would be a seventh of a short command's time.
    atexit.register(gc.freeze)
    gc.disable()  # nor is there garbage to find in what is being imported

    # The guard runs before each command that an agent types, so it cannot wait for click to load.
    if sys.argv[1:2] == ["guard"]:
        from onelane.worker.guard.main import main as guard

        sys.exit(guard(sys.argv[2:]))

    from onelane.handlers.cli.main import cli

    gc.freeze()
    gc.enable()
    cli(prog_name="onelane")


if __name__ == "__main__":
    main()
