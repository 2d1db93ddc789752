"""What a workflow's file says that the API does not: its jobs' ids, and when it runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from msgspec.structs import replace

from onelane.bot.github.state.history import EXPRESSION, CiJob, fits

_ON_FAILURE = re.compile(
    r"(?<![!\w])failure\(\)|==\s*'failure'|(?<!!)contains\(needs[^)]*'failure'"
)
_FILTER_TOKEN = re.compile(r"\*\*|\\.|\[[\w-]+\]|.")
_FILTER_MEANS = {"**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


class DeclaredJob(NamedTuple):
    id: str
    name: str  # with its expressions as they are written
    needs: tuple[str, ...]
    may_fail: bool
    follows_failure: bool
    is_off: bool  # `if: false`

    def shows_as(self, name: str) -> bool:
        """GitHub adds a matrix's values, and the name of a called workflow's job."""
        is_cut_short = name.endswith("...") and self.name.startswith(name.removesuffix("..."))
        is_bare = name.lower() == EXPRESSION.sub(r"\1", self.name).lower()
        return is_cut_short or is_bare or fits(self.name, name)


class WorkflowFile(NamedTuple):
    jobs: tuple[DeclaredJob, ...]
    triggers: Mapping[str, Any]
    is_exclusive: bool  # running an old commit again could cancel a newer run, or deploy over it

    def runs_on(self, branch: str, *, by_hand: bool) -> bool:
        if by_hand and "workflow_dispatch" in self.triggers:
            return True
        if "push" not in self.triggers:
            return False
        push = _mapping(self.triggers["push"])
        if "branches" in push:
            return _passes(branch, _strings(push["branches"]))
        if "branches-ignore" in push:
            return not _passes(branch, _strings(push["branches-ignore"]))
        return push.keys().isdisjoint({"tags", "tags-ignore"})

    @property
    def runs_for_some_paths(self) -> bool:
        return not _mapping(self.triggers.get("push")).keys().isdisjoint({"paths", "paths-ignore"})

    def declares(self, job: str) -> bool:
        return any(job == it.id or it.shows_as(job) for it in self.jobs if not it.is_off)

    def explain(self, job: CiJob) -> CiJob:
        """The job, with what its declaration says. The name with the most fixed letters wins."""
        fitting = [it for it in self.jobs if it.shows_as(job.name)]
        best = max((len(EXPRESSION.sub("", it.name)) for it in fitting), default=0)
        declared = [it for it in fitting if len(EXPRESSION.sub("", it.name)) == best]
        job = replace(job, keys=tuple(it.id for it in declared))
        if declared and job.conclusion == "skipped" and all(it.is_off for it in declared):
            return replace(job, conclusion="disabled")  # so no failure waits for it to run again
        if not (declared and job.failed):
            return job
        return replace(
            job,
            may_fail=all(it.may_fail for it in declared),
            follows_failure=all(it.follows_failure for it in declared),
            stops=tuple(sorted(self._needing(set(job.keys)))),
        )

    def _needing(self, ids: set[str]) -> Iterator[str]:
        while more := {it.id for it in self.jobs if ids.intersection(it.needs)} - ids:
            ids |= more
            yield from more


def parse(text: bytes) -> WorkflowFile | None:
    """None if it is no workflow. Scalars stay strings, so that `on` is not taken for true."""
    import yaml  # here, since a hub that is green and watches every workflow reads no file

    try:
        document = _mapping(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return None
    on, jobs = document.get("on"), _mapping(document.get("jobs"))
    if not (on and jobs):
        return None
    bodies = [document, *map(_mapping, jobs.values())]
    return WorkflowFile(
        jobs=tuple(_job(id, _mapping(body)) for id, body in jobs.items()),
        triggers=_mapping(on) or dict.fromkeys(_strings(on)),
        is_exclusive=any("concurrency" in it or "environment" in it for it in bodies),
    )


def _job(id: str, body: Mapping[str, Any]) -> DeclaredJob:
    name, may_fail, condition = (
        " ".join(_strings(body.get(it))).strip() for it in ("name", "continue-on-error", "if")
    )
    needs = tuple(map(str.lower, _strings(body.get("needs"))))
    return DeclaredJob(
        id=id.lower(),
        name=name or id,
        needs=needs,
        may_fail=EXPRESSION.sub(r"\1", may_fail).lower() == "true",
        follows_failure=bool(_ON_FAILURE.search(condition)),
        is_off=EXPRESSION.sub(r"\1", condition).lower() == "false",
    )


def _passes(branch: str, filters: Sequence[str]) -> bool:
    """The last filter that matches decides, and `!` makes it refuse."""
    matching = [it for it in filters if _matches(branch, it.removeprefix("!"))]
    return bool(matching) and not matching[-1].startswith("!")


def _matches(branch: str, pattern: str) -> bool:
    tokens = _FILTER_TOKEN.findall(pattern.removeprefix("refs/heads/"))
    parts = (
        _FILTER_MEANS.get(it) or (it if it[0] == "[" and it[1:] else re.escape(it[-1]))
        for it in tokens
    )
    try:
        return bool(re.fullmatch("".join(parts), branch))
    except re.error:
        return fnmatchcase(branch, pattern)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    return [it for it in (value if isinstance(value, list) else [value]) if isinstance(it, str)]
