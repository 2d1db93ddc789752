"""The SQL files that ship in this package."""

import re
from importlib.resources import files


def _read(folder: str) -> dict[str, str]:
    entries = sorted(
        files("onelane.storage").joinpath(folder).iterdir(), key=lambda entry: entry.name
    )
    return {e.name: e.read_text(encoding="utf-8") for e in entries if e.name.endswith(".sql")}


def _statements(script: str) -> list[str]:
    uncommented = re.sub(r"--.*", "", script)
    return [statement.strip() for statement in uncommented.split(";") if statement.strip()]


QUERIES: dict[str, str] = {
    name: _statements(body)[0]
    for script in _read("queries").values()
    for name, body in re.findall(r"-- name: (\w+)\n(.*?;)$", script, re.DOTALL | re.MULTILINE)
}

MIGRATIONS: dict[int, list[str]] = {
    int(name.partition("_")[0]): _statements(script) for name, script in _read("migrations").items()
}
