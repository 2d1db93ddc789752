"""`token list`, which the CLI runs itself, and so without the rest of the hub."""

from msgspec import Struct

from onelane.bot.access.rows import Access
from onelane.bot.core.actors import Actor
from onelane.bot.core.text import Text, count, joined, lines, moment, say
from onelane.bot.core.transaction import Transaction
from onelane.handlers.commands.base.paging import PAGE, more, page_of
from onelane.handlers.commands.base.results import Listing, Result


class LiveToken(Struct, frozen=True):
    name: str
    role: str
    trust: int
    confinement: str | None
    names: tuple[str, ...] | None
    created_at: float


class LiveTokens(Result, frozen=True, kw_only=True):
    tokens: list[LiveToken]
    cursor: int | None

    def describe(self) -> Text:
        return lines(say("{}.", count(len(self.tokens), "token")), more(self.cursor))

    def listing(self) -> Listing:
        rows = [
            (
                say("`{}`", token.name),
                say("{}", token.role),
                joined([f"trust {token.trust}", token.confinement or ""]),
                joined(token.names or ()) or say("any name"),
                moment(token.created_at),
            )
            for token in self.tokens
        ]
        return Listing(("Token", "Role", "Trust", "Acts as", "Created"), rows)


async def live(txn: Transaction, actor: Actor, limit: int = PAGE, cursor: int = 0) -> LiveTokens:
    ours = (it for it in txn.model[Access].tokens if it.tenant == actor.tenant and it.id > cursor)
    page, onward = page_of(sorted(ours, key=lambda token: token.id), limit)
    shown = [
        LiveToken(it.name, it.role.name.lower(), it.trust, it.confinement, it.names, it.created_at)
        for it in page
    ]
    return LiveTokens(tokens=shown, cursor=onward)
