"""How each coding agent's hooks differ. opencode's plugin sends events shaped like Claude's."""

from typing import NamedTuple

START = "SessionStart"


class Dialect(NamedTuple):
    title: str
    before: str = "PreToolUse"
    after: str = "PostToolUse"
    tools: str = "Bash|mcp__.*"  # those that the guard must see before they run
    timeout: int = 30  # in the agent's own unit
    new_input: str | None = None  # the field in which a hook may replace a tool's arguments
    runs_git_hooks: bool = True
    tells_the_folder: bool = True  # in which a command is to run

    @property
    def events(self) -> tuple[str, str, str]:
        return START, self.before, self.after


DIALECTS = {
    "claude": Dialect("Claude Code", new_input="updatedInput"),
    "codex": Dialect("Codex", tells_the_folder=False),
    "gemini": Dialect(
        "Gemini CLI",
        before="BeforeTool",
        after="AfterTool",
        tools="run_shell_command|mcp_.*",
        timeout=30_000,
        new_input="tool_input",
        runs_git_hooks=False,
    ),
    "opencode": Dialect("opencode", new_input="updatedInput"),
}
