"""What people have said on a pull request, and which of it the author has yet to hear."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from onelane.common.ci_logs import cleaned, fenced
from onelane.common.printable import shortened
from onelane.worker.landing.pulls.api import PullsApi
from onelane.worker.landing.pulls.payloads import Proposal, Remark

_LONGEST_REMARK, _LONGEST_IN_ALL = 4_000, 40_000
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_PRAISE = re.compile(
    r"lgtm|looks (?:good|great)(?: to me)?|ship ?it|thanks|thank you|nice|great|\+1|:[\w+]+:"
)
_COMMAND_TO_A_BOT = re.compile(r"/[\w-]+(?: [^\n]*)?")
_OPINIONS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


class Feedback(NamedTuple):
    unheard: dict[str, str]  # by a key that says it has been passed on
    objectors: list[str]  # whose request for changes still stands
    approvals: int


def read_feedback(
    api: PullsApi, pull: Proposal, heard: Collection[str], secrets: Sequence[str]
) -> Feedback:
    """Only people who can write count. An approval settles what its giver said before it."""
    reviews, on_lines, comments = api.conversation(pull)
    people = {it.login for it in (*reviews, *on_lines, *comments) if _is_a_persons(it)}
    writers = {it for it in people if api.can_write(it)}
    reviews = [it for it in reviews if it.login in writers and it.state != "PENDING"]
    opinions = {it.login: it for it in reviews if it.state in _OPINIONS}
    settled = {login: it.at for login, it in opinions.items() if it.state != "CHANGES_REQUESTED"}
    standing = {it.id for it in reviews if it.state not in ("APPROVED", "DISMISSED")}
    remarks = {
        **{f"review {it.id}": it for it in reviews if it.id in standing},
        **{f"line {it.id}": it for it in on_lines if it.pull_request_review_id in standing},
        **{f"comment {it.id}": it for it in comments},
    }
    unheard, room = {}, _LONGEST_IN_ALL
    for key, it in remarks.items():
        is_open = it.login in writers and it.at > settled.get(it.login, "")
        if is_open and key not in heard and room > 0 and (quoted := _quoted(it, secrets)):
            unheard[key], room = quoted, room - len(quoted)
    objectors = sorted(login for login, it in opinions.items() if it.state == "CHANGES_REQUESTED")
    return Feedback(unheard, objectors, sum(it.state == "APPROVED" for it in opinions.values()))


def _is_a_persons(remark: Remark) -> bool:
    return remark.user is not None and remark.user.type == "User"


def _quoted(remark: Remark, secrets: Sequence[str]) -> str | None:
    """None if it asks for nothing. What GitHub's page would not show is left out."""
    words = cleaned(_HIDDEN.sub("", remark.body or ""), secrets)
    if remark.state == "CHANGES_REQUESTED":
        heading = f"{remark.login} requested changes"
    elif _COMMAND_TO_A_BOT.fullmatch(words) or not re.search(r"\w", _PRAISE.sub("", words.lower())):
        return None
    elif remark.path:
        place = f"{remark.path}:{remark.line}" if remark.line else remark.path
        heading = f"{remark.login} commented on {place!r}"
    else:
        heading = f"{remark.login} commented"
    return f"{heading}:\n{fenced(shortened(words, _LONGEST_REMARK))}" if words else f"{heading}."
