"""What the model was asked, whichever vendor's API it came by."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]


class Utterance(NamedTuple):
    speaker: Literal["user", "model", "tool"]
    text: str


@dataclass(frozen=True)
class ModelRequest:
    model: str
    conversation: list[Utterance]
    tools: list[str] = field(repr=False)
    body: Json = field(repr=False)

    @property
    def prompt(self) -> str:
        """What the user said last, with whatever the agent added to it."""
        latest: list[str] = []
        for speaker, text in reversed(self.conversation):
            if speaker == "user":
                latest.insert(0, text)
            elif latest:
                break
        return "\n".join(latest)

    def said_by(self, speaker: Literal["user", "model", "tool"]) -> str:
        """All that one side has said. An earlier run is in it only if this one resumed that."""
        return "\n".join(it.text for it in self.conversation if it.speaker == speaker)
