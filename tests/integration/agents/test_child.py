"""A command is guarded from its first instant, and nothing that it started outlives it."""

import os
import signal
import subprocess
import sys

import pytest

from onelane.worker.runner import child, process_tree
from onelane.worker.runner.child import Child, Launch
from onelane.worker.runner.clock import now
from onelane.worker.runner.home import LaneHome
from onelane.worker.runner.output import Transcript
from tests.support.machine import state_of, until

SLEEP = "sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 60'"
DAEMON = f"import subprocess as s; s.Popen({SLEEP!r}, shell=True, env={{}}, start_new_session=True)"
ESCAPES = {
    "a group of its own": f"timeout 60 {SLEEP}",
    "a session of its own": f"setsid -w {SLEEP}",
    "orphaned, in a session of its own": f"(setsid {SLEEP} &); sleep 60",
    "orphaned, with no environment": f"(env -i {SLEEP} &); sleep 60",
}


def launch(script, folder):
    return Launch(["sh", "-c", script], os.environ | {"DAEMON": DAEMON}, folder)


async def pid_in(folder):
    path = folder / "pid"
    return int(await until(lambda: path.exists() and path.read_text()))


@pytest.fixture
def bystander():
    """The same program, of the same user, and a child of the wrapper's own process."""
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as process:
        yield process
        process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="setsid and timeout are Linux's")
@pytest.mark.parametrize("by_limit", [True, False], ids=["limit", "variable"])
@pytest.mark.parametrize("script", ESCAPES.values(), ids=ESCAPES)
async def test_nothing_outlives_a_command_and_nothing_else_is_touched(
    script, by_limit, bystander, monkeypatch, tmp_path
):
    monkeypatch.setattr(process_tree, "_MARKS_BY_LIMIT", by_limit and process_tree._MARKS_BY_LIMIT)
    home, elsewhere = LaneHome(tmp_path), tmp_path / "other slot"
    elsewhere.mkdir()

    with Child.running(launch(script, elsewhere), home, Transcript([]), now() + 60, 0.05):
        with Child.running(
            launch(script, tmp_path), home, Transcript([]), now() + 60, 0.05
        ) as running:
            ours, theirs = await pid_in(tmp_path), await pid_in(elsewhere)
            running.set_paused(True)
            await until(lambda: state_of(ours) == "T")

        assert not state_of(ours)
        assert {state_of(theirs), state_of(bystander.pid)} <= {"S", "R"}


@pytest.mark.skipif(not process_tree._MARKS_BY_LIMIT, reason="the mark is in the environment")
async def test_a_daemon_that_keeps_nothing_of_its_parent_ends_with_the_command(tmp_path):
    started = launch(f'{sys.executable} -c "$DAEMON"', tmp_path)

    with Child.running(started, LaneHome(tmp_path), Transcript([]), now() + 60, 0.05) as running:
        daemon = await pid_in(tmp_path)
        assert running.wait(60) == 0

    assert not state_of(daemon)


def test_a_wrapper_that_freezes_as_its_command_starts_leaves_it_guarded(monkeypatch, tmp_path):
    spawn, seen = child._spawn, {}

    def spawn_and_freeze(launch, tree, watcher):
        process = spawn(launch, tree, watcher)
        seen["is_recorded"] = (tmp_path / f"{tree.mark}.tree").exists()
        seen["code"] = process.wait()
        return process

    monkeypatch.setattr(child, "_spawn", spawn_and_freeze)
    with Child.running(
        Launch(["/bin/sleep", "30"], {}), LaneHome(tmp_path), Transcript([]), now(), 10
    ):
        assert seen == {"is_recorded": True, "code": -signal.SIGTERM}


def test_a_command_does_not_start_if_its_watchdog_cannot(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.executable", str(tmp_path / "deleted-python"))
    monkeypatch.setattr(child, "_spawn", lambda *_: pytest.fail("it started unguarded"))
    running = Child.running(
        Launch(["true"], {}), LaneHome(tmp_path), Transcript([]), now() + 60, 10
    )
    with pytest.raises(FileNotFoundError), running:
        pass
