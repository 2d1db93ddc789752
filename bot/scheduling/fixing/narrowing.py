"""Singling out one of several suspects, by the files that the failure names.

It takes little to keep a commit under suspicion, and much to accuse one.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from onelane.bot.scheduling.fixing.rows import FailedJob, SuspectRange

_PATH = re.compile(r"[\w./@-]+")
_WORD = re.compile(r"[a-z0-9]+")
_TEST_AFFIX = re.compile(r"^test_|(?:_test|_spec|\.test|\.spec|Tests?)$")
_BEARS_ON_ALL = re.compile(
    r"^\*$|^\.github/|(?<!b)lock\b|requirements|constraints|conftest|config|Makefile|Dockerfile|CMakeLists"
    r"|(?:^|/)(?:package\.json|go\.(?:mod|sum)|pom\.xml|setup\.\w+|[^/]*\.(?:toml|gradle|kts))$"
)


def is_possible(commits: SuspectRange, failures: Sequence[FailedJob]) -> bool:
    are_all_known = commits.last_green is not None and not commits.earlier
    has_output = any(it.log or it.annotations for it in failures)
    return are_all_known and has_output and len(commits.suspects) > 1


def narrowed(commits: SuspectRange, failures: Sequence[FailedJob]) -> SuspectRange:
    clues = _clues(commits, failures) if is_possible(commits, failures) else {}
    suspects = (replace(it, clue=clues.get(it.sha, "")) for it in commits.suspects)
    return replace(commits, suspects=tuple(suspects))


def _clues(commits: SuspectRange, failures: Sequence[FailedJob]) -> dict[str, str]:
    gist = "\n".join(line for it in failures for line in (it.gist, *it.annotations))
    words = set(_WORD.findall("\n".join([gist, *(it.log for it in failures)]).lower()))
    possible = [
        suspect
        for suspect in commits.suspects
        if suspect.files is None or any(_may_bear_on(it, words) for it in suspect.files)
    ]
    if len(possible) != 1 or possible[0].is_reverted:
        return {}
    paths = {it.strip(".") for it in _PATH.findall(gist.replace("\\", "/")) if "." in it}
    named = (file for file in possible[0].files or () if any(_names(it, file) for it in paths))
    return {possible[0].sha: next(named, "")}


def _may_bear_on(file: str, words: set[str]) -> bool:
    own = set(_WORD.findall(_subject(file).lower()))
    return bool(_BEARS_ON_ALL.search(file)) or own <= words


def _names(path: str, file: str) -> bool:
    """A log's path may be absolute, or relative to a package. A test stands for what it tests."""
    is_its_test = _subject(path) != PurePosixPath(path).stem and _subject(path) == _subject(file)
    is_its_test &= PurePosixPath(path).suffix == PurePosixPath(file).suffix
    return is_its_test or f"/{path}".endswith(f"/{file}") or file.endswith(f"/{path}")


def _subject(path: str) -> str:
    return _TEST_AFFIX.sub("", PurePosixPath(path).stem)
