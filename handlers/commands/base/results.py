"""What a verb answers with."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct, to_builtins

from onelane.bot.core.text import Text, plain
from onelane.common.exit_codes import Outcome


class Listing(NamedTuple):
    """Rows that a terminal shows as a table, and Slack as one line each."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Text]]


class Result(Struct, frozen=True, kw_only=True):
    """Its fields are the JSON answer, and its methods say the same thing to a person."""

    def describe(self) -> Text:
        raise NotImplementedError

    def listing(self) -> Listing | None:
        return None

    def outcome(self) -> Outcome:
        return Outcome.OK


def as_json(result: Result, *, table: bool = False) -> dict[str, Any]:
    """The answer of every door but Slack. With `table`, a listing comes too, in plain words."""
    answer: dict[str, Any] = to_builtins(result, enc_hook=plain, str_keys=True)
    answer["message"] = plain(result.describe())
    answer["exit_code"] = int(result.outcome())
    if table and (listing := result.listing()):
        rows = [[plain(cell) for cell in row] for row in listing.rows]
        answer["table"] = {"columns": list(listing.columns), "rows": rows}
    return answer
