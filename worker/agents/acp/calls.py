"""A tool call, as pieced together from the updates that describe it."""

from dataclasses import dataclass, field
from pathlib import Path

from acp.schema import (
    ContentToolCallContent,
    FileEditToolCallContent,
    TextContentBlock,
    ToolCallStart,
    ToolCallUpdate,
)


@dataclass
class KnownCall:
    folder: Path
    kind: str = "other"
    title: str = ""
    server: str | None = None  # of an MCP tool, where the agent says
    given: dict[str, object] = field(default_factory=dict)
    paths: set[Path] = field(default_factory=set)
    output: str = ""
    is_shown: bool = False

    def absorb(self, update: ToolCallStart | ToolCallUpdate) -> None:
        """An update leaves out what has not changed."""
        self.kind = update.kind or self.kind
        self.title = update.title or self.title
        if isinstance(update.raw_input, dict):
            self.given |= update.raw_input
        self.paths |= {self.folder / it.path for it in update.locations or ()}
        texts = []
        for part in update.content or ():
            match part:
                case FileEditToolCallContent(path=path):
                    self.paths.add(self.folder / path)
                case ContentToolCallContent(content=TextContentBlock(text=text)):
                    texts.append(text)
        self.output = "\n".join(texts) or self.output

    @property
    def shell_line(self) -> str | None:
        if self.kind != "execute":
            return None
        command = self.given.get("command")
        return command if isinstance(command, str) else self.title

    def __str__(self) -> str:
        if self.shell_line:
            return f"$ {self.shell_line}"
        verb = "Use" if self.kind == "other" else self.kind.capitalize()
        if self.paths and self.kind != "search":
            deepest = self.paths.difference(*(it.parents for it in self.paths))
            names = sorted(str(it).removeprefix(f"{self.folder}/") for it in deepest)
            return f"{verb} {', '.join(names)}"
        return self.title or verb
