"""The message by which a seat claims a blocker that stops merges. It is no CLAIM to a script."""

import re
from datetime import UTC, datetime

from onelane.bot.core.text import for_slack, say
from onelane.bot.ownership.claims import wire
from onelane.bot.ownership.claims.annex import Annex, Tenancy, as_word, one_line
from onelane.bot.ownership.claims.wire import Claim

_MESSAGE = re.compile(
    r"Onelane merge hold\nblocker: (.+)\nfrom: (.+)\n"
    rf"status: ({'|'.join(Tenancy)})\nexpires: (\S+)"
)
_DEFUSED = " (quoted) "  # what `for_slack` puts in a name that could be taken for a CLAIM


def write(key: str, seat: str, stage: Tenancy, until: float) -> str:
    text = say(
        "Onelane merge hold\nblocker: {}\nfrom: {}\nstatus: {}\nexpires: {}",
        *(key, one_line(seat), stage, datetime.fromtimestamp(int(until), UTC).isoformat()),
    )
    return for_slack(text, {})


def read(text: str) -> Claim | None:
    """Only hubs write these, so only the exact form counts."""
    if not text.startswith("Onelane") or not (found := _MESSAGE.fullmatch(wire.as_typed(text))):
        return None
    key, until = as_word(found[1].replace(_DEFUSED, "-").lower()), wire.instant(found[4])
    if not key or until is None or wire.means_red_main(key):
        return None
    said = Annex(Tenancy(found[3]))
    return Claim(key, one_line(found[2]), "", not said.is_owned, until, annex=said, is_hold=True)
