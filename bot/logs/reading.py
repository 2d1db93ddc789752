"""Reading what some tasks' runs printed."""

from collections.abc import Sequence
from typing import NamedTuple

from onelane.bot.core.transaction import Transaction
from onelane.bot.logs.keeping import extent_before
from onelane.bot.logs.rows import LogChunk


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


async def after(txn: Transaction, tasks: Sequence[int], cursor: int, most: int) -> list[LogChunk]:
    def is_wanted(chunk: LogChunk) -> bool:
        return chunk.task in tasks and chunk.id > cursor

    return (await txn.current(LogChunk, is_wanted, "log_chunks_after", tasks, cursor, most))[:most]


async def newest(txn: Transaction, tasks: Sequence[int], most: int) -> list[LogChunk]:
    found = await txn.current(
        LogChunk, lambda chunk: chunk.task in tasks, "newest_log_chunks", tasks, most
    )
    return found[-most:]
