"""Bringing a branch's episode into line with what GitHub shows."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.actors import Address
from onelane.bot.core.text import joined, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github import health
from onelane.bot.github.ci import diagnosis, flakes, merges_while_red, named_fixes, summary
from onelane.bot.github.ci.survey import BranchSurvey
from onelane.bot.github.gate import heads
from onelane.bot.github.state import rule
from onelane.bot.github.state.history import Chain, position, short
from onelane.bot.github.state.rows import ChainLink, GitHubState, WatchedBranch
from onelane.bot.github.state.rule import Colour, Reading
from onelane.bot.messaging import notices
from onelane.bot.ownership.blockers import episodes, reporters, timeline, vacancies
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Branches,
    Episode,
    Happening,
    TenureEnding,
    Vacancy,
)
from onelane.bot.ownership.claims import board as boards
from onelane.bot.ownership.claims.rows import Bridge
from onelane.common.github.client import GitHubFailed


class ReadStart(NamedTuple):
    """How things stood when a read began. It cannot answer a question that was raised later."""

    branch_id: int
    at: float
    episode_id: int | None
    was_unconfirmed: bool


def record(
    txn: Transaction,
    start: ReadStart,
    survey: BranchSurvey,
    listed: Mapping[str, heads.ListedHead] | GitHubFailed,
) -> None:
    branch = txn.model[GitHubState].branch_on[start.branch_id]
    before = txn.model[GitHubState].chain(branch)
    # An admin may have overruled a failure while the read was under way.
    pardons = {commit.sha: commit.pardoned for commit in before}
    chain = [replace(commit, pardoned=pardons.get(commit.sha, ())) for commit in survey.chain]
    reading = rule.read(chain, branch.rules.signals)
    was = txn.model[GitHubState].reading(branch)
    has_moved = not before or before[-1].sha != chain[-1].sha
    branch = txn.update(
        branch,
        name=survey.branch.name,
        url=survey.about.html_url,
        newest_run=survey.branch.newest_run,
        rewound_to=survey.branch.rewound_to,
        head_at=txn.now if has_moved else branch.head_at,
        read_at=start.at,
        read_trouble=None,
        doubt=_doubt(survey.unmatched, branch, reading),
    )
    txn.ensure(txn.model[Branches][branch.branch_id], name=branch.name)
    known = {commit.sha for commit in before}
    arrivals = [commit for commit in chain if commit.sha not in known] if before else []
    merges_while_red.during_the_hold(txn, branch, arrivals, chain, reading)
    _store(txn, branch, rule.trimmed(chain, branch.rules.signals))
    if isinstance(listed, GitHubFailed):
        txn.ensure(branch, list_trouble=health.trouble(txn, branch.list_trouble, listed))
    else:
        heads.record(txn, txn.ensure(branch, list_trouble=None), listed)
        named_fixes.check(txn, txn.latest(branch), start.at)
    flakes.count(txn, branch, before, chain)
    _report_retirements(txn, branch, was, reading)
    if branch.doubt and reading.first is None:
        _end_in_doubt(txn, branch)
    else:
        _end_if_green(txn, start, chain, reading, was)
    if reading.first is not None:
        _open(txn, txn.latest(branch), chain, reading, reading.first.sha)
    if episode := txn.model[Blockers].episode_on.get(branch.branch_id):
        _answer_doubts(txn, start, episode, chain, reading)
    elif reading.colour is Colour.GREEN and not branch.doubt:
        txn.ensure(branch, colour=Colour.GREEN)
    health.expect_a_verdict(txn, txn.latest(branch), chain, survey.unmatched)
    health.review(txn)


def could_not_read(txn: Transaction, start: ReadStart, failure: GitHubFailed) -> None:
    """Everything stays as it was, but a lane's report no longer waits for GitHub."""
    branch = txn.model[GitHubState].branch_on[start.branch_id]
    txn.ensure(branch, read_trouble=health.trouble(txn, branch.read_trouble, failure))
    episode = txn.model[Blockers].episode_on.get(branch.branch_id)
    if episode is not None and episode.sha is None and branch.read_trouble is None:
        _open_red_main(txn, branch, branch.reported_sha)
        if branch.reported_sha is None and episodes.lacks_a_sha(txn, episode):
            ask = say("GitHub cannot be read, so name the failing commit: `/redmain report SHA`.")
            for reporter in txn.model[Blockers].reporters_of[episode.id]:
                reporters.answer(txn, reporter, ask)
    health.review(txn)


def overrule(txn: Transaction, branch: WatchedBranch) -> None:
    """A person has ended the episode. What had failed by now will not open another."""
    chain, reading = txn.model[GitHubState].chain(branch), txn.model[GitHubState].reading(branch)
    failing, end = {result.signal for result in reading.failing}, reading.last_failed + 1
    pardoned = [replace(c, pardoned=tuple(sorted({*c.pardoned, *failing}))) for c in chain[:end]]
    _store(txn, branch, [*pardoned, *chain[end:]])
    _forget_episode(txn, branch)


def _open_red_main(txn: Transaction, branch: WatchedBranch, sha: str | None) -> Episode:
    return episodes.open_red_main(txn, txn.model[Branches][branch.branch_id], sha)


def _store(txn: Transaction, branch: WatchedBranch, chain: Chain) -> None:
    unstored = deque(chain)
    for link in txn.model[GitHubState].links_of(branch):
        if unstored and unstored[0].sha == link.commit_data.sha:
            txn.ensure(link, commit_data=unstored.popleft())
        else:
            txn.delete(link)
    for commit in unstored:
        txn.insert(ChainLink(txn.next_id(ChainLink), branch.branch_id, commit))


def _doubt(unmatched: list[str], branch: WatchedBranch, reading: Reading) -> str | None:
    """Doubt that has begun lasts until there is a verdict, and not just until one is promised."""
    unheard = sorted(branch.rules.signals.required - reading.deciding.keys())
    reasons = unmatched or [f"`{name}` has given no verdict yet" for name in unheard]
    if not reasons and branch.doubt and reading.colour is None:
        return "CI has given no verdict yet"
    return "; ".join(reasons) or None


def _report_retirements(
    txn: Transaction, branch: WatchedBranch, was: Reading, reading: Reading
) -> None:
    for signal in sorted(reading.retired.keys() & was.broken.keys()):
        news = say("the failure of {} no longer counts: {}", signal, reading.retired[signal])
        notices.tell_admins(txn, say("In {}, {}.", branch.repository, news))
        if episode := txn.model[Blockers].episode_on.get(branch.branch_id):
            timeline.add(txn, episode.id, Happening.REF, None, news)


def _end_in_doubt(txn: Transaction, branch: WatchedBranch) -> None:
    """Nothing is failing, so there is nothing for an owner to fix. The doubt goes on holding."""
    episode = txn.model[Blockers].episode_on.get(branch.branch_id)
    if episode is not None and branch.is_red:
        episodes.close(txn, episode, TenureEnding.DISMISSED, say("nothing is failing now"))
        _forget_episode(txn, branch)
    txn.ensure(branch, colour=None)


def _end_if_green(
    txn: Transaction, start: ReadStart, chain: Chain, reading: Reading, was: Reading
) -> None:
    """A green that came and went while the hub was away ends its episode too."""
    branch = txn.model[GitHubState].branch_on[start.branch_id]
    episode = txn.model[Blockers].episode_on.get(branch.branch_id)
    if episode is None or episode.id != start.episode_id:
        return
    floor = position(chain, branch.must_pass)
    if floor is None:  # a report that is being checked, or a chain that a force push replaced
        floor = len(chain) - 1 if branch.must_pass is None else reading.last_failed + 1
    is_unproven = branch.colour is not Colour.RED
    if reading.last_green < floor or (is_unproven and reading.first is not None):
        return
    why = say("GitHub shows {} passing", short(chain[reading.last_green].sha))
    if not is_unproven:
        why = flakes.explain(txn, branch, episode, chain, was.failing) or why
        episode = merges_while_red.credit_the_fix(txn, branch, episode, chain, reading)
    episodes.close(
        txn, episode, TenureEnding.DISMISSED if is_unproven else TenureEnding.CLEARED, why
    )
    _forget_episode(txn, branch)


def _forget_episode(txn: Transaction, branch: WatchedBranch) -> None:
    merged = txn.model[GitHubState].merged(branch)
    if pulls := joined(summary.pull_link(branch, n) for n in branch.dequeued if n not in merged):
        news = say("The hold removed {} from the merge queue. It is over, so queue again.", pulls)
        if board := txn.model[Bridge].boards.rows.get(branch.branch_id):
            notices.tell(txn, Address(channel=board.channel), news)
        else:
            notices.tell_admins(txn, news)
    txn.update(
        branch,
        colour=None if branch.colour is None else Colour.GREEN,
        reported_sha=None,
        must_pass=None,
        landed=None,
        named_pr=None,
        passed=(),
        dequeued=(),
    )


def _open(
    txn: Transaction, branch: WatchedBranch, chain: Chain, reading: Reading, first: str
) -> None:
    episode = _open_red_main(txn, branch, first)
    is_news = branch.colour is not Colour.RED
    txn.ensure(branch, colour=Colour.RED, must_pass=chain[reading.last_failed].sha)
    if is_news or reading.is_start_certain:
        episode = episodes.name(txn, txn.ensure(episode, sha=first))
    if not episode.named and (board := episodes.board_of(txn, episode)):
        # Another seat may have met this red at a later commit. Last week's is before the green.
        names = (boards.name_for(txn, board, commit.sha) for commit in chain[reading.began :])
        if item := next(filter(None, names), None):
            episode = txn.update(episode, item=item, named=True)
    diagnosis.record(txn, branch, episode, chain, reading)
    if is_news:
        episodes.allow_a_turn(txn, episode)
        failed = joined(result.name for result in reading.failing)
        detail = say("GitHub shows {} failing, first on {}", failed, short(first))
        timeline.add(txn, episode.id, Happening.REF, None, detail, reading.failing[0].url or None)
        merges_while_red.before_the_hold(txn, branch, episode, chain, reading)
    flakes.rerun_once(txn, branch, episode, chain, reading)


def _answer_doubts(
    txn: Transaction, start: ReadStart, episode: Episode, chain: Chain, reading: Reading
) -> None:
    branch = txn.model[GitHubState].branch_on[start.branch_id]
    if episode.id != start.episode_id:
        return
    if branch.must_pass is None:
        _take_the_lanes_word(txn, branch, episode, chain, reading)
    is_overdue = txn.now >= branch.head_at + 2 * txn.policy.timing.ttl
    if is_overdue or not rule.head_may_be_fixed(chain, branch.rules.signals, reading):
        if branch.landed is not None:
            merges_while_red.fix_failed(txn, branch, episode)
        if start.was_unconfirmed:
            vacancies.confirm_red(txn, txn.latest(episode))
    elif branch.landed is not None and episode.id not in txn.model[Blockers].tenure_of:
        txn.ensure(episode, vacancy=Vacancy.CONFIRM)  # an outage of GitHub suspends this wait


def _take_the_lanes_word(
    txn: Transaction, branch: WatchedBranch, episode: Episode, chain: Chain, reading: Reading
) -> None:
    """CI has yet to finish with the head, and a lane can see a failure sooner than that."""
    unproven = chain[reading.last_green + 1 :] if reading.last_green >= 0 else chain[-1:]
    suspect = unproven[position(unproven, branch.reported_sha) or 0]
    txn.update(branch, must_pass=chain[-1].sha)
    _open_red_main(txn, branch, episode.sha or suspect.sha)
