"""What a command may say back, in ONELANE_RESULT_FILE.

# The result file

It is optional, and so is each field. One that cannot be read fails the attempt, and a reviewer's is
shown to a person. Commands such as `onelane task ask` state an outcome too, which takes effect once
the command has exited and its work is saved.

- `outcome`: `done` or `no_change`, which need exit 0; `changes`; `question`; `failed`, with
  `"final": true` for no retry; `resting`, with `rest_seconds` if known; `returned` or `refused`.
- `notes`: the reason or the question. By default, the last 3,000 bytes of output.
- `branch`, `commit`, `pr`: where the work is, for a command that publishes it itself.
- `evidence`: anything else worth keeping.
- `condition`: one of those of `lease unprepared`. It blames the machine, and spends no attempt.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from onelane.worker.agents.events import RestCause

_LARGEST_BYTES = 200_000
LONGEST_REST_SECONDS = 7 * 86400

StatedOutcome = Literal[
    "done", "changes", "question", "no_change", "failed", "resting", "returned", "refused"
]


class RunReport(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    outcome: StatedOutcome | None = None
    notes: str | None = None
    branch: str | None = None
    commit: str | None = None
    pr: int | str | None = None
    evidence: dict[str, Any] | None = None
    final: bool = False
    condition: str | None = None
    rest_seconds: Annotated[float, msgspec.Meta(gt=0, le=LONGEST_REST_SECONDS)] | None = None
    rest_cause: RestCause | None = None


class BadReport(Exception):
    def __init__(self, why: object) -> None:
        super().__init__(f"ONELANE_RESULT_FILE is wrong: {why}")


def read(path: Path, also_stated: Mapping[str, object] | None = None) -> RunReport:
    """`also_stated` is what the command told the hub. Where they differ, the file is believed."""
    return msgspec.convert({**(also_stated or {}), **msgspec.to_builtins(_read(path))}, RunReport)


def _read(path: Path) -> RunReport:
    if not path.is_file():
        return RunReport()
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise BadReport(f"it has more than {_LARGEST_BYTES:,} bytes")
        text = path.read_text("utf-8-sig").strip()
        return msgspec.convert(
            _respelled(msgspec.json.decode(text or "{}")), RunReport, strict=False
        )
    except msgspec.ValidationError as error:
        choices = (
            f". Use {', '.join(get_args(StatedOutcome))}." if "$.outcome" in str(error) else ""
        )
        raise BadReport(f"{error}{choices}") from None
    except (ValueError, OSError, RecursionError, msgspec.DecodeError) as error:
        raise BadReport(f"it is not a JSON object in UTF-8 ({error})") from None


def _respelled(said: object) -> object:
    """A model may write `No change.`, or the hub's own word for `done`."""
    if not (isinstance(said, dict) and isinstance(outcome := said.get("outcome"), str)):
        return said
    word = "_".join(outcome.lower().replace("-", " ").strip(" .").split())
    return said | {"outcome": "done" if word == "completed" else word}


def raw_text(path: Path) -> str:
    """Of a file that could not be read, so that what it says is not lost."""
    with suppress(OSError):
        if path.stat().st_size <= _LARGEST_BYTES:  # a cut could split a secret
            return path.read_text("utf-8", "replace")
    return ""


def read_so_far(path: Path, also_stated: Mapping[str, object] | None = None) -> RunReport:
    """While the command runs, the file may be half written. It is judged when the command ends."""
    try:
        return read(path, also_stated)
    except BadReport:
        return RunReport()
