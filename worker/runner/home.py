"""A lane's folder on this machine, which one wrapper holds at a time."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory

from onelane.common.environment import data_folder
from onelane.worker.runner.clock import now
from onelane.worker.runner.process_tree import ProcessTree

_ORPHAN_GRACE_SECONDS = 10


class CannotWork(Exception):
    """The wrapper cannot start. The message names the cause and the mend."""


class LaneHome:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    @contextmanager
    def taken(cls, hub_url: str, lane: str) -> Iterator["LaneHome"]:
        digest = sha256(f"{hub_url} {lane.lower()}".encode()).hexdigest()[:8]
        name = re.sub(r"[^\w-]", "_", lane.lower(), flags=re.ASCII)[:40]
        folder = data_folder() / "lanes" / f"{name}-{digest}"
        with _lock_file(folder) as lock:
            if not _locked(lock):
                raise CannotWork(
                    f"{lane} is already running here, as process {Path(lock.name).read_text()}. "
                    "Stop that one, or give this one a name of its own."
                )
            lock.truncate(0)
            print(os.getpid(), end="", file=lock, flush=True)
            for record in folder.glob("*.tree"):
                ProcessTree(int(record.stem)).stop(now() + _ORPHAN_GRACE_SECONDS)
                record.unlink()
            for abandoned in folder.glob("*.scratch"):
                shutil.rmtree(abandoned)
            yield cls(folder)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(".scratch", dir=self.folder) as folder:
            yield Path(folder)

    @contextmanager
    def process_tree(self) -> Iterator[ProcessTree]:
        """A new one, which the next wrapper stops if this one and its watchdog are both killed."""
        tree = ProcessTree()
        record = self.folder / f"{tree.mark}.tree"
        record.touch()
        try:
            yield tree
        finally:
            record.unlink(missing_ok=True)


def _lock_file(folder: Path) -> TextIOWrapper:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return (folder / "lock").open("a+")
    except OSError as error:
        raise CannotWork(
            f"{folder} cannot be written ({error.strerror}). "
            "Set XDG_DATA_HOME to a folder that can be."
        ) from None


def _locked(file: TextIOWrapper) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
