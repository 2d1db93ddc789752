"""A scripted model on 127.0.0.1, which Claude Code, Codex, Gemini CLI and opencode accept.

    async with ScriptedModel() as model:
        environment = model.settings(home)  # points each of the four at it
        model.script(Shell("echo hi > hello.txt"), Say("I added hello.txt."))
        model.script(UsageLimit(), cue="Fix login")
        ...  # run an agent with that environment
        assert "hello.txt" in model.requests[0].prompt

Its answers and its errors imitate each vendor's, and have not been compared with a real model's.
"""

from onelane.sandbox.model.requests import ModelRequest
from onelane.sandbox.model.server import ScriptedModel
from onelane.sandbox.model.steps import BadKey, Say, Shell, Silence, Step, ToolUse, UsageLimit

__all__ = [
    "BadKey",
    "ModelRequest",
    "Say",
    "ScriptedModel",
    "Shell",
    "Silence",
    "Step",
    "ToolUse",
    "UsageLimit",
]
