import asyncio
import sys
from pathlib import Path

from tests.support.work import add

CLAIMER = """
import asyncio, sys
from onelane.bot.core.errors import Unavailable
from tests.support.seat import Clock, Seat
from tests.support.work import join

async def main(where, name):
    seat = await Seat.open(where, Clock())
    print("ready", flush=True)
    sys.stdin.readline()
    while True:
        try:
            print((await join(seat, name)).load)
            return await seat.close()
        except Unavailable:
            pass  # the database stayed locked for too long, and nothing was decided

asyncio.run(main(*sys.argv[1:]))
"""


async def test_of_several_processes_that_race_for_one_task_exactly_one_wins(
    seat, postgres, tmp_path
):
    await add(seat)
    racers = []
    for name in "abcd":
        racer = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", CLAIMER, postgres or tmp_path / "seat.db", name),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            cwd=Path(__file__).parents[3],
        )
        racers.append(racer)
        assert await racer.stdout.readline() == b"ready\n"
    answers = await asyncio.gather(*(racer.communicate(b"go\n") for racer in racers))
    assert sorted(output.split()[-1] for output, _ in answers) == [b"0", b"0", b"0", b"1"]
