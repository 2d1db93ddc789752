"""Sending a run's output to the hub as it comes, at a pace that the hub does not feel."""

import sys
import threading
import time
from codecs import getincrementaldecoder
from collections.abc import Callable

from onelane.common.api import LOG_END_BYTES, LOG_START_BYTES
from onelane.worker.client.hub import Answer, HubClient, HubRefused, HubUnreachable
from onelane.worker.runner.meter import RunMeter

_CHUNK_BYTES = 32_000
_BYTES_PER_SECOND = 128_000
_SHORTEST_PAUSE = 0.5


class Unsent:
    """What has yet to be sent. When output outruns sending, its middle is dropped."""

    def __init__(self) -> None:
        self._start = bytearray()
        self._end = bytearray()
        self._printed = 0
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._lock:
            room = max(LOG_START_BYTES - self._printed, 0)
            self._start += data[:room]
            self._end += data[room:]
            del self._end[:-LOG_END_BYTES]
            self._printed += len(data)

    def take(self) -> tuple[int, bytes]:
        """The next chunk, and how many bytes were printed before it."""
        with self._lock:
            part = self._start or self._end
            part_ends = min(self._printed, LOG_START_BYTES) if self._start else self._printed
            position, data = part_ends - len(part), bytes(part[:_CHUNK_BYTES])
            del part[:_CHUNK_BYTES]
            return position, data


class LogShipper:
    def __init__(self, client: HubClient, task: Answer, meter: RunMeter | None = None) -> None:
        self._client = HubClient(client.endpoint, timeout=5, retries=0)  # the thread's own
        self._task = task
        self._meter = meter or RunMeter()
        self._pause = _SHORTEST_PAUSE
        self._unsent = Unsent()
        self._decoder = getincrementaldecoder("utf-8")("replace")
        self._chunk: Answer | None = None  # until the hub has acknowledged it
        self._closing = threading.Event()
        self._may_wait: Callable[[], bool]
        self._thread = threading.Thread(target=self._ship, daemon=True)
        self._thread.start()

    def write(self, data: bytes) -> None:
        """It must be scrubbed already. This never waits for the hub."""
        self._unsent.add(data)

    def close(self, may_wait: Callable[[], bool] = lambda: False) -> None:
        """Send what is left. If the hub cannot be reached, keep trying for as long as allowed."""
        self._may_wait = may_wait
        self._closing.set()
        self._thread.join()

    def _ship(self) -> None:
        try:
            while not self._closing.wait(self._pause):
                try:
                    self._send(_BYTES_PER_SECOND * self._pause)
                except HubUnreachable:
                    continue  # it is kept for the next try, and the supervisor reports outages
            self._send_the_rest()
        except (HubRefused, HubUnreachable) as error:
            sys.stderr.write(f"onelane: {self._task['task_id']}: its log is cut short. {error}\n")

    def _send_the_rest(self) -> None:
        while True:
            try:
                return self._send(LOG_START_BYTES + LOG_END_BYTES + _CHUNK_BYTES)
            except HubUnreachable:
                if not self._may_wait():
                    raise
                time.sleep(_SHORTEST_PAUSE)

    def _send(self, allowance: float) -> None:
        while allowance > 0 and (chunk := self._chunk or self._next_chunk()):
            self._chunk = chunk
            shipment = chunk | self._meter.readings()
            answer = self._client.call("lease log", lease_id=self._task["lease_id"], **shipment)
            self._meter.heed(answer)
            self._pause = max(answer.get("pause") or 0, _SHORTEST_PAUSE)
            self._chunk, allowance = None, allowance - (chunk["ends"] - chunk["starts"])

    def _next_chunk(self) -> Answer | None:
        starts, data = self._unsent.take()
        text = self._decoder.decode(data).replace("\0", "\N{REPLACEMENT CHARACTER}")
        return {"starts": starts, "ends": starts + len(data), "text": text} if data else None
