"""A seat with something in most of its tables."""

from onelane.bot.access import tokens
from onelane.bot.core import receipts
from onelane.bot.core.actors import Role
from onelane.bot.core.text import say
from onelane.bot.messaging import alarms
from onelane.bot.ownership import registry
from tests.support import work
from tests.support.seat import person


async def populate(seat):
    """Some of everything: work in each state, a blocker with an owner, an alarm and a token."""
    decide = seat.writer.decide
    await decide(
        registry.register,
        [registry.BranchSpec(board=registry.BoardSpec("C1", "https://example.slack.com/"))],
    )
    await decide(alarms.sound, "kept", "", say("since the first schema"))
    await decide(receipts.keep, "token:swarm", "key")
    await decide(tokens.issue, "swarm", tokens.digest_of("secret"), tokens.Grant(Role.MEMBER))
    await work.join(seat, "lane-1")
    await work.add(seat, "Finished")
    await work.report(seat, "lane-1")
    leased = await work.add(seat, "Zoë's task; leased", exclusive="staging")
    await work.add(seat, "Waiting", after=leased)
    await seat.do("blocker report", person("UADA"), key="npm")
