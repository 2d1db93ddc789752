"""A command is guarded from its first instant, whatever its wrapper does next."""

import signal

import pytest

from onelane.worker.runner import child, watchdog
from onelane.worker.runner.child import Child, Launch
from onelane.worker.runner.home import LaneHome


def test_a_wrapper_that_freezes_as_its_command_starts_leaves_it_guarded(monkeypatch, tmp_path):
    spawn, seen = child._spawn, {}

    def spawn_and_freeze(*arguments):
        process = spawn(*arguments)
        seen["is_recorded"] = next(tmp_path.glob("*.child")).read_text() == f"{process.pid}\n"
        seen["code"] = process.wait()
        return process

    monkeypatch.setattr(child, "_spawn", spawn_and_freeze)
    with Child.running(Launch(["/bin/sleep", "30"], {}), LaneHome(tmp_path), watchdog.now(), 10):
        assert seen == {"is_recorded": True, "code": -signal.SIGTERM}


def test_a_command_does_not_start_if_its_watchdog_cannot(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.executable", str(tmp_path / "deleted-python"))
    monkeypatch.setattr(child, "_spawn", lambda *_: pytest.fail("it started unguarded"))
    running = Child.running(Launch(["true"], {}), LaneHome(tmp_path), watchdog.now() + 60, 10)
    with pytest.raises(FileNotFoundError), running:
        pass
