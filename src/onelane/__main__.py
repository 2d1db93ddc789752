"""The `onelane` command."""

import atexit
import gc
import io
import os
import sys


def _put_users_folders_last() -> None:
    """So that their `json.py` or `click.py` is not taken for ours. PYTHONPATH is unchanged."""
    theirs = set() if sys.flags.safe_path else {sys.path[0]}
    if (path := os.environ.get("PYTHONPATH")) and not sys.flags.ignore_environment:
        theirs.update(map(os.path.abspath, path.split(os.pathsep)))
    sys.path.sort(key=theirs.__contains__)


def _suit_the_locale() -> None:
    """People's text is Unicode. What the locale cannot spell is shown as `?`, and stored whole."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Such a locale says nothing about other bytes, so take them for UTF-8.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="replace")


def main() -> None:
    _suit_the_locale()
    _put_users_folders_last()
    # Collecting every module on the way out would be a seventh of a short command's time.
    atexit.register(gc.freeze)
    gc.disable()  # nor is there garbage to find in what is being imported

    # The guard runs before each command that an agent types, so it cannot wait for click to load.
    if sys.argv[1:2] == ["guard"]:
        from onelane.worker.guard.main import main as guard

        sys.exit(guard(sys.argv[2:]))

    if "ONELANE_TETHER" in os.environ:
        from onelane.common import tether

        tether.follow()

    from onelane.handlers.cli.main import cli

    gc.freeze()
    if sys.argv[1:2] == ["token"]:  # which has most of its imports ahead, and ends soon after
        os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # or it looks in every installed package
    else:
        gc.enable()
    cli(prog_name="onelane")


if __name__ == "__main__":
    main()
