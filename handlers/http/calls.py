"""One request as one operation: its token, its receipt and its effect share a transaction."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from onelane.bot.access import tokens
from onelane.bot.access.rows import Token
from onelane.bot.core import receipts
from onelane.bot.core.actors import DEFAULT_TENANT, Actor
from onelane.bot.core.errors import Forbidden, Refusal
from onelane.bot.core.operations import InTurns, Later, Operation, Promised, answer_of
from onelane.bot.core.receipts import Receipt
from onelane.bot.core.text import joined
from onelane.bot.core.transaction import Transaction
from onelane.handlers.commands.base.declare import LANE, TENANT, Verb
from onelane.handlers.commands.base.results import Result, as_json
from onelane.handlers.commands.base.values import read_value
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.remote import BY_SPELLING
from onelane.handlers.commands.tasks.holders import may_use

Answer = dict[str, Any]

LONGEST_KEY = 255


class KeyReused(Refusal):
    code = "key_reused"


class RetryKey(NamedTuple):
    key: str
    fingerprint: str  # of the request that it came with

    @classmethod
    def of(cls, key: str, verb: Verb, arguments: Mapping[str, object]) -> "RetryKey":
        request = msgspec.json.encode([verb.name, arguments], order="sorted")
        return cls(key, hashlib.sha256(request).hexdigest())


@dataclass(frozen=True, slots=True)
class Call:
    digest: str  # of the token
    verb: Verb
    arguments: Mapping[str, object]
    retry: RetryKey | None = None
    table: bool = False
    finished: Operation[Result] | None = None  # what is left of a command that took turns

    @property
    def overtakes(self) -> bool:
        return self.verb.overtakes

    async def __call__(self, txn: Transaction) -> Promised[Answer]:
        token, actor = tokens.authenticate(txn, self.digest)
        self._check_bounds(txn, token, actor)
        holder = f"token#{token.id}"  # two tenants' tokens may share a name
        if actor.is_run:
            holder += f"/{actor.lane}/{actor.lease}"
        if self.retry and (receipt := await receipts.find(txn, holder, self.retry.key)):
            return await self._again(txn, receipt, self.retry)
        writes = txn.writes
        outcome = await (self.finished or Command(self.verb, actor, self.arguments))(txn)
        if isinstance(outcome, InTurns):
            retry = None if outcome.only_reads else self.retry
            return outcome.then(lambda finished: replace(self, retry=retry, finished=finished))

        def reply() -> Answer:
            answer = as_json(answer_of(outcome), table=self.table)
            if answer.get("deadline") is not None:
                answer["seconds_left"] = answer["deadline"] - txn.now
            return answer

        if self.retry is None or (txn.writes == writes and self.finished is None):
            return Later(reply)
        return _recorded(txn, holder, self.retry, reply)

    def as_status(self) -> "Call":
        """Where its lane stands now with the blocker that it is about."""
        status = BY_SPELLING[self.verb.status or self.verb.name]
        names = {arg.name for arg in status.args} - {"fence"}
        arguments = {name: value for name, value in self.arguments.items() if name in names}
        return replace(self, verb=status, arguments=arguments, retry=None)

    async def _again(self, txn: Transaction, receipt: Receipt, retry: RetryKey) -> Promised[Answer]:
        """Leave to work is never given from memory: the lease or tenure may have ended since."""
        if not receipt.answer.startswith(retry.fingerprint):
            raise KeyReused("That Idempotency-Key was used for a different request. Use a new key.")
        if self.verb.runs_again:
            return await replace(self, retry=None)(txn)
        present = await self.as_status()(txn) if self.verb.status else None

        def replay() -> Answer:
            kept = txn.latest(receipt).answer.removeprefix(retry.fingerprint)
            first: Answer = msgspec.json.decode(kept)
            is_a_ruling = first.get("asked") or first.get("verdict") == "yours"
            return present.answer() if isinstance(present, Later) and is_a_ruling else first

        return Later(replay)

    def _check_bounds(self, txn: Transaction, token: Token, actor: Actor) -> None:
        """Which agents are whose is the allocator's to check. These are the token's own bounds."""
        if (lane := self._given(txn, LANE.name)) and not may_use(actor, lane):
            if actor.is_run:
                raise Forbidden("This command is the lane `{}`. Drop --lane.", actor.lane)
            raise _not_its_name(token, lane)
        if self.verb.as_agent:
            agent = self._given(txn, "agent")
            if agent and not may_use(actor, agent):
                raise _not_its_name(token, agent)
        tenant = self._given(txn, TENANT.name)
        if tenant and token.tenant not in (tenant, DEFAULT_TENANT):
            raise Forbidden("The token `{}` is bound to the tenant `{}`.", token.name, token.tenant)

    def _given(self, txn: Transaction, name: str) -> str | None:
        if (raw := self.arguments.get(name)) is None:
            return None
        arg = next((arg for arg in self.verb.args if arg.name == name), None)
        return None if arg is None else str(read_value(arg, raw, txn.now))


def _not_its_name(token: Token, name: str) -> Forbidden:
    if name.startswith("@"):
        return Forbidden("A name that starts with @ is a person's. A token cannot act as one.")
    return Forbidden(
        "The token `{}` may not act as `{}`. Its names are: {}.",
        *(token.name, name, joined(token.names or ())),
    )


def _recorded(
    txn: Transaction, holder: str, retry: RetryKey, reply: Callable[[], Answer]
) -> Later[Answer]:
    """The key is taken now, since a retry may be in this batch. The answer follows the round."""
    receipt = Receipt(txn.next_id(Receipt), holder, retry.key, retry.fingerprint, txn.now)
    txn.insert(receipt)

    def record() -> Answer:
        made = reply()
        txn.update(receipt, answer=retry.fingerprint + msgspec.json.encode(made).decode())
        return made

    return Later(record)
