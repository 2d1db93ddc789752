"""The routes by which a supervisor watches the hub.

# Readiness

`/readyz` answers 200 or 503, with `{"ready", "leader", "checks"}`. A check fails when:

- `socket`: the connection to Slack is down, or has stopped answering pings.
- `database`: a transaction fails, or takes over 3 s.
- `board`: the channel cannot be read, or has not been for two beats.
- `notices`: a message has been due for 5 minutes.
- `loops`: a background loop has crashed three times running. The log names it.
"""

import asyncio
from contextlib import suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from onelane.bot.core.errors import Unavailable
from onelane.bot.core.operations import overtaking
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import courier
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Bridge
from onelane.handlers.hub import metrics
from onelane.handlers.hub.context import Hub

_DATABASE_SECONDS = 3


def routes(hub: Hub) -> list[web.RouteDef]:
    async def healthz(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def readyz(request: web.Request) -> web.Response:
        checks = await _checks(hub)
        ready = all(checks.values())
        answer = {"ready": ready, "leader": hub.leadership.term is not None, "checks": checks}
        return web.json_response(answer, status=200 if ready else 503)

    async def scrape(request: web.Request) -> web.Response:
        readings = [
            *await hub.writer.run(metrics.of_seat),
            *metrics.of_replica(hub.writer.tally, hub.loops.failures),
            metrics.gauge("leader", "Whether this replica leads.", hub.leadership.term is not None),
            metrics.labelled("ready", "The checks of /readyz.", "check", await _checks(hub)),
        ]
        body = hub.metrics.render(readings)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)]


async def _checks(hub: Hub) -> dict[str, bool]:
    """Anyone may ask, so this says which part is at fault and no more."""
    stored = dict.fromkeys(("database", "board", "notices"), False)
    with suppress(Unavailable, TimeoutError), overtaking():
        stored = await asyncio.wait_for(hub.writer.decide(_stored_checks), _DATABASE_SECONDS)
    if not hub.settings.has_slack:
        del stored["board"]
    doors = {name: await is_up() for name, is_up in hub.probes.items()}
    return {**doors, "loops": not hub.loops.stuck(), **stored}


def _stored_checks(txn: Transaction) -> dict[str, bool]:
    is_read = not any(boards.why_unknown(txn, board) for board in txn.model[Bridge].boards)
    return {"database": True, "board": is_read, "notices": not courier.is_behind(txn)}
