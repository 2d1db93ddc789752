"""Lists, a page at a time."""

from collections.abc import Sequence

from onelane.bot.core.tables import R
from onelane.bot.core.text import Text, say

PAGE = 20


def page_of(rows: Sequence[R], limit: int) -> tuple[Sequence[R], int | None]:
    """`rows` holds one more than the limit, if there is another page."""
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None


def more(cursor: int | None) -> Text:
    return Text() if cursor is None else say("For more, add `--cursor {}`.", cursor)


def cells(*values: object) -> list[Text]:
    return [say("{}", value) for value in values]
