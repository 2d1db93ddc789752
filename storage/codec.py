"""Between structs and column values. Whatever is not a number or a string is stored as JSON."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import repeat
from operator import is_
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

import msgspec

from onelane.storage.driver import Values

S = TypeVar("S", bound=msgspec.Struct)
Converter = Callable[[Any], Any]


class Codec(Generic[S]):
    def __init__(self, kind: type[S]) -> None:
        self._kind = kind
        self.columns = kind.__struct_fields__
        self._decoders: dict[str, Converter] = {}
        self._encoders: dict[str, Converter] = {}
        for field in msgspec.structs.fields(kind):
            stored = _without_none(field.type)
            if stored in (int, float, str):
                continue
            if isinstance(stored, type) and issubclass(stored, int | str):
                self._decoders[field.name] = stored
            else:
                # Equal values decode to one object, which rows share and never change.
                self._decoders[field.name] = lru_cache(1024)(msgspec.json.Decoder(stored).decode)
                self._encoders[field.name] = _json
        self._json_positions = [self.columns.index(name) for name in self._encoders]

    def decode(self, rows: Sequence[Values]) -> list[S]:
        if not rows:
            return []
        columns = zip(self.columns, zip(*rows, strict=True), strict=True)
        return list(map(self._kind, *(_converted(it, self._decoders.get(n)) for n, it in columns)))

    def encode_one(self, row: S) -> Values:
        values = list(msgspec.structs.astuple(row))
        for position in self._json_positions:
            if (value := values[position]) is not None:
                values[position] = _json(value)
        return values

    def encode(
        self, names: Iterable[str], columns: Iterable[Values]
    ) -> tuple[dict[str, Any], dict[str, Values]]:
        """The values that all rows share, and the columns in which they differ."""
        shared, own = {}, {}
        for name, column in zip(names, columns, strict=True):
            first, convert = column[0], self._encoders.get(name)
            # JSON goes by identity, since 1 equals True and they are written differently.
            if column.count(first) < len(column) or (convert and not _is_one_object(column)):
                own[name] = _converted(column, convert)
            else:
                shared[name] = first if convert is None or first is None else convert(first)
        return shared, own


@cache
def codec_for(kind: type[S]) -> Codec[S]:
    return Codec(kind)


def _is_one_object(column: Values) -> bool:
    return all(map(is_, column, repeat(column[0])))


def _converted(column: Values, convert: Converter | None) -> Values:
    return column if convert is None else [None if it is None else convert(it) for it in column]


def _without_none(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        hint = get_args(hint)[0]
    if isinstance(hint, UnionType):
        return next(option for option in get_args(hint) if option is not NoneType)
    return hint


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
