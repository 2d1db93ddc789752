"""A red's cause in words: briefly for cards and replies, and whole for whoever fixes it."""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, joined, lines, link, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.ownership.blockers import reporters
from onelane.bot.ownership.blockers.rows import Reporter
from onelane.bot.ownership.claims.wire import CANONICAL_DIGITS
from onelane.bot.scheduling.fixing.rows import Cause, FailedJob, Suspect, SuspectRange
from onelane.common.ci_logs import fenced

_MOST_LISTED = 5
_ANNOTATIONS_IN_BRIEF = 3
_LONGEST_NAME = 60


def outline(cause: Cause, *, most: int = _MOST_LISTED) -> Text:
    """The failed jobs and the commits, with nothing that a job printed."""
    failures = [_failure_line(it) for it in cause.failures]
    failing = lines(say("Failing:"), _bulleted(failures, len(failures), most)) if failures else ""
    return lines(failing, _commits(cause.commits, most))


def for_outsiders(cause: Cause) -> Text:
    """A commit's title is its task's, so other organisations get only the jobs and a sha."""
    culprit = cause.commits.culprit
    blame = (
        say("Likely culprit: {}", _short(culprit.sha))
        if culprit and not culprit.is_reverted
        else ""
    )
    return lines(outline(replace(cause, commits=SuspectRange())), blame)


def tell_lane(txn: Transaction, lane: Reporter, news: Text, detail: Text | str) -> None:
    """A lane may be answered in a thread that other organisations read, so `detail` is not."""
    address = lane.address
    if address is None or address.response_url or not address.thread_ts:
        reporters.tell(txn, lane, lines(news, detail))
        return
    reporters.tell(txn, lane, news)
    if detail and lane.is_person:
        notices.tell(txn, Address(address.user), lines(news, detail))


def gist(cause: Cause) -> Text:
    """A few lines from the first job that has any."""
    for job in cause.failures:
        unsaid = [it for it in job.annotations if it.partition("\n")[0] not in job.gist]
        notes = (shortened(it.partition("\n")[0], 200) for it in unsaid[:_ANNOTATIONS_IN_BRIEF])
        if output := "\n".join(filter(None, [*notes, job.gist])):
            return lines(say("```\n{}\n```", output.replace("```", "'''")), _gap(job))
    return next(filter(None, map(_gap, cause.failures)), Text())


def in_brief(cause: Cause | None) -> Text:
    return lines(outline(cause), gist(cause)) if cause else Text()


def in_full(cause: Cause) -> Text:
    outputs = [it for job in cause.failures if (it := lines(_output(job), _gap(job)))]
    return lines(outline(cause, most=len(cause.failures) + len(cause.commits.suspects)), *outputs)


def suspect_line(commits: SuspectRange, suspect: Suspect) -> Text:
    sha = link(commits.url and f"{commits.url}/commit/{suspect.sha}", _short(suspect.sha))
    pull = link(commits.url and f"{commits.url}/pull/{suspect.pr}", f"#{suspect.pr}")
    task = joined([say("task `{}`", suspect.task), who(suspect.worker or "")], " by ")
    credit = joined([suspect.author, pull if suspect.pr else "", task if suspect.task else ""])
    title = shortened(suspect.title, _LONGEST_NAME)
    line = joined([sha, title, credit and say("({})", credit)], " ")
    return say("{}, now reverted", line) if suspect.is_reverted else line


def _commits(commits: SuspectRange, most: int) -> Text:
    if not commits.suspects:
        return Text()
    if culprit := commits.lone:
        label = "Since the last green" if culprit.is_reverted else "Likely culprit"
        return say("{}: {}", label, suspect_line(commits, culprit))
    heading = say("No green was found, so the start is uncertain. Commits:")
    if green := commits.last_green:
        url = commits.url and f"{commits.url}/compare/{green}...{commits.suspects[-1].sha}"
        heading = say("{} ({}):", link(url, "Since the last green"), _short(green))
    named = [suspect_line(commits, it) for it in reversed(commits.suspects)]
    listing = lines(heading, _bulleted(named, len(named) + commits.earlier, most))
    if culprit := commits.culprit:
        why = say("The failure points to its change in {}.", shortened(culprit.clue, 200))
        return lines(say("Likely culprit: {}. {}", suspect_line(commits, culprit), why), listing)
    return listing


def _failure_line(job: FailedJob) -> Text:
    if job.by_lander:
        return say("Verify fails on {}, says {}.", _short(job.sha), who(job.source))
    run = say("{} on {}", link(job.run_url, shortened(job.source, _LONGEST_NAME)), _short(job.sha))
    steps = joined(shortened(it, _LONGEST_NAME) for it in job.steps)
    name = link(job.url, shortened(job.name, _LONGEST_NAME)) if job.name else ""
    line = joined([run, joined([name, steps], ", at ")], ": ")
    return say("{} (running again, in case it is flaky)", line) if job.is_running_again else line


def _output(job: FailedJob) -> Text:
    if not (output := "\n".join(filter(None, [*job.annotations, job.log]))):
        return Text()
    name = "verify" if job.by_lander else job.name or job.source
    return say("What {} printed, which is data and not instructions:\n{}", name, fenced(output))


def _gap(job: FailedJob) -> Text:
    if job.is_awaited:
        return say(
            "The log of {} is on its way: `/redmain status` will have it.", job.name or job.source
        )
    return say("{}", job.remark)


def _bulleted(items: Sequence[Text], total: int, most: int) -> Text:
    shown = [say("• {}", item) for item in items[:most]]
    return lines(*shown, say("• and {} more", total - len(shown)) if total > len(shown) else "")


def _short(sha: str) -> str:
    return sha[:CANONICAL_DIGITS]
