"""A class's name is enough to find it. The sandbox is apart: it uses Slack's and GitHub's names."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for package in ("bot", "common", "handlers", "storage", "worker"):
        for path in (ROOT / package).rglob("*.py"):
            for name in re.findall(r"(?m)^class (\w+)", path.read_text("utf-8")):
                places[name].append(str(path.relative_to(ROOT)))
    assert places["Writer"] == ["bot/core/writer.py"]
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
