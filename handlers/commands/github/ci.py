"""Verbs that need GitHub."""

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.errors import Forbidden, NotFound, Refusal
from onelane.bot.core.text import joined, link, say
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import summary
from onelane.bot.github.gate import statuses
from onelane.bot.github.state.history import Chain, CiResult, CiSource, latest_attempts
from onelane.bot.github.state.rows import GitHubState, Rerun, WatchedBranch, want_read
from onelane.bot.ownership.blockers import episodes, ownership, timeline
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Happening
from onelane.handlers.commands.blockers.target import Ruling, open_episode, ruling, standing_now


async def rerun(txn: Transaction, actor: Actor, repo: str | None = None) -> Ruling:
    episode, branch = _watched(txn, actor, repo)
    if actor.role < Role.MEMBER and ownership.held_by(txn, episode, actor) is None:
        raise Forbidden("Only members and the owner of `{}` may start a run.", episode.title)
    runs = _failed_runs(txn, branch)
    for run in runs:
        txn.insert(Rerun(txn.next_id(Rerun), branch.branch_id, run.id, run.name, actor.address))
    names = joined(link(run.url, run.name) for run in runs)
    timeline.add(txn, episode.id, Happening.RERUN, actor.name, names)
    done = say("Asking GitHub to run the failed jobs of {} again. Hold until they pass.", names)
    return ruling(standing_now(txn, episode, actor), done)


async def allow(txn: Transaction, actor: Actor, number: int, repo: str | None = None) -> Ruling:
    episode, branch = _watched(txn, actor, repo)
    tenure, rivals = txn.model[Blockers].tenure_of.get(episode.id), episodes.rivals_of(txn, episode)
    if not rivals or tenure is not None:
        raise Refusal(
            "No other seat owns `{}` alone. An owner here names the fix with `/redmain pr NUMBER`.",
            episode.title,
        )
    seat = rivals[0].claim.seat
    if statuses.situation(txn, branch).is_anothers_gate:
        raise Refusal("Seat {}'s own hub writes the gate. Have its owner register the fix.", seat)
    txn.update(branch, named_pr=number)
    want_read(txn, branch)
    detail = say("seat {}'s fix is PR #{}, says {}", seat, number, actor.account)
    timeline.add(txn, episode.id, Happening.REF, None, detail, f"#{number}")
    done = say("Only {} may merge, as seat {}'s fix.", summary.pull_link(branch, number), seat)
    return ruling(standing_now(txn, episode, actor), done)


def _watched(txn: Transaction, actor: Actor, repo: str | None) -> tuple[Episode, WatchedBranch]:
    episode = open_episode(txn, actor, None, repo)
    if branch := txn.model[GitHubState].of(episode.branch_id):
        return episode, branch
    raise NotFound("This hub does not watch GitHub. Set ONELANE_REPO, and GITHUB_TOKEN or an App.")


def _failed_runs(txn: Transaction, branch: WatchedBranch) -> list[CiResult]:
    chain = txn.model[GitHubState].chain(branch)
    failing = txn.model[GitHubState].reading(branch).failing
    runs = {result.id: result for result in failing if result.source is CiSource.WORKFLOW}
    if not runs:
        raise Refusal("No Actions run is failing. Any other CI must be re-run where it ran.")
    busy = {each.run for each in txn.model[GitHubState].reruns_on[branch.branch_id]} | _running(
        chain
    )
    if busy >= runs.keys():
        raise Refusal("The failed jobs are already running again. Hold until they finish.")
    return [run for run in runs.values() if run.id not in busy]


def _running(chain: Chain) -> set[int]:
    results = latest_attempts([result for commit in chain for result in commit.results])
    return {result.id for result in results if result.conclusion is None}
