"""How a loop rests between one look at the database and the next."""

import asyncio
import math
from contextlib import suppress


async def rest(woken: asyncio.Event, seconds: float) -> None:
    """Until the event is set, or for this long."""
    with suppress(TimeoutError):
        async with asyncio.timeout(None if seconds == math.inf else seconds):
            await woken.wait()
