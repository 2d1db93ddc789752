"""`onelane demo`: a red main across three seats, some leased work, and a backlog that lands.

Each line that it prints is a message that the loopback Slack really carried, a line from
`onelane up` or git, or a check that has just passed. It exits non-zero if a check fails.
"""

import asyncio

from onelane.sandbox.demo.incident import play_incident
from onelane.sandbox.demo.landing import play_landing
from onelane.sandbox.demo.narrator import Narrator, WrongOutcome
from onelane.sandbox.demo.work import play_work
from onelane.sandbox.stage import staged

# Shortened from 15 minutes and 5 seconds, so that a beat comes every two seconds.
_TTL_SECONDS = 30
_SETTLE_SECONDS = 1


def main() -> int:
    return asyncio.run(_play())


async def _play() -> int:
    print("Starting a loopback Slack and GitHub, and the hubs of two seats...", flush=True)
    async with staged(ttl=_TTL_SECONDS, settle=_SETTLE_SECONDS) as stage:
        narrator = Narrator(stage)
        try:
            await play_incident(stage, narrator, stage.add_sibling(_TTL_SECONDS))
            await play_work(stage, narrator)
            await play_landing(stage, narrator)
        except WrongOutcome as wrong:
            narrator.fail(f"Expected, and did not see: {wrong}\n\n{stage.logs()}")
            return 1
    narrator.scene(f"All {narrator.checks} checks passed. Try it yourself: onelane sandbox")
    return 0
