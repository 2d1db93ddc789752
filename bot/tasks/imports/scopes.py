"""Telling a new export of a backlog from another backlog that uses the same ids.

Each backlog has a scope, whose prefix goes before its ids. Few files say which backlog they are,
and a file's name proves little, so a file belongs to the scope whose tasks it agrees with.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.slices import in_slices
from onelane.bot.core.transaction import Transaction
from onelane.bot.tasks import lookup
from onelane.bot.tasks.backlog import Backlog
from onelane.bot.tasks.imports.import_plan import Entry
from onelane.bot.tasks.imports.staged_imports import Turns
from onelane.bot.tasks.rows import ImportScope, Task
from onelane.bot.tasks.source import BacklogSource, Ids
from onelane.bot.tasks.terms import DEFAULT_PROJECT

_LONGEST_STEM = 30
# Evidence is counted in items that agree.
_SAME_PATH = _OWN_KEYS = 2
_SAME_TITLE = _LIKELY_REPOSITORY = 1
_REWRITTEN, _ANOTHER_ITEM = -1, -3


class Likeness(NamedTuple):
    scope: ImportScope
    evidence: int
    agreeing: set[str]


async def identify(turns: Turns, source: BacklogSource, entries: Sequence[Entry]) -> ImportScope:
    """Give the entries their full names."""
    known = await turns.take(_known, turns.staged.tenant, source)
    compared = [await _compare(turns, source, scope, entries) for scope in known]
    alike = sorted((it for it in compared if it.evidence > 0), key=lambda it: -it.evidence)
    if source.prefix is not None:
        own = next((it for it in compared if it.scope.prefix == source.prefix), None)
        alike.insert(0, own or Likeness(_draft(turns, source, source.prefix), 0, set()))
    elif not alike:
        alike = [await _first_free(turns, source, entries, {it.prefix for it in known})]
    scope = alike[0].scope
    # Exports that had no item in common were taken for two backlogs. This one has both's.
    prefixes = {name: it.scope.prefix for it in reversed(alike) for name in it.agreeing}

    def in_full(name: str) -> str:
        return name if "#" in name else prefixes.get(name, scope.prefix) + name

    async for some in in_slices(entries):
        for entry in some:
            entry.name, entry.after = in_full(entry.name), tuple(map(in_full, entry.after))
    return replace(scope, title=source.title, path=source.path, size=len(entries))


async def remember(txn: Transaction, scope: ImportScope) -> None:
    if scope.id:
        txn.ensure(txn.latest(scope), title=scope.title, path=scope.path, size=scope.size)
    else:
        txn.insert(replace(scope, id=txn.next_id(ImportScope)))


async def _known(txn: Transaction, tenant: str, source: BacklogSource) -> list[ImportScope]:
    """The scopes that it could belong to, with the one that it would be expected to have."""
    scopes = {
        it.prefix: it
        for it in txn.model[Backlog].import_scopes
        if (it.tenant, it.tracker) == (tenant, source.tracker)
    }
    if source.prefix is not None:  # one repository's issues, perhaps seen before with no address
        is_repository = "/" in source.prefix
        return [
            it
            for prefix, it in scopes.items()
            if prefix == source.prefix or (is_repository and "/" not in prefix and "#" in prefix)
        ]
    if (usual := _usual_prefix(source)) is not None:
        scopes.setdefault(usual, ImportScope(0, tenant, source.tracker, usual))
    return list(scopes.values())


async def _first_free(
    turns: Turns, source: BacklogSource, entries: Sequence[Entry], taken: set[str]
) -> Likeness:
    """Tasks can have a prefix and no scope, if they came here in one of Onelane's own exports."""
    prefixes = (it for it in _prefixes(source) if it not in taken)
    while True:
        found = await _compare(turns, source, _draft(turns, source, next(prefixes)), entries)
        if found.evidence >= 0:
            return found


async def _compare(
    turns: Turns, source: BacklogSource, scope: ImportScope, entries: Sequence[Entry]
) -> Likeness:
    evidence, agreeing, tasks = 0, set[str](), dict[str, Task]()
    async for some in in_slices(entries):
        tasks |= await turns.take(
            lookup.exactly, scope.tenant, [scope.prefix + it.name for it in some]
        )
    titles = {it.title for it in tasks.values()} if source.is_whole else set()
    is_elsewhere = source.is_whole and source.path != scope.path
    async for some in in_slices(entries):
        for entry in some:
            if task := tasks.get(scope.prefix + entry.name):
                weight = 1 if entry.draft.title in titles else _weight(entry.draft, task)
                if is_elsewhere and _are_for_other_projects(entry.draft, task):
                    weight = _ANOTHER_ITEM  # two repositories may have one template's checklist
                evidence += weight
                if weight > 0:
                    agreeing.add(entry.name)
    is_retitled = bool(source.title and scope.title and source.title != scope.title)
    if source.path and source.path == scope.path and not (source.repository or is_retitled):
        evidence += _SAME_PATH
    elif source.ids is Ids.NONE:  # two lists may both say "Write tests"
        evidence -= max(min(scope.size, len(entries)) - len(agreeing), 0)
    if is_retitled:
        evidence -= _SAME_TITLE
    elif agreeing and source.title and scope.title:
        evidence += _SAME_TITLE
    if scope.prefix == _usual_prefix(source):
        evidence += _OWN_KEYS if source.ids is Ids.KEYS else _LIKELY_REPOSITORY
    return Likeness(scope, evidence, agreeing)


def _weight(draft: Task, task: Task) -> int:
    """How strongly it seems that these two, which have one id, are one item."""
    new, old = draft.metadata or {}, task.metadata or {}
    created = (new.get("created"), old.get("created"))
    if draft.title == task.title or (draft.body and draft.body == task.body):
        return 1
    if all(created):
        return 1 if created[0] == created[1] else _ANOTHER_ITEM
    return _REWRITTEN if new.get("tracker") == old.get("tracker") else _ANOTHER_ITEM


def _are_for_other_projects(draft: Task, task: Task) -> bool:
    projects = draft.terms.project, task.terms.project
    return projects[0] != projects[1] and DEFAULT_PROJECT not in projects


def _usual_prefix(source: BacklogSource) -> str | None:
    if source.ids is Ids.KEYS:
        return ""
    return f"{source.repository.lower()}#" if source.repository else None


def _prefixes(source: BacklogSource) -> Iterator[str]:
    words = "-".join(re.findall("[a-z0-9]+", source.stem.lower()))
    stem = words[:_LONGEST_STEM].rstrip("-") or "list"
    yield stem + source.joint
    yield from (f"{stem}-{number}{source.joint}" for number in count(2))


def _draft(turns: Turns, source: BacklogSource, prefix: str) -> ImportScope:
    return ImportScope(0, turns.staged.tenant, source.tracker, prefix)
