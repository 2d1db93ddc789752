"""The `onelane` command."""

import atexit
import gc
import sys


def main() -> None:
    # Collecting every module on the way out would be a seventh of a short command's time.
    atexit.register(gc.freeze)

    # The guard runs before each command that an agent types, so it cannot wait for click to load.
    if sys.argv[1:2] == ["guard"]:
        from onelane.worker.guard.main import main as guard

        sys.exit(guard(sys.argv[2:]))

    from onelane.handlers.cli.main import cli

    cli(prog_name="onelane")


if __name__ == "__main__":
    main()
