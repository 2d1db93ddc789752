import random
from operator import attrgetter

from onelane.bot.core.deadlines import Deadlines
from onelane.bot.core.tables import Row, Table


class Timed(Row, frozen=True):
    at: float | None


def test_the_rows_that_have_passed_come_in_order_and_the_next_deadline_is_a_live_one():
    dice, table, now, asked = random.Random(1), Table(), 0, []
    deadlines = Deadlines(table, attrgetter("at"))

    def due(at):
        asked.append(at)
        return at <= now

    for _ in range(300):
        for id in dice.choices(range(40), k=20):
            table.put(Timed(id, dice.choice([None, *range(now, now + 9)])))
        table.drop(dice.randrange(40))
        now += dice.randrange(3)
        live = sorted((row.at, row.id) for row in table if row.at is not None)
        passed = []
        asked.clear()
        for row in deadlines.passed(due):
            passed.append((row.at, row.id))
            table.put(Timed(row.id, None))

        assert passed == [it for it in live if it[0] <= now]
        assert [at for at in asked if at > now] == [at for at, _ in live if at > now][:1]
