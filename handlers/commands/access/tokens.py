"""Verbs about tokens. Creating one is not a verb, so that no secret crosses Slack or a receipt."""

from onelane.bot.access import tokens
from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, say
from onelane.bot.core.transaction import Transaction
from onelane.handlers.commands.base.results import Result


class Revoked(Result, frozen=True, kw_only=True):
    name: str

    def describe(self) -> Text:
        if self.name == tokens.LOCAL:
            return say("Revoked `{}`. The hub writes a new one when it next starts.", self.name)
        return say("Revoked `{}`.", self.name)


async def revoke(txn: Transaction, actor: Actor, name: str) -> Revoked:
    tokens.revoke(txn, actor.tenant, name)
    return Revoked(name=name)
