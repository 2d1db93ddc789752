"""Fuzz each target in turn, on one core: `python -m tests.fuzz [--seconds N] [TARGET ...]`.

It needs atheris 3 or later, since 2.3 crashes on the guard's reader. Where it has no wheel, as on
ARM Linux, pip builds it in a few minutes, which takes a C++ compiler, clang and libFuzzer:
`apt install g++ clang libclang-rt-dev` on Debian.

An input that fails, or takes over 10 seconds, is saved in `found/`, which the test suite replays.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fuzz import TARGETS, load

FOUND = Path(__file__).with_name("found")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--within", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.seconds < 1 or set(given.targets) - set(TARGETS):
        parser.error(f"give at least 1 second, and targets among {', '.join(TARGETS)}")
    if given.within:
        fuzz(given.targets[0], given.seconds, given.within)
    failed = [name for name in given.targets if not survives(name, given.seconds)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


def survives(name, seconds):
    """libFuzzer ends the process that it runs in, so each target gets its own."""
    with tempfile.TemporaryDirectory() as scratch:
        child = [sys.executable, "-m", "tests.fuzz", name, f"--seconds={seconds}"]
        environment = os.environ | {"TMPDIR": scratch}
        return subprocess.call([*child, f"--within={scratch}"], env=environment) == 0


def fuzz(name, seconds, scratch):
    import atheris

    with atheris.instrument_imports(include=["onelane"]):
        target = load(name)
    corpus, dictionary = scratch / "corpus", scratch / "words"
    corpus.mkdir()
    FOUND.mkdir(exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / str(number)).write_bytes(seed.encode())
    spelled = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.WORDS)
    dictionary.write_text("".join(f'"{word}"\n' for word in spelled))
    options = {
        "max_total_time": seconds,
        "timeout": 10,
        "max_len": 600,
        "dict": dictionary,
        "artifact_prefix": f"{FOUND}/{name}-",
        "verbosity": 0,
        "print_final_stats": 1,
    }
    with target.checker() as check:
        flags = [f"-{option}={value}" for option, value in options.items()]
        atheris.Setup([name, str(corpus), *flags], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
