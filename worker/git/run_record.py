"""What saving a run's work needs to know, on disk so that it outlives a wrapper that is killed."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from onelane.common import atomic
from onelane.worker.git.basis import Basis
from onelane.worker.git.start import Start


@dataclass
class RunRecord:
    start: Start
    basis: Basis
    target_branch: str
    public: list[str]  # commits that origin is known to have
    withheld: dict[str, str]  # the files that were copied in, as `includes.copy_in` gives them
    set_up: dict[str, str] = field(default_factory=dict)  # the entries of files that a setup edited
    conflicted: str | None = None  # the tree as the merge of the target left it

    @classmethod
    def read(cls, path: Path) -> "RunRecord":
        stored = json.loads(path.read_bytes())
        return cls(**stored | {"start": Start(*stored["start"]), "basis": Basis(*stored["basis"])})

    def write(self, path: Path) -> None:
        atomic.write(path, json.dumps(asdict(self)).encode())

    @property
    def unfinished_branch(self) -> str:
        return self.start.unfinished_branch(self.basis.position)
