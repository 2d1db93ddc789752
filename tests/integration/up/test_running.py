"""`onelane up`, as real processes on real git."""

import signal

import psutil

from onelane.worker.client.hub import HubClient
from tests.support.machine import state_of, until
from tests.support.terminal import Terminal

AGENT = """
[ "$ONELANE_TASK_STAGE" = review ] && exit
cat > "notes-$ONELANE_TASK_ROUND.txt"; echo 'I took notes.'
"""
SLOW_AT_FIRST = """
[ "$ONELANE_TASK_STAGE" = review ] && exit
[ -e begun ] && exec touch finished
touch begun; echo $$ > "$MARKS/agent"; sleep 60
"""


def on_main(machine):
    return machine.git(machine.folder / "origin.git", "ls-tree", "--name-only", "main").split()


async def all_gone(processes):
    await until(lambda: not any(state_of(it.pid) for it in processes), lambda: processes)


async def test_a_person_decides_each_landing_at_the_terminal(machine, checkout):
    (checkout / ".env").write_text("DATABASE_URL=sqlite:///app.db\nSLACK_BOT_TOKEN=xoxb-apps\n")
    (checkout / "go.mod").touch()
    terminal = Terminal(["up", "--", "sh", "-c", AGENT], checkout, machine.environment)
    try:
        assert "go test" in terminal.expect("Use that?")
        terminal.type("touch litter; cat notes-1.txt >&2\n")
        terminal.expect("Onelane is up")
        terminal.type("y\n")  # too early to be an answer
        assert (checkout / ".git/hooks/pre-push").exists()
        HubClient.find().call("task add", title="Take notes\x1b[2J")
        asked = terminal.expect("[l]ater: ")
        assert all(words in asked for words in ("I took notes.", "notes-0.txt"))
        assert all(words in asked for words in ("Verify: FAILED", "notes-1.txt: No such file"))
        terminal.type("n\n")
        terminal.expect("What should change?")
        terminal.type("More, please\n")
        asked = terminal.expect("[l]ater: ")
        assert ("Verify: passed on this commit" in asked, "resumed" in asked) == (True, False)
        terminal.type("d\n")
        terminal.expect("+More, please")
        terminal.expect("[l]ater: ")
        assert on_main(machine) == []
        terminal.type("y\n")
        terminal.expect("landed as")
        started = psutil.Process(terminal.process.pid).children(recursive=True)
        terminal.type("\x03")
        terminal.expect("1 change landed")
        assert terminal.process.wait(60) == 0
    finally:
        terminal.close()
    await all_gone(started)
    assert "\x1b[2J" not in terminal.shown
    assert on_main(machine) == ["notes-0.txt", "notes-1.txt"]
    assert sorted(it.name for it in checkout.iterdir()) == [".env", ".git", "go.mod"]
    assert machine.git(checkout, "log", "--all", "--format=%s") == "Start"
    assert not (checkout / ".git/hooks/pre-push").exists()


async def test_killed_it_leaves_nothing_running_and_the_next_carries_on(machine, checkout):
    arguments = "up", "--verify", "true", "--", "sh", "-c", SLOW_AT_FIRST
    first = await machine.start(*arguments, cwd=checkout)
    await first.says("Onelane is up")
    id = await machine.add("Take your time")
    await machine.pid("agent")
    started = psutil.Process(first.process.pid).children(recursive=True)
    first.send(signal.SIGKILL)
    await all_gone(started)
    assert not (checkout / ".git/hooks/pre-push").exists()

    second = await machine.start(*arguments, cwd=checkout)
    await second.says(f"onelane task approve {id}")  # there is no terminal to ask at
    [lander] = [
        it for it in psutil.Process(second.process.pid).children() if "land" in it.cmdline()
    ]
    lander.kill()
    await second.says("Restarting. The lander was killed")
    assert on_main(machine) == []
    await machine.call("task approve", ids=id)
    await second.says("landed as")
    assert on_main(machine) == ["begun", "finished"]


async def test_a_guard_that_the_user_installs_meanwhile_stays(machine, checkout):
    running = await machine.start("up", "--verify", "true", "--", "true", cwd=checkout)
    await running.says("Onelane is up")
    await machine.onelane("hooks", "install", cwd=checkout)
    running.send(signal.SIGTERM)
    assert await running.process.wait() == 0
    assert "guard pre-push" in (checkout / ".git/hooks/pre-push").read_text()


async def test_the_commands_that_it_suggests_exist(machine, checkout):
    paused, question = checkout.parent / "paused", '{"outcome": "question", "notes": "Which?"}'
    asks = f"until [ -e '{paused}' ]; do sleep 0.1; done; echo '{question}' > $ONELANE_RESULT_FILE"
    running = await machine.start("up", "--verify", "true", "--", "sh", "-c", asks, cwd=checkout)
    await running.says("Onelane is up")
    await machine.add("Wait for me")
    await running.says("writing")
    await machine.call("project pause", name="default")
    paused.touch()
    await running.says("`onelane allocate project resume default`")
