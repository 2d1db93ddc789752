"""Reading what some tasks' runs printed."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from onelane.bot.core.transaction import Transaction
from onelane.bot.logs.keeping import extent_before
from onelane.bot.logs.rows import LogChunk

_PAGE_CHUNKS = 1_000
_PAGE_BYTES = 512 << 10


class Passage(NamedTuple):
    """An unbroken stretch of one run's output."""

    first: LogChunk
    left_out: int  # bytes, just before it
    texts: list[str]


async def passages(txn: Transaction, chunks: Sequence[LogChunk]) -> list[Passage]:
    found, reached = list[Passage](), dict[int, int]()
    for chunk in chunks:
        if chunk.lease not in reached:
            earlier = await extent_before(txn, chunk.lease, chunk.place)
            reached[chunk.lease] = earlier.ends if earlier else 0
        left_out, reached[chunk.lease] = chunk.starts - reached[chunk.lease], chunk.ends
        if left_out or not found or found[-1].first.lease != chunk.lease:
            found.append(Passage(chunk, left_out, []))
        found[-1].texts.append(chunk.text)
    return found


async def after(txn: Transaction, tasks: Sequence[int], cursor: int) -> tuple[list[LogChunk], bool]:
    """A page, and whether it is full. It holds many short chunks, or a few long ones."""

    def is_wanted(chunk: LogChunk) -> bool:
        return chunk.task in tasks and chunk.id > cursor

    wanted = tasks, cursor, _PAGE_CHUNKS, _PAGE_BYTES
    found = await txn.current(LogChunk, is_wanted, "log_chunks_after", *wanted)
    for chunks, weight in enumerate(accumulate(it.weight for it in found), start=1):
        if chunks == _PAGE_CHUNKS or weight >= _PAGE_BYTES:
            return found[:chunks], True
    return found, False


async def newest(txn: Transaction, tasks: Sequence[int], most: int) -> list[LogChunk]:
    found = await txn.current(
        LogChunk, lambda chunk: chunk.task in tasks, "newest_log_chunks", tasks, most
    )
    return found[-most:]
