"""Signing a browser in: a link that works once, and the session that takes its place."""

from onelane.bot.access.rows import Access, PageSession, Token
from onelane.bot.access.tokens import Unauthorized
from onelane.bot.core.errors import Invalid
from onelane.bot.core.transaction import Transaction

LINK_SECONDS = 600
SESSION_SECONDS = 7 * 86400

_MOST_PER_TOKEN = 100  # of links, and likewise of sessions


def offer(txn: Transaction, token: Token, link: str) -> PageSession:
    if link in txn.model[Access].session_by_digest:
        raise Invalid("That digest is in use. Make a new secret for each link.")
    _make_room(txn, token, is_signed_in=False)
    expires_at = txn.now + LINK_SECONDS
    return txn.insert(PageSession(txn.next_id(PageSession), link, token.id, expires_at, False))


def sign_in(txn: Transaction, link: str, session: str) -> Token:
    if (found := _live(txn, link)) is None or found.is_signed_in:
        raise Unauthorized("That link has been used, or has expired. Run `onelane open` again.")
    token = txn.model[Access].tokens[found.token]
    _make_room(txn, token, is_signed_in=True)
    txn.update(found, digest=session, expires_at=txn.now + SESSION_SECONDS, is_signed_in=True)
    return token


def token_of(txn: Transaction, session: str) -> Token:
    if (found := _live(txn, session)) is None or not found.is_signed_in:
        raise Unauthorized(
            "Your session has ended, or its token was revoked. Run `onelane open` to sign in."
        )
    return txn.model[Access].tokens[found.token]


def sign_out(txn: Transaction, session: str) -> None:
    if found := txn.model[Access].session_by_digest.get(session):
        txn.delete(found)


def _live(txn: Transaction, digest: str) -> PageSession | None:
    found = txn.model[Access].session_by_digest.get(digest)
    return found if found and _is_live(txn, found) else None


def _is_live(txn: Transaction, session: PageSession) -> bool:
    return session.expires_at > txn.now and session.token in txn.model[Access].tokens.rows


def _make_room(txn: Transaction, token: Token, *, is_signed_in: bool) -> None:
    alike = []
    for session in txn.model[Access].sessions:
        if not _is_live(txn, session):
            txn.delete(session)
        elif (session.token, session.is_signed_in) == (token.id, is_signed_in):
            alike.append(session)
    for session in sorted(alike, key=lambda it: it.id, reverse=True)[_MOST_PER_TOKEN - 1 :]:
        txn.delete(session)
