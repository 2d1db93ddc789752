"""What each conversation on this machine had spent, for agents that count from its beginning."""

import time
from contextlib import suppress
from hashlib import sha256

import msgspec

from onelane.common.environment import data_folder
from onelane.worker.agents.events import Spent

_KEPT_SECONDS = 90 * 86400


class ConversationLedger:
    def __init__(self, conversation: str) -> None:
        self._file = data_folder() / "conversations" / sha256(conversation.encode()).hexdigest()
        self._earlier = Spent()
        with suppress(FileNotFoundError, msgspec.DecodeError):  # all of it then counts as new
            self._earlier = msgspec.json.decode(self._file.read_bytes(), type=Spent)

    def enter(self, total: Spent) -> Spent:
        """Return this turn's share of the conversation's total."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_bytes(msgspec.json.encode(total))
        return total.since(self._earlier)

    @staticmethod
    def forget_old() -> None:
        for file in (data_folder() / "conversations").glob("*"):
            with suppress(FileNotFoundError):  # another worker is doing the same
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()
