"""Red main and the lander: it says how main itself fares, and it lands an owner's fix."""

from msgspec.structs import replace

from onelane.bot.core.actors import Actor
from onelane.bot.core.errors import Invalid, NotFound, Refusal
from onelane.bot.core.text import Text, joined, lines, say, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.github.ci import reports as github_reports
from onelane.bot.ownership import registry, upkeep
from onelane.bot.ownership.blockers.rows import Blockers, Branch
from onelane.bot.ownership.blockers.standing import Standing, Verdict
from onelane.bot.scheduling.fixing import base_checks, causes, own_fixes
from onelane.bot.scheduling.fixing.base_checks import Checked
from onelane.bot.scheduling.fixing.rows import Suspect, SuspectRange
from onelane.bot.scheduling.rows import Agent
from onelane.bot.tasks import lookup
from onelane.common.ci_logs import cleaned
from onelane.handlers.commands.agents.evidence import Said
from onelane.handlers.commands.base.declare import Arg, Kind
from onelane.handlers.commands.base.nested import items_of, read_object
from onelane.handlers.commands.blockers import redmain
from onelane.handlers.commands.blockers.target import Ruling, confirmed, ruling, with_any_stop
from onelane.handlers.commands.tasks import holders

_COMMIT = {
    "sha": Arg("sha", Kind.SHA, ""),
    **{name: Arg(name, Kind.TEXT, "") for name in ("title", "author", "task", "files")},
}


async def checked(
    txn: Transaction,
    actor: Actor,
    sha: str,
    passed: bool = False,
    branch: str | None = None,
    notes: str = "",
    commits: object = (),
    last_green: str | None = None,
    age_ms: int = 0,
    repo: str | None = None,
) -> Ruling:
    lander = _lander(txn, actor)
    redmain.refuse_the_dummy(sha)
    source = repo or ",".join(sorted(lander.hints.repositories or lander.hints.projects))
    seen_at, since = txn.now - age_ms / 1000, SuspectRange(_suspects(commits), 0, last_green)
    said = Checked(source, lander.name, sha, passed, seen_at, cleaned(notes), since)
    try:
        main = registry.choose(txn, actor, repo)
    except NotFound:
        main = None
    if main is None or not base_checks.is_about(main, branch):
        place = joined([branch or "main", repo or ""], " of ")
        base_checks.note_elsewhere(txn, said, place, actor.tenant)
        return ruling(Standing(Verdict.GREEN, say("This hub keeps no red for {}.", place)))
    remark = _hear(txn, actor, main, said._replace(source=main.repository or source))
    answer = await redmain.status(txn, actor, repo=repo)
    return replace(answer, message=lines(remark or "", answer.message))


async def land(
    txn: Transaction,
    actor: Actor,
    branch: str | None = None,
    commit: str | None = None,
    task: str | None = None,
    fence: int | None = None,
    repo: str | None = None,
) -> Ruling:
    branch = branch and branch.removeprefix("refs/heads/").removeprefix("origin/")
    work = Said(branch=branch, commit=commit).as_evidence()
    if bool(branch) == bool(task) or (task and commit):
        raise Invalid("Name the fix: a branch that you have pushed, or --task ID.")
    episode, tenure = redmain.working(txn, actor, fence, repo)
    if work is not None:
        chain_id = await own_fixes.land_branch(txn, episode, tenure, actor, work)
    else:
        named = await lookup.task_named(txn, actor.tenant, task or "")
        holders.clearance(txn, actor).require_for(named)
        chain_id = await own_fixes.land_task(txn, episode, tenure, named)
    done = say(
        "Task `{}` is the fix for `{}`. It goes first, and lands while main is red. Follow it "
        "with `/allocate why {}`.",
        *(chain_id, episode.title, chain_id),
    )
    return confirmed(txn, episode, actor, with_any_stop(txn, episode, done))


def _suspects(commits: object) -> tuple[Suspect, ...]:
    items = items_of("commits", commits, causes.MOST_SUSPECTS)
    suspects = []
    for it in (read_object(_COMMIT, item, "sha") for item in items):
        title, author, task = (cleaned(it.get(n, ""))[:200] for n in ("title", "author", "task"))
        files = tuple(it["files"].splitlines()) if "files" in it else None
        suspects.append(Suspect(it["sha"], title, author, trailer=task or None, files=files))
    return tuple(suspects)


def _lander(txn: Transaction, actor: Actor) -> Agent:
    agent = holders.find(txn, actor, actor.name)
    if agent is None or not agent.profile.lands:
        raise Refusal(
            "{} is not a lander. To say that main is red, use `/redmain report SHA`.",
            who(actor.name),
        )
    holders.require_owner(actor, agent)
    return agent


def _hear(txn: Transaction, actor: Actor, main: Branch, said: Checked) -> Text | None:
    """Return why the check did not decide how main stands, if it did not."""
    if base_checks.is_stale(txn, main, said):
        return say("Ignored: a later head has been checked since.")
    if said.passed:
        remark = base_checks.passed(txn, main, said)
        if remark is None and (episode := txn.model[Blockers].episode_on.get(main.id)):
            github_reports.end_by_hand(txn, episode, actor)
            base_checks.end_the_red(txn, episode, said)
        return remark
    if base_checks.is_overruled(txn, main, said):
        return say("That failure has been overruled, and the admins have been told of it.")
    episode = github_reports.open_red_main(txn, main, said.sha, actor)
    base_checks.failed(txn, main, episode, said)
    upkeep.advance(txn, episode)
    return None
