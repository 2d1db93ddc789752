"""A commit wakes the redraws of cards and Home along with the command that made it."""

import asyncio

_HEAD_START_SECONDS = 0.05


async def give_way() -> None:
    """Let the acknowledgement go first. Somebody is waiting for that, and not for a redraw."""
    await asyncio.sleep(_HEAD_START_SECONDS)
