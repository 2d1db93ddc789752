"""A script in place of a coding agent. It knows four tasks, and gets two of them wrong at first.

It is run in a worktree, with a folder in which each author marks that it has started.
"""

import os
import re
import sys
import time
from pathlib import Path

# Each task's file, and what its first draft and then its rework add to that.
DRAFTS = {
    "Sell tea": ("menu.txt", "tea 250\n", ""),
    "Sell cake": ("menu.txt", "cake 400\n", ""),
    "Read discounts": ("discounts.py", "percent = eval\n", "percent = int\n"),
    "Add tips": (
        "till.py",
        "\n\ndef total(prices, tip=50):\n    return sum(prices) + tip\n",
        "\n\ndef with_tip(prices, tip=50):\n    return total(prices) + tip\n",
    ),
}
_CONFLICT_MARKER = re.compile(r"(?m)^[<=>]{7}.*\n")


def _write(title: str, started: Path) -> None:
    name, draft, rework = DRAFTS[title]
    file = Path(name)
    if os.environ["ONELANE_TASK_ROUND"] == "0":
        (started / title).touch()
        while len(list(started.iterdir())) < len(DRAFTS):  # so that all begin from one commit
            time.sleep(0.02)
        with file.open("a") as text:
            text.write(draft)
    elif rework:
        file.write_text(file.read_text().removesuffix(draft) + rework)
    else:
        file.write_text(_CONFLICT_MARKER.sub("", file.read_text()))


def _review() -> None:
    for file in Path().glob("*.py"):
        if "eval" in file.read_text():
            print(f"{file} would run whatever a customer types. Do not use eval.")
            sys.exit(1)


if __name__ == "__main__":
    if os.environ["ONELANE_TASK_STAGE"] == "review":
        _review()
    else:
        _write(os.environ["ONELANE_TASK_TITLE"], Path(sys.argv[1]))
