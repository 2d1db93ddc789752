"""Rows, and the in-memory tables and indexes that hold the live ones.

Loading, catching up with another replica and deciding all change a table through `put` and `drop`,
so whatever is derived from rows is maintained by one piece of code: a watcher.
"""

from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct


class Row(Struct, frozen=True, gc=False):
    """One database row. Its fields are its table's columns, in order."""

    table: ClassVar[str]
    id: int

    @property
    def resident(self) -> bool:
        """Whether it stays in memory. The query `resident_<table>` selects exactly these."""
        return True


R = TypeVar("R", bound=Row)
K = TypeVar("K", bound=Hashable)


class Table(Generic[R]):
    def __init__(self) -> None:
        self.rows: dict[int, R] = {}
        self._watchers: list[Callable[[R | None, R | None], None]] = []
        self._watchers_of_leavers: list[Callable[[R | None, R | None], None]] = []

    def __iter__(self) -> Iterator[R]:
        """Iterate over a snapshot, so that the caller may change rows as it goes."""
        return iter(list(self.rows.values()))

    def __getitem__(self, id: int) -> R:
        return self.rows[id]

    def watch(self, watcher: Callable[[R | None, R | None], None], leavers: bool = True) -> None:
        """Call `watcher(old, new)` after each change. None is a row that is not in memory."""
        self._watchers.append(watcher)
        if leavers:
            self._watchers_of_leavers.append(watcher)

    def put(self, row: R) -> None:
        if row.resident:
            old, self.rows[row.id] = self.rows.get(row.id), row
            for watcher in self._watchers:
                watcher(old, row)
        else:
            self.drop(row.id)

    def drop(self, id: int) -> None:
        if (old := self.rows.pop(id, None)) is not None:
            for watcher in self._watchers_of_leavers:
                watcher(old, None)


class Index(dict[K, R]):
    """A table's rows by a unique key. A row whose key is None is left out."""

    def __init__(self, table: Table[R], key: Callable[[R], K | None]) -> None:
        self._key = key
        table.watch(self._changed)

    def _changed(self, old: R | None, new: R | None) -> None:
        # While catching up, a key's next holder can arrive before its last one has left.
        if old is not None and (key := self._key(old)) is not None and self.get(key) is old:
            del self[key]
        if new is not None and (key := self._key(new)) is not None:
            self[key] = new


class Groups(Generic[K, R]):
    """A table's rows by a shared key, in the order in which they joined each group."""

    def __init__(self, table: Table[R], key: Callable[[R], K | None]) -> None:
        self._key = key
        self._groups: dict[K, dict[int, R]] = {}
        table.watch(self._changed)

    def __getitem__(self, key: K) -> Collection[R]:
        """A live view: copy it before changing its rows."""
        group = self._groups.get(key)
        return group.values() if group else ()

    def _changed(self, old: R | None, new: R | None) -> None:
        old_key = None if old is None else self._key(old)
        new_key = None if new is None else self._key(new)
        if old is not None and old_key is not None and old_key != new_key:
            del self._groups[old_key][old.id]
            if not self._groups[old_key]:
                del self._groups[old_key]
        if new is not None and new_key is not None:
            self._groups.setdefault(new_key, {})[new.id] = new


class Tables(dict[type[Row], Table[Any]]):
    """Every table of a model, in the order in which they are loaded."""

    def add(self, kind: type[R]) -> Table[R]:
        table = self[kind] = Table[R]()
        return table
