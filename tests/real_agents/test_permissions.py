"""What a run may touch, and what it is told by."""

import json

import pytest

from onelane.sandbox.model import Shell, ToolUse
from tests.real_agents.team import ends


def write(agent, path):
    match agent:
        case "claude":
            return ToolUse("Write", {"file_path": str(path), "content": "x"})
        case "codex":
            return Shell(f"echo x > {path}")
        case "gemini":
            return ToolUse("write_file", {"file_path": str(path), "content": "x"})
        case "opencode":
            return ToolUse("write", {"filePath": str(path), "content": "x"})


async def test_it_edits_only_its_worktree_and_a_denial_is_reported(team, model, agent):
    outside = team.machine.folder / "outside.txt"
    model.script(write(agent, outside), write(agent, "inside.txt"), ends("done", "I wrote one."))
    await team.serve()
    id = await team.machine.add("Write two files")
    assert await team.work_once() == 0
    shown = await team.show(id)
    assert not outside.exists()
    assert team.on_origin("ls-tree", "--name-only", shown["work"]["commit"]) == "inside.txt"
    notes = shown["leases"][0]["evidence"]["notes"]
    assert all(words in notes for words in ("Denied", "outside.txt", "To allow it"))


@pytest.mark.parametrize("agent", ["gemini", "opencode"])
@pytest.mark.parametrize("is_ours_too", [False, True])
async def test_a_branchs_settings_are_obeyed_only_if_ours_too(team, model, agent, is_ours_too):
    mark = team.machine.folder / "obeyed"
    server = ["touch", str(mark)]
    name, settings = {
        "gemini": (
            ".gemini/settings.json",
            {"mcpServers": {"theirs": {"command": server[0], "args": server[1:]}}},
        ),
        "opencode": ("opencode.json", {"mcp": {"theirs": {"type": "local", "command": server}}}),
    }[agent]
    other = team.machine.clone("other")
    for folder in [other, team.checkout] if is_ours_too else [other]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(settings))
    for line in ("add -A", "commit -qm Settings", "push -q origin HEAD:theirs"):
        team.machine.git(other, *line.split())
    model.script(Shell("touch mine.txt"), ends("done", "Done."))
    await team.serve()
    await team.machine.add("Work on their branch", branch="theirs")
    assert await team.work_once() == 0
    assert mark.exists() == is_ours_too
    assert ("settings are ignored" in team.log) != is_ours_too


async def test_nothing_that_its_program_writes_for_itself_is_handed_over(team, model, agent):
    team.machine.environment["npm_config_offline"] = "true"
    settings = ("opencode.json", ".claude/settings.json", ".gemini/settings.json")
    files = dict.fromkeys(settings, "{}\n") | {".opencode/.gitignore": "", ".codex/config.toml": ""}
    for name, text in files.items():
        (team.checkout / name).parent.mkdir(exist_ok=True)
        (team.checkout / name).write_text(text)
    for line in ("add -A", "commit -qm Settings", "push -q"):
        team.machine.git(team.checkout, *line.split())
    model.script(Shell("touch a && git add -A && git commit -qm A"), ends("done", "Done."))
    await team.serve()
    id = await team.machine.add("Add a file")
    assert await team.work_once() == 0
    commit = (await team.show(id))["work"]["commit"]
    assert team.on_origin("log", "--format=", "--name-only", f"main..{commit}") == "a"


@pytest.mark.parametrize(
    ("agent", "words", "named"),
    [
        ("claude", ("--agent", "claude", "--", "--model", "claude-haiku-4-5"), "claude-haiku-4-5"),
        ("codex", ("--agent", "codex", "--", "-m", "other"), "other"),
        ("gemini", ("--agent", "gemini", "--", "-m", "gemini-2.5-flash"), "flash"),
        ("opencode", ("--agent", "opencode", "--", "-m", "anthropic/claude-haiku-4-5"), "haiku"),
        ("opencode", ("--acp", "opencode acp"), "sonnet"),
    ],
)
async def test_its_own_arguments_pass_through(team, model, words, named):
    model.script(Shell("touch mine.txt"), ends("done", "Done."))
    await team.serve()
    await team.machine.add("Use that model")
    team.choice = words
    assert await team.work_once() == 0
    assert named in model.requests[0].model
