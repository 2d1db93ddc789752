"""Causes and fixes, in words that can be forwarded."""

from onelane.bot.core.text import Text, count, duration, joined, lines, say, who
from onelane.bot.ownership.blockers.episodes import fix_line
from onelane.bot.scheduling.fixing.cause_text import suspect_line
from onelane.bot.scheduling.fixing.rows import SuspectRange
from onelane.bot.stats.reds import PastRed, RedsReport

_JOBS_NAMED = 3


def describe(report: RedsReport) -> Text:
    if not report.longest:
        return Text()
    causes = (
        say("• {}: {}, in {}", it.name, duration(it.seconds), count(it.reds, "red"))
        for it in report.causes
    )
    return lines(
        say("Causes, by the time that they kept main red:"),
        *causes,
        say("The longest:"),
        *map(_story, report.longest),
    )


def _story(red: PastRed) -> Text:
    fix = joined(
        [
            fix_line(red.fixed_by, is_in_house=True) if red.fixed_by else "",
            f"PR #{red.pr}" if red.pr else "",
        ]
    )
    facts = [
        say("{} failed", joined(red.failed[:_JOBS_NAMED])) if red.failed else "",
        "a flake" if red.is_flake else "",
        say("broken by {}", suspect_line(SuspectRange(), red.culprit)) if red.culprit else "",
        say("owned by {}", who(red.owner)) if red.owner else "no owner",
        say("fixed by {}", fix) if fix else "",
    ]
    return say("• `{}`, {}: {}", red.item, duration(red.seconds), joined(facts, "; "))
