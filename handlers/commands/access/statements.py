"""What a command says of how its run has ended.

The lease goes on until its wrapper has saved and checked the work, so this is only kept for it.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from onelane.bot.access.rows import Access, RunStatement
from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.handlers.commands.base.nested import storable
from onelane.handlers.commands.base.results import Result


class Stated(Result, frozen=True):
    statement: RunStatement | None

    def describe(self) -> Text:
        if self.statement is None:
            return say("Its command has not said how it ended.")
        return say(
            "Noted as `{}`. It takes effect when the command exits, and its work has been saved "
            "and checked.",
            self.statement.outcome,
        )


def record(txn: Transaction, actor: Actor, outcome: str, values: Mapping[str, Any]) -> Stated:
    """`values` are a verb's arguments. A commit is not taken from them: the wrapper finds that."""
    said = {**values, "evidence": storable("evidence", values.get("evidence"))}
    said["outcome"] = "refused" if values.get("refused") else outcome
    statement = msgspec.convert(said, RunStatement)
    txn.update(txn.model[Access].credential_of[actor.lease], statement=statement)
    return Stated(statement)
