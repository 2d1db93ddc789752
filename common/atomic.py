"""Replacing a file so that a reader sees the old one or the new one, and never part of either."""

import json
import os
from pathlib import Path


def write(path: Path, content: bytes, mode: int = 0o666) -> None:
    """A new file gets `mode`, less the umask. An old one keeps its own, and any link to it."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.touch(mode, exist_ok=False)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write(path, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())
