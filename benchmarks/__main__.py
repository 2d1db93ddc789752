"""`python -m benchmarks [ROW...]` prints the table in docs/performance.md."""

import argparse
import signal

from benchmarks import (
    bulk,
    chain,
    footprint,
    landing,
    page,
    queues,
    scale,
    slack,
    startup,
    swarm,
    trackers,
    worktrees,
)
from benchmarks.figures import HEADING

ROWS = {
    row.__name__: row
    for row in (
        *(queues.drain, queues.wide, queues.latency),
        *(slack.assigned, slack.stampede, slack.sweep),
        *(scale.backlog, scale.cold, scale.imports, scale.shapes),
        bulk.changes,
        *(startup.commands, footprint.memory, worktrees.worktree),
        trackers.readers,
        landing.landing,
        *(page.page, swarm.swarm, chain.chain),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure Onelane.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--rounds", type=int, default=5, help="trials of each contender")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}. Choose from {', '.join(ROWS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that PostgreSQL is stopped
    print(HEADING)
    for name in options.rows or ROWS:
        for line in ROWS[name](options.rounds):
            print(line, flush=True)


if __name__ == "__main__":
    main()
