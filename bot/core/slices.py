"""Long work goes in slices, between which the event loop serves Slack and heartbeats."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

SLICE = 2_000

_BREATH_SECONDS = 0.001


async def breathe() -> None:
    """A mere yield would give each request one step, and keep the database's thread off the GIL."""
    await asyncio.sleep(_BREATH_SECONDS)


async def in_slices(items: Iterable[T], size: int = SLICE) -> AsyncIterator[list[T]]:
    rest = iter(items)
    while some := list(islice(rest, size)):
        yield some
        if len(some) == size:
            await breathe()
