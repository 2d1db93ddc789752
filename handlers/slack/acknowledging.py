"""Slack allows three seconds for an acknowledgement. Work that takes longer goes on after it."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import structlog

from onelane.bot.core.text import say

T = TypeVar("T")

NOT_YET = say("Not done yet: the hub is busy. Hold until my answer follows.")

_ACK_SECONDS = 2.0
_GRACE_SECONDS = 10

_running: set[asyncio.Task[Any]] = set()

log = structlog.get_logger()


async def is_done_in_time(work: asyncio.Future[Any]) -> bool:
    """Return when the work is done, or when the acknowledgement can wait no longer."""
    await asyncio.wait([work], timeout=_ACK_SECONDS)
    return work.done()


async def in_time(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    await is_done_in_time(task := start(work))
    return task


def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    _running.add(task := asyncio.create_task(work))
    task.add_done_callback(_finished)
    return task


async def finish() -> None:
    """As the hub stops, let the answers that were promised be sent, or stored for sending."""
    try:
        async with asyncio.timeout(_GRACE_SECONDS):
            while _running:
                await asyncio.wait(_running)
    except TimeoutError:
        log.error("late_answers_lost", count=len(_running))


def _finished(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        log.error("answer_failed", exc_info=error)
