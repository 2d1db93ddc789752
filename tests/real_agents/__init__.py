"""The real Claude Code, Codex, Gemini CLI and opencode, against the sandbox's scripted model."""
