"""Commits that reach the branch while it is red: the fix, and any that slipped through."""

from onelane.bot.core.text import Text, joined, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import summary
from onelane.bot.github.gate import statuses
from onelane.bot.github.state import rule
from onelane.bot.github.state.history import Chain, ChainCommit, position, short
from onelane.bot.github.state.rows import GitHubState, WatchedBranch
from onelane.bot.github.state.rule import Colour, Reading
from onelane.bot.messaging import notices
from onelane.bot.ownership.blockers import (
    ownership,
    reporters,
    tenures,
    timeline,
    transitions,
    vacancies,
)
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Episode,
    FixCommit,
    Happening,
    Phase,
    TenureEnding,
    Vacancy,
)
from onelane.bot.ownership.blockers.transitions import Move
from onelane.bot.scheduling.fixing import cause_text, causes, reverts

_MOST_NAMED = 10


def during_the_hold(
    txn: Transaction, branch: WatchedBranch, arrivals: Chain, chain: Chain, reading: Reading
) -> None:
    episode = txn.model[Blockers].episode_on.get(branch.branch_id)
    if episode is None or not arrivals:
        return
    situation = statuses.situation(txn, branch)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    fixes = {episode.pr, situation.fix} - {None}
    if tenure and tenure.phase is Phase.VERIFYING and not fixes:
        fixes = {arrivals[0].pr}  # its owner said that the fix was in, and named no pull request
    if not situation.we_own:  # another seat may have merged, and left, since the last read
        fixes |= {*branch.passed}
    for commit in arrivals:
        if commit.pr in fixes:
            _await_verdict(txn, branch, episode, commit)
    if branch.colour is Colour.RED and not situation.is_anothers_gate:
        ended = _first_green(branch, chain, reading)
        early = {commit.sha for commit in chain[: ended + 1]}
        is_theirs = situation.rivals or vacancies.is_unconfirmed(episode)
        if is_theirs and not fixes and reading.last_green >= ended:
            early.remove(chain[ended].sha)  # what made main green was the other seat's fix
        slips = [each for each in arrivals if each.sha in early and each.pr not in fixes]
        _report(txn, branch, episode, slips)


def before_the_hold(
    txn: Transaction, branch: WatchedBranch, episode: Episode, chain: Chain, reading: Reading
) -> None:
    """Pull requests stay mergeable between a failure and the read that shows it."""
    # Without a green before it, this red may be far older than the hub's watch.
    if reading.first is not None and reading.is_start_certain:
        failed_at = reading.first.updated_at
        slips = [each for each in chain[reading.began + 1 :] if each.landed_at > failed_at]
        _report(txn, branch, episode, slips)


def fix_failed(txn: Transaction, branch: WatchedBranch, episode: Episode) -> None:
    merged = txn.model[GitHubState].merged(branch)
    txn.update(
        branch,
        landed=None,
        named_pr=None if branch.named_pr in merged else branch.named_pr,
        passed=tuple(number for number in branch.passed if number not in merged),
    )
    if episode.pr in merged:
        episode = txn.update(episode, pr=None, fix_branch=None)
    timeline.add(
        txn, episode.id, Happening.REF, None, say("still red after the fix"), branch.landed
    )
    reverts.did_not_mend(txn, episode)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is not None and tenure.is_won:
        txn.update(transitions.apply(txn, tenure, Move.FIX_FAILED), alive_at=txn.now, pr=episode.pr)
        news = say(
            "Main is still red after the fix, and `{}` is still yours. Register the next with {}.",
            episode.title,
            reporters.command(episode, "pr", tenure.lane, "NUMBER"),
        )
        owner = txn.model[Blockers].reporters[tenure.reporter_id]
        cause_text.tell_lane(txn, owner, news, cause_text.in_brief(causes.of(txn, episode)))


def credit_the_fix(
    txn: Transaction, branch: WatchedBranch, episode: Episode, chain: Chain, reading: Reading
) -> Episode:
    """What made main green, which may be another seat's work, a push or a re-run."""
    first_green = _first_green(branch, chain, reading)
    # The owner's fix may have had its run cancelled by the next push.
    fix = chain[min(position(chain, txn.latest(branch).landed) or first_green, first_green)]
    if fix.sha == branch.must_pass:  # the commit that had failed
        rerun = next((r.url for r in fix.results if r.attempt > 1 and not r.failed), None)
        return txn.ensure(episode, pr=None, ref=episode.ref or rerun)
    url = f"{branch.url}/commit/{fix.sha}"
    credit = FixCommit(fix.sha, fix.title, fix.author, url, fix.landed_at)
    ref = episode.ref or (None if fix.pr else url)
    return txn.ensure(episode, pr=fix.pr or None, ref=ref, fixed_by=credit)


def _await_verdict(
    txn: Transaction, branch: WatchedBranch, episode: Episode, fix: ChainCommit
) -> None:
    txn.update(branch, landed=fix.sha)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is not None and tenure.is_won:
        ownership.mark_fixed(txn, tenure, say("merged as {}", short(fix.sha)))
        if tenure.phase is Phase.VERIFYING:
            transitions.apply(txn, tenure, Move.FIXED)
        return
    if tenure is not None:
        tenures.suspend(
            txn, tenure, TenureEnding.LOST, say("a fix has merged as {}", short(fix.sha))
        )
    # Even under another seat's claim, which may run out before CI has finished.
    txn.update(episode, vacancy=Vacancy.CONFIRM, offered_to=None, offered_until=None)


def _first_green(branch: WatchedBranch, chain: Chain, reading: Reading) -> int:
    """Where the episode ended, or else the head. Merges after that broke no hold."""
    start = position(chain, branch.must_pass) or 0
    if reading.last_green < start:
        return len(chain) - 1
    ends = range(start, reading.last_green + 1)
    signals = branch.rules.signals
    return next(
        (end for end in ends if rule.read(chain[: end + 1], signals).last_green == end), start
    )


def _report(txn: Transaction, branch: WatchedBranch, episode: Episode, slips: Chain) -> None:
    # A rebase merge lands one pull request as several commits.
    merges = list({commit.pr or commit.sha: commit for commit in slips}.values())
    if not merges:
        return
    slipped = _slipped(branch, merges, is_in_house=False)
    timeline.add(txn, episode.id, Happening.SLIPPED, None, slipped)
    news = say(
        "While `{}` was red, a merge {}. If the gate was up by then, check with `onelane doctor` "
        "that `{}` is a required status.",
        episode.title,
        _slipped(branch, merges, is_in_house=True),
        branch.rules.context,
    )
    notices.tell_admins(txn, news)
    if tenure := txn.model[Blockers].tenure_of.get(episode.id):
        reporters.tell_owner(txn, tenure, say("Main has moved: a merge {}.", slipped))


def _slipped(branch: WatchedBranch, merges: list[ChainCommit], *, is_in_house: bool) -> Text:
    named = [
        summary.commit_line(branch, it, is_in_house=is_in_house) for it in merges[:_MOST_NAMED]
    ]
    more = f"and {len(merges) - len(named)} more" if len(merges) > len(named) else ""
    return say("slipped through the hold: {}", joined([*named, more], "; "))
