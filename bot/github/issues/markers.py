"""The parts of comments that programs read: a seat's marker, and a member's approval."""

import re
from urllib.parse import quote, unquote

from onelane.bot.github.issues.payloads import IssueComment
from onelane.bot.github.issues.rows import IssueClaim
from onelane.bot.tasks.source import digest

_MARKER = re.compile(r"<!-- onelane seat=([\w.~%-]{1,200}) id=(\w{1,40}) asks=([\w.:]{0,80}) -->")
_APPROVAL = re.compile(r"\s*`?/onelane\s+approve\b\s*(\w*)", re.IGNORECASE)


def marker(seat: str, signature: str, question: str) -> str:
    return f"<!-- onelane seat={quote(seat, safe='')[:200]} id={signature} asks={question} -->"


def claim_in(comment: IssueComment) -> IssueClaim | None:
    """Only at its very start, where a quotation cannot be. Who wrote it is not judged here."""
    if not (found := _MARKER.match(comment.body)):
        return None
    seat, signature, question = found.groups()
    body = digest_of(comment.body)
    return IssueClaim(comment.id, unquote(seat), signature, body, comment.updated_at, question)


def digest_of(body: str) -> str:
    return digest(body.split())


def approval(wording: str) -> str:
    return f"/onelane approve {wording}"


def approved_in(body: str) -> str | None:
    """The digest of the wording that a comment approves. It is empty if the comment names none."""
    return found[1].lower() if (found := _APPROVAL.match(body)) else None
