"""What a lander's verify makes of main itself. Where no hosted CI is watching, it is the CI.

The hub has no git, so it orders checks by when each commit was last seen to be the head.

# What ends a red

- Where GitHub shows CI for the branch: CI passes, or an admin says `redmain green`.
- Otherwise, if verify failed: verify next passes, even on the same commit.
- If only a lane reported it: the owner says `green`, or verify passes after the head has moved or
  the owner has said `fixed`.
- If another seat has claimed it: that claim ends, and main passes.
- If landers for several repositories share a hub that watches none: none of them fails.
"""

from typing import NamedTuple

from onelane.bot.core.text import Text, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.blockers import episodes, reporters, timeline, transitions, vacancies
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Branch,
    Branches,
    Episode,
    FixCommit,
    Happening,
    Phase,
    TenureEnding,
)
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.scheduling.fixing import cause_text, causes
from onelane.bot.scheduling.fixing.rows import BaseCheck, FailedJob, Fixing, Suspect, SuspectRange
from onelane.bot.tasks import lookup
from onelane.bot.tasks.terms import TRUNKS

_LONGEST_OUTPUT = 8_000
_LINES_SHOWN = 5
_LONGEST_SHOWN = 500


class Checked(NamedTuple):
    """A lander's word, as it arrives."""

    source: str
    lander: str
    sha: str
    passed: bool
    seen_at: float
    output: str
    commits: SuspectRange = SuspectRange()


def is_about(branch: Branch, name: str | None) -> bool:
    """No name means the repository's default branch."""
    return name is None or name in ((branch.name,) if branch.name else TRUNKS)


def note_elsewhere(txn: Transaction, said: Checked, place: str, tenant: str) -> None:
    """The hub keeps no red for that branch, so all that it can do is tell somebody."""
    subject = f"{said.source}:{place}"
    if said.passed:
        _sound_recovery(txn, subject, said)
    else:
        why = say("This hub keeps no red for {}, so it has no owner.", place)
        _sound(txn, subject, said, why, tenant)


def is_stale(txn: Transaction, branch: Branch, said: Checked) -> bool:
    last = txn.model[Fixing].check_of.get((branch.id, said.source))
    return last is not None and said.seen_at < last.seen_at


def is_overruled(txn: Transaction, branch: Branch, said: Checked) -> bool:
    """Whether the red that this very failure opened has been ended, by CI or by a person."""
    last = txn.model[Fixing].check_of.get((branch.id, said.source))
    if last is None or not _is_same(last.sha, said.sha):
        return False
    return (AlarmName.BASE_FAILING, _subject(last)) in txn.model[Outbox].alarm


def failed(txn: Transaction, branch: Branch, episode: Episode, said: Checked) -> None:
    last = _record(txn, branch, episode, said)
    _note_the_cause(txn, episode, said, last)
    was_failing = last is not None and last.episode_id == episode.id and not last.passed
    is_news = not (last and was_failing and _is_same(last.sha, said.sha))
    if is_news:
        detail = say("verify fails on {}", said.sha[:9])
        timeline.add(txn, episode.id, Happening.REF, said.lander, detail)
    if _is_hosted(txn, branch.id):
        return
    if said.seen_at >= (episode.ownerless_at or txn.now):
        vacancies.confirm_red(txn, txn.latest(episode))
    if was_failing and is_news and _is_said_to_be_fixed(txn, episode):
        _reject_the_fix(txn, episode)


def passed(txn: Transaction, branch: Branch, said: Checked) -> Text | None:
    """Record it, and say why if that does not end the branch's red. None means that it may."""
    episode = txn.model[Blockers].episode_on.get(branch.id)
    last = _record(txn, branch, episode, said)
    if last is not None:
        _sound_recovery(txn, _subject(last), said)
    if episode is None:
        return None
    if last is not None and not last.passed:
        _note_the_cause(txn, episode, said, last)
    if _is_hosted(txn, branch.id):
        return say("GitHub says when main is green.")
    for other in txn.model[Fixing].failures_in[episode.id]:
        return say("Verify still fails for {}.", who(other.lander))
    if _is_a_recovery(txn, episode, last, said):
        return None
    unseen = say(
        "Verify passes on {}, but has not seen this red fail, so that does not end it. Its owner "
        "can say `/redmain green`.",
        said.sha[:9],
    )
    if tenure := txn.model[Blockers].tenure_of.get(episode.id):
        reporters.tell_owner(txn, tenure, unseen)
    return unseen


def end_the_red(txn: Transaction, episode: Episode, check: BaseCheck | Checked) -> None:
    why = say("verify passes on {}, says {}", check.sha[:9], who(check.lander))
    if not _is_same(episode.sha, check.sha):
        commits = check.commits.suspects if isinstance(check, Checked) else ()
        head = next((it for it in commits if it.sha == check.sha), Suspect(check.sha))
        episode = txn.update(episode, fixed_by=FixCommit(head.sha, head.title, head.author))
    episodes.close(txn, episode, TenureEnding.CLEARED, why)


def advance(txn: Transaction, episode: Episode) -> None:
    """A lander speaks of each head once, so its last word must also answer later questions."""
    fixing, blockers = txn.model[Fixing], txn.model[Blockers]
    if not fixing.checks_in[episode.id] or _is_hosted(txn, episode.branch_id):
        return
    if fixing.failures_in[episode.id]:
        since = episode.ownerless_at if vacancies.is_unconfirmed(episode) else None
        if since is not None and txn.due(since + txn.policy.timing.ttl):
            vacancies.confirm_red(txn, episode)  # it was released, and no new head has come
    elif _is_said_to_be_fixed(txn, episode) and blockers.ci.of(episode.branch_id) is None:
        for check in fixing.checks_in[episode.id]:
            if not _is_same(episode.sha, check.sha) and check.seen_at >= episode.opened_at:
                end_the_red(txn, episode, check)
                return


async def wind_up(txn: Transaction) -> None:
    """Time each failure whose red has ended. After a fix, a lander needs a while to see it."""
    still_open, sounding = txn.model[Blockers].episodes.rows, txn.model[Outbox].alarm
    for check in txn.model[Fixing].checks:
        if check.passed or check.episode_id is None or check.episode_id in still_open:
            continue
        if check.alarm_at is None and (AlarmName.BASE_FAILING, _subject(check)) not in sounding:
            ended = await lookup.by_id(txn, Episode, [check.episode_id])
            is_dismissed = any(it.ending is TenureEnding.DISMISSED for it in ended.values())
            txn.update(check, alarm_at=txn.now + (0 if is_dismissed else txn.policy.timing.ttl))


def watch_for_stuck_landers(txn: Transaction) -> None:
    """One that fails while main counts as green lands nothing, and nobody owns that."""
    for check in txn.model[Fixing].checks:
        if check.alarm_at is not None and txn.due(check.alarm_at):
            why = say("Main counts as green, so check its --verify and its machine.")
            tenant = txn.model[Branches].tenant_of(check.branch_id)
            _sound(txn, _subject(txn.update(check, alarm_at=None)), check, why, tenant)


def _note_the_cause(
    txn: Transaction, episode: Episode, said: Checked, last: BaseCheck | None
) -> None:
    """The commits are those of the first failure, unless CI has named its own."""
    cause, commits = causes.of(txn, episode), said.commits
    landers = {said.lander, last.lander if last else None}
    failures = [
        it
        for it in (cause.failures if cause else ())
        if not it.by_lander or it.source not in landers
    ]
    if not said.passed:
        failure = FailedJob(said.lander, said.sha, by_lander=True)
        failures.append(causes.with_output(failure, said.output))
    elif not failures:
        return  # the record keeps what was wrong
    shas = [it.sha for it in commits.suspects[:-1]]
    if last is not None and last.passed and last.sha in shas:  # the lander has restarted since
        commits = SuspectRange(commits.suspects[shas.index(last.sha) + 1 :], last_green=last.sha)
    causes.record(txn, episode, failures, None if cause and cause.commits.suspects else commits)


def _record(
    txn: Transaction, branch: Branch, episode: Episode | None, said: Checked
) -> BaseCheck | None:
    """Return the check that it replaces."""
    if last := txn.model[Fixing].check_of.get((branch.id, said.source)):
        txn.delete(last)
    facts = (said.source, said.lander, said.sha, said.passed, said.seen_at)
    output = "" if said.passed else said.output[-_LONGEST_OUTPUT:]
    id, episode_id = txn.next_id(BaseCheck), episode.id if episode else None
    txn.insert(BaseCheck(id, branch.id, *facts, episode_id, output))
    return last


def _is_a_recovery(
    txn: Transaction, episode: Episode, last: BaseCheck | None, said: Checked
) -> bool:
    """A lane may have reported what verify does not test, so a first look proves nothing."""
    is_a_second_look = last is not None and last.episode_id == episode.id
    if last and is_a_second_look and not last.passed:
        return True  # even on the same commit, as when a run of CI is repeated
    if _is_same(episode.sha, said.sha) or said.seen_at < episode.opened_at:
        return False
    if last and (is_a_second_look or _is_same(last.sha, episode.sha)):
        return not _is_same(last.sha, said.sha)
    return vacancies.is_unconfirmed(episode) or _is_said_to_be_fixed(txn, episode)


def _is_said_to_be_fixed(txn: Transaction, episode: Episode) -> bool:
    """As opposed to having a fix that may still be on its way, as a pull request or a task."""
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is None or tenure.phase is not Phase.VERIFYING:
        return False
    return tenure.pr is None and episode.id not in txn.model[Fixing].delivery_of


def _reject_the_fix(txn: Transaction, episode: Episode) -> None:
    tenure = txn.model[Blockers].tenure_of[episode.id]
    txn.update(transitions.apply(txn, tenure, Move.FIX_FAILED), alive_at=txn.now)
    news = say("Main is still red after the fix, and `{}` is still yours.", episode.title)
    owner = txn.model[Blockers].reporters[tenure.reporter_id]
    cause_text.tell_lane(txn, owner, news, cause_text.in_brief(causes.of(txn, episode)))


def _is_hosted(txn: Transaction, branch_id: int | None) -> bool:
    """A repository that GitHub shows no CI for has only its lander."""
    ci = txn.model[Blockers].ci.of(branch_id)
    return ci is not None and (ci.has_verdict or ci.read_at is None)


def _is_same(one: str | None, other: str | None) -> bool:
    return bool(one and other and (one.startswith(other) or other.startswith(one)))


def _subject(check: BaseCheck) -> str:
    return f"{check.source}:{check.branch_id}"


def _failure(check: BaseCheck | Checked) -> Text:
    output = "\n".join(check.output.strip().splitlines()[-_LINES_SHOWN:])[-_LONGEST_SHOWN:]
    heading = say("Verify fails on {}, says {}.", check.sha[:9], who(check.lander))
    return lines(heading, output)


def _sound(
    txn: Transaction, subject: str, check: BaseCheck | Checked, why: Text, tenant: str | None
) -> None:
    text = say("{} can land nothing until verify passes. {}", who(check.lander), why)
    alarms.sound(txn, AlarmName.BASE_FAILING, subject, text, tenant, output=_failure(check))


def _sound_recovery(txn: Transaction, subject: str, said: Checked) -> None:
    alarms.clear(txn, AlarmName.BASE_FAILING, subject, say("verify passes on {}.", said.sha[:9]))
