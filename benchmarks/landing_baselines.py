"""The usual ways to land changes. They pay nothing for git or a hub, and never retry a failure.

Each is given whether each change is broken, and a verify. It returns how many changes it landed.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

Verify = Callable[[Sequence[bool]], Awaitable[bool]]
Way = Callable[[Sequence[bool], Verify], Awaitable[int]]

_BATCH = 5
_AT_ONCE = 4


async def bisected_batches(changes: Sequence[bool], verify: Verify) -> int:
    """One run at a time. A batch that fails is halved, and each half is tried in turn."""

    async def land(batch: Sequence[bool]) -> int:
        if await verify(batch):
            return len(batch)
        half = len(batch) // 2
        return await land(batch[:half]) + await land(batch[half:]) if half else 0

    return sum([await land(changes[at : at + _BATCH]) for at in range(0, len(changes), _BATCH)])


async def a_run_for_each(changes: Sequence[bool], verify: Verify) -> int:
    """Each change is run on top of those ahead of it. A failure restarts all that are behind."""
    landed = 0
    while window := changes[:_AT_ONCE]:
        passed = await asyncio.gather(*(verify(window[: at + 1]) for at in range(len(window))))
        landed += sum(passed)
        changes = changes[sum(passed) + 1 if not all(passed) else len(window) :]
    return landed
