"""The tutorial's commands are read from its page, and must print what the page shows."""

import os
import re
import shlex
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[3] / "docs/tutorial.md").read_text(encoding="utf-8")
EXAMPLE_ID = "dee05d"
# The page's other commands must succeed. These three say "held", and git's push is refused.
EXIT_CODES = {"asks:": 3, "needs approval": 3, "already assigned": 3, "refused": 1}


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))


def pattern(shown):
    """Three dots stand for anything on that line."""
    return ".*".join(map(re.escape, shown.strip().split("...")))


async def test_the_tutorial_works_as_written(machine):
    machine.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    made = await machine.run("sh", "-ec", blocks("sh"))
    assert made.code == 0, made.err
    shop = machine.folder / "shop"

    (up, ready), *steps = re.findall(r"^\$ (.*)\n([^$]*)", blocks("console"), re.MULTILINE)
    running = await machine.start(*shlex.split(up)[1:], cwd=shop)
    await running.says(ready.split("...")[0])

    id = ""
    for command, shown in steps:
        ran = await machine.run("sh", "-c", command.replace(EXAMPLE_ID, id), cwd=shop)
        id = id or ran.out.split("`")[1][: len(EXAMPLE_ID)]
        assert re.search(pattern(shown.replace(EXAMPLE_ID, id)), ran.out + ran.err), (command, ran)
        assert ran.code == next((n for it, n in EXIT_CODES.items() if it in shown), 0), ran
    assert machine.git(machine.folder / "shop.git", "log", "--format=%s").splitlines() == [
        "Translate the greeting",
        "Open the shop",
    ]
