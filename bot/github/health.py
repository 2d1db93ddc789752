"""Alarms about GitHub itself. None of them changes what the hub believes of a branch."""

from onelane.bot.core.text import duration, joined, link, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.state import rule
from onelane.bot.github.state.history import Chain, short
from onelane.bot.github.state.rows import GitHubState, Trouble, WatchedBranch
from onelane.bot.messaging import alarms
from onelane.bot.messaging.alarm_names import AlarmName
from onelane.bot.ownership.blockers.rows import Branches
from onelane.bot.ownership.claims.rows import Bridge
from onelane.common.github.client import GitHubFailed

_OUTAGE_SECONDS = 300


def trouble(txn: Transaction, earlier: Trouble | None, failure: GitHubFailed) -> Trouble:
    return Trouble(str(failure), earlier.since if earlier else txn.now, failure.needs_a_person)


def write_failed(txn: Transaction, branch_id: int, failure: GitHubFailed) -> None:
    branch = txn.model[GitHubState].branch_on[branch_id]
    txn.ensure(branch, write_trouble=trouble(txn, branch.write_trouble, failure))
    review(txn)


def note_another_hub(txn: Transaction, branch: WatchedBranch, seat: str) -> None:
    """With no board, a status that another seat signed is the only sign of that seat."""
    if branch.branch_id not in txn.model[Bridge].boards.rows:
        text = say(
            "Seat {}'s hub also writes the merge gate of {}. With no Slack the two cannot agree, "
            "so a red could get two owners. Stop one, or give both the same SLACK_BRIDGE_CHANNEL.",
            *(seat, branch.repository),
        )
        alarms.sound(txn, AlarmName.GATE_SHARED, branch.branch_id, text, _tenant(txn, branch))


def writes_recovered(txn: Transaction, branch: WatchedBranch) -> None:
    if branch.write_trouble is not None:
        txn.update(branch, write_trouble=None)
        review(txn)


def review(txn: Transaction) -> None:
    """One alarm for the hub, since every repository shares its credentials and its quota."""
    troubles = [
        (branch, each)
        for branch in txn.model[GitHubState].branches
        for each in filter(None, (branch.read_trouble, branch.write_trouble, branch.list_trouble))
    ]
    if not troubles:
        alarms.clear(txn, AlarmName.GITHUB_FAILING, "hub", say("GitHub is answering again."))
    for branch, each in troubles:
        if each.needs_a_person or txn.now >= each.since + _OUTAGE_SECONDS:
            text = say(
                "GitHub is failing for {}: {}. {}", branch.repository, each.why, _cost(branch)
            )
            alarms.sound(txn, AlarmName.GITHUB_FAILING, "hub", text)


def _tenant(txn: Transaction, branch: WatchedBranch) -> str | None:
    return txn.model[Branches].tenant_of(branch.branch_id)


def _cost(branch: WatchedBranch) -> str:
    if branch.read_trouble is not None:
        return "Main and the merge gate stay as they last were."
    return "Main is still watched, but the merge gate cannot be kept up to date."


def _warn_if_red_for_good(txn: Transaction, branch: WatchedBranch, chain: Chain) -> bool:
    """Whether CI has finished with a later head, and has not run what had failed."""
    head, signals = chain[-1], branch.rules.signals
    failing = txn.model[GitHubState].reading(branch).failing
    heard = {it.signal for it in signals.on(head) if it.failed}
    silent = [it for it in failing if it.sha != head.sha and it.signal not in heard]
    if not silent or txn.now < branch.head_at + branch.rules.verdict_seconds:
        return False
    text = say(
        "{} of {} stays red, because {} failed on {} and has given no verdict on the head, {}, in "
        "{}. If it was skipped, run it again. If it was renamed or removed, correct "
        "ONELANE_SIGNALS, or have an admin say `/redmain green`.",
        *(branch.name, branch.repository, link(silent[0].url, silent[0].name)),
        *(short(silent[0].sha), short(head.sha), duration(txn.now - branch.head_at)),
    )
    alarms.sound(txn, AlarmName.NO_VERDICT, branch.branch_id, text)
    return True


def expect_a_verdict(
    txn: Transaction, branch: WatchedBranch, chain: Chain, unmatched: list[str]
) -> None:
    if unmatched:
        text = say(
            "{} of {} cannot be called green, so merges wait: {}. Restore it, or correct "
            "ONELANE_SIGNALS (`none` if there is no CI) and restart the hub. To let a repair "
            "merge, run `onelane gate open`.",
            *(branch.name, branch.repository, "; ".join(unmatched)),
        )
        alarms.sound(txn, AlarmName.SIGNAL_UNMATCHED, branch.branch_id, text, _tenant(txn, branch))
        return
    alarms.clear(
        txn, AlarmName.SIGNAL_UNMATCHED, branch.branch_id, say("every signal matches something.")
    )
    head, signals = chain[-1], branch.rules.signals
    undecided = rule.undecided(head, signals)
    has_verdict = any(result.is_decisive for result in signals.on(head))
    if has_verdict and not undecided and _warn_if_red_for_good(txn, branch, chain):
        return
    if not signals.listed or (has_verdict and not undecided and branch.colour is not None):
        alarms.clear(txn, AlarmName.NO_VERDICT, branch.branch_id, say("CI has given a verdict."))
        return
    has_ever_run = any(commit.results for commit in chain)
    is_blind = branch.colour is None and not (undecided and has_ever_run)
    if not is_blind and txn.now < branch.head_at + branch.rules.verdict_seconds:
        return
    seen = [say("{} is {}", link(r.url, r.name), r.conclusion or "running") for r in undecided[:5]]
    missing = sorted(signals.required - txn.model[GitHubState].reading(branch).deciding.keys())
    seen += [say("`{}` has never given one", name) for name in missing]
    text = say(
        "{} of {} has no CI verdict on {} after {}: {}. {} Look for a timeout, a renamed workflow "
        "or a push that starts none. For CI other than Actions, set ONELANE_SIGNALS.",
        branch.name,
        branch.repository,
        short(head.sha),
        duration(txn.now - branch.head_at),
        joined(seen) or "nothing ran",
        f"It still counts as {branch.colour}." if branch.colour else "The gate writes nothing yet.",
    )
    alarms.sound(txn, AlarmName.NO_VERDICT, branch.branch_id, text, _tenant(txn, branch))
