"""A revert as a red's fix: asking for one, offering one, and seeing what came of it.

It is a chain with nothing to write or review, whose commit the lander makes. It lands under the
owner's tenure. With no owner, or one that the hub drafted, a lane of the hub's own holds the red
for as long as the revert takes.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from onelane.bot.core.actors import THE_HUB, Actor, Address, Role
from onelane.bot.core.errors import Invalid, Refusal
from onelane.bot.core.text import Text, duration, joined, lines, plain, say, shortened, who
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers import buttons, episodes, reporters, tenures, timeline
from onelane.bot.ownership.blockers.rows import (
    Blockers,
    Branches,
    Episode,
    Happening,
    Phase,
    Reporter,
    Tenure,
    TenureEnding,
    Turn,
)
from onelane.bot.ownership.blockers.vacancies import can_be_claimed, is_unconfirmed
from onelane.bot.scheduling import fixes, leases
from onelane.bot.scheduling.fixing import cause_text, causes, delivery, pipeline, reopening
from onelane.bot.scheduling.fixing.rows import Cause, Fixing, FixOrigin, Revert, Suspect
from onelane.bot.scheduling.state import Allocator
from onelane.bot.tasks import chains, handover, lifecycle, lookup
from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.terms import Demand, Stage, Terms
from onelane.bot.tasks.work import NO_WORK, Reversal
from onelane.common.api import RED_MAIN

_OUR_LANE = Actor(account=THE_HUB, role=Role.MEMBER, lane="onelane-revert")
_LANDERS_ONLY = "onelane-land"  # a lander is not asked for its needs, and nobody else has this
_LONGEST_RERUN_SECONDS = 3600
_CONFIRM = "The lander verifies the revert and lands it as the fix. Its task goes back for rework."


def candidates(txn: Transaction, episode: Episode) -> list[Suspect]:
    """The suspects that have not been reverted, the newest first."""
    cause = causes.of(txn, episode)
    gone = {it.suspect.sha for it in txn.model[Fixing].reverts_in[episode.id] if it.has_landed}
    return [it for it in reversed(cause.commits.suspects) if it.sha not in gone] if cause else []


def under_way(txn: Transaction, episode: Episode) -> Revert | None:
    return next((it for it in txn.model[Fixing].reverts_in[episode.id] if not it.has_landed), None)


def controls(txn: Transaction, episode: Episode) -> list[Button]:
    """Other organisations may see these, so they name no task."""
    if not candidates(txn, episode) or _objection(txn, episode):
        return []
    offered = []
    if culprit := _culprit(txn, episode):
        label, confirm = f"Revert {culprit.sha[:9]}", _CONFIRM
        if _may_be_a_flake(txn, episode):
            confirm = f"CI is running again, and may yet pass. {_CONFIRM}"
        offered.append(Button(label, "revert", {"sha": culprit.sha}, confirm=confirm))
    if candidates(txn, episode) != [culprit]:
        offered.append(
            Button("Revert another…" if culprit else "Revert…", "revert", form="suspect")
        )
    return [buttons.on_episode(txn.model, episode, it) for it in offered]


def choose(txn: Transaction, episode: Episode, sha: str | None) -> Suspect:
    if sha is None and (culprit := _culprit(txn, episode)):
        return culprit
    left = candidates(txn, episode)
    if sha and len(named := [it for it in left if it.sha.startswith(sha)]) == 1:
        return named[0]
    for revert in txn.model[Fixing].reverts_in[episode.id]:
        if revert.has_landed and (revert.suspect.sha.startswith(sha) if sha else not left):
            raise Refusal("{} has already been reverted.", revert.suspect.sha[:9])
    if not left:
        raise Refusal(
            "No commit is suspected, since neither CI nor a lander has named one. Push a revert "
            "to a branch yourself, and say `/redmain land BRANCH`."
        )
    raise Invalid(
        "{}. Say `/redmain revert SHA` with one of {}. `/redmain status` describes them.",
        say("{} is not a suspect", sha[:9]) if sha else "No one commit is the likely cause",
        joined(it.sha[:9] for it in left),
    )


async def begin(txn: Transaction, episode: Episode, suspect: Suspect, asker: Actor) -> Revert:
    if why := _objection(txn, episode):
        raise Refusal("Nothing was reverted: {}.", why)
    if (project := _project_of_a_lander(txn, episode)) is None:
        raise Refusal(
            "Nothing was reverted: no lander is running for this branch. Start `onelane land` in "
            "a checkout and ask again, or run `git revert -m 1 {}` and merge that yourself.",
            suspect.sha[:9],
        )
    cause = txn.ensure(txn.model[Fixing].cause_of[episode.id], is_revert_offered=True)
    if replaced := txn.model[Fixing].delivery_of.get(episode.id):
        await delivery.withdraw(txn, replaced)
    tenure = _tenure_for(txn, episode, suspect, asker)
    stages = _add_chain(txn, episode, project, suspect, asker)
    asked = say("{} asked for a revert of {}", who(asker.account), suspect.sha[:9])
    timeline.note(txn, tenure, Happening.REF, asked)
    delivery.begin(txn, tenure, stages, FixOrigin.REVERT)
    task = (stages[-1].key, stages[-1].id)
    whose = (asker.account, plain(cause_text.in_full(cause)))
    return txn.insert(Revert(txn.next_id(Revert), episode.id, suspect, *task, *whose))


async def advance(txn: Transaction) -> None:
    """This comes before a finished red's fix is withdrawn."""
    still_open = txn.model[Blockers].episodes.rows
    for revert in txn.model[Fixing].reverts:
        if not revert.has_landed:
            await _follow(txn, revert)
        elif revert.episode_id not in still_open:
            txn.delete(revert)
            await _acquit_if_a_flake(txn, revert)


def did_not_mend(txn: Transaction, episode: Episode) -> None:
    """CI fails after a fix. If that was a revert, its commit may have been innocent."""
    last = max(txn.model[Fixing].reverts_in[episode.id], key=lambda it: it.id, default=None)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    owner = txn.model[Blockers].reporters[tenure.reporter_id].account if tenure else THE_HUB
    if last is not None and last.has_landed and owner not in (THE_HUB, last.asker):
        news = say("Main is still red without {}. See `/redmain status`.", _sha(last))
        leases.tell(txn, last.asker, news)


async def attend(txn: Transaction, episode: Episode) -> None:
    """For each open red."""
    if _our_lane(txn, episode) and episode.id not in txn.model[Fixing].delivery_of:
        if idle := idle_lane(txn, episode):
            txn.ensure(idle, turn=Turn.PASSED)
        elif (tenure := txn.model[Blockers].tenure_of[episode.id]).phase is not Phase.VERIFYING:
            _step_down(txn, episode, tenure)
    cause = causes.of(txn, episode)
    if cause and not cause.is_revert_offered and _is_overdue(txn, episode):
        await _offer(txn, episode, cause)


def idle_lane(txn: Transaction, episode: Episode) -> Reporter | None:
    """The hub's own, once it no longer owns the red. It is waiting for nothing."""
    ours, tenure = _our_lane(txn, episode), txn.model[Blockers].tenure_of.get(episode.id)
    return None if ours and tenure and tenure.reporter_id == ours.id else ours


def _our_lane(txn: Transaction, episode: Episode) -> Reporter | None:
    return txn.model[Blockers].reporter.get((episode.id, _OUR_LANE.name, _OUR_LANE.account))


def _step_down(txn: Transaction, episode: Episode, tenure: Tenure) -> None:
    tenures.vacate(txn, tenure, TenureEnding.REFUSED, say("the revert did not fix it"))
    episodes.allow_a_turn(txn, episode)
    last = max(txn.model[Fixing].reverts_in[episode.id], key=lambda it: it.id, default=None)
    if last is not None and last.has_landed:
        news = say(
            "Main is still red without {}, and `{}` has no owner. See `/redmain status`.",
            *(_sha(last), episode.title),
        )
        leases.tell(txn, last.asker, news)


def _culprit(txn: Transaction, episode: Episode) -> Suspect | None:
    cause = causes.of(txn, episode)
    culprit = cause and cause.commits.culprit
    return culprit if culprit in candidates(txn, episode) else None


def _objection(txn: Transaction, episode: Episode) -> Text | None:
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if revert := under_way(txn, episode):
        return say("{} is being reverted, by task `{}`", revert.suspect.sha[:9], revert.chain_id)
    if not can_be_claimed(txn, episode):
        return say("another seat has claimed this red")
    if is_unconfirmed(episode) or (tenure and tenure.phase is Phase.VERIFYING):
        return say("main may already be fixed. Ask again if it proves to be red still")
    return None


def _project_of_a_lander(txn: Transaction, episode: Episode) -> str | None:
    route = pipeline.route_for(txn, txn.model[Branches][episode.branch_id or 0], episode)
    project = txn.model[Allocator].project(episode.tenant, route.project)
    return route.project if project and pipeline.has_a_live_lander(txn, project) else None


def _tenure_for(txn: Transaction, episode: Episode, suspect: Suspect, asker: Actor) -> Tenure:
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    fix, why = txn.model[Fixing].fix_task_of.get(episode.id), say("to revert {}", suspect.sha[:9])
    if tenure is None:
        return tenures.begin(txn, episode, reporters.join(txn, episode, _OUR_LANE), why)
    if fix is not None and fix.reporter == tenure.reporter_id:
        heir = reporters.join(txn, episode, _OUR_LANE)
        return tenures.pass_on(txn, tenure, heir, TenureEnding.TAKEN, why)
    if txn.model[Blockers].reporters[tenure.reporter_id].account != asker.account:
        news = say(
            "{} is having {} reverted, as the fix for `{}`. Hold your own fix meanwhile.",
            *(who(asker.account), suspect.sha[:9], episode.title),
        )
        reporters.tell_owner(txn, tenure, news)
    return tenure


def _add_chain(
    txn: Transaction, episode: Episode, project: str, suspect: Suspect, asker: Actor
) -> list[Task]:
    terms = Terms(Demand(episode.tenant, (_LANDERS_ONLY,), target=THE_HUB), project, fixes=RED_MAIN)
    draft = lifecycle.draft(asker.account, f'Revert "{shortened(suspect.title, 150)}"', terms)
    body = f"This reverts commit {suspect.sha}, to fix {episode.title}."
    draft = replace(draft, body=body, priority=fixes.PRIORITY)
    author, _ = stages = chains.add(
        txn, draft, chains.stages_for(terms, (Stage.AUTHOR, Stage.INTEGRATE))
    )
    is_approved = asker.is_person or asker.role is Role.ADMIN  # where landings need approval
    reversal = Reversal(suspect.sha, suspect.task)
    work = replace(author.work or NO_WORK, reverts=reversal, may_land=is_approved)
    leases.complete_by_hand(txn, [handover.revise(txn, author, work)], None, asker.name)
    return [txn.latest(it) for it in stages]


async def _follow(txn: Transaction, revert: Revert) -> None:
    landing = (await lookup.by_id(txn, Task, [revert.integrate]))[revert.integrate]
    episode = (await lookup.by_id(txn, Episode, [revert.episode_id]))[revert.episode_id]
    stages, fix = (
        await lookup.stages_of(txn, landing),
        txn.model[Fixing].delivery_of.get(episode.id),
    )
    if landing.state is State.DONE:
        txn.update(revert, has_landed=True)
        causes.note_reverted(txn, episode.id, revert.suspect.sha)
        if landing.work and landing.work.landed_as:
            await reopening.reopen(txn, revert, landing)
    elif fix is not None and fix.integrate == landing.id:
        if not episode.resident and episode.pr and episode.pr == _pull_of(txn, landing):
            await delivery.leave_to_the_lander(txn, fix)  # a person may have merged it
    elif not (landing.resident and stages[0].state is State.DONE):
        delivery.cancel(txn, stages)
        txn.delete(revert)
        _tell_of_failure(txn, episode, revert, stages)


async def _acquit_if_a_flake(txn: Transaction, revert: Revert) -> None:
    episode = (await lookup.by_id(txn, Episode, [revert.episode_id]))[revert.episode_id]
    if (cause := await causes.on_record(txn, episode)) is not None and cause.is_flake:
        news = say(
            "`{}` was a flake, so {} was reverted for no fault of its own. It can land again as it "
            "was.",
            *(episode.title, _sha(revert)),
        )
        leases.tell(txn, revert.asker, news)
        await reopening.tell_its_author(txn, episode.tenant, revert, news)


def _may_be_a_flake(txn: Transaction, episode: Episode) -> bool:
    cause = causes.of(txn, episode)
    return cause is not None and any(it.is_running_again for it in cause.failures)


def _pull_of(txn: Transaction, landing: Task) -> int | None:
    lease = txn.model[Allocator].lease_of.get(landing.id)
    return (lease and lease.evidence and lease.evidence.pr) or (landing.work or NO_WORK).pr


def _tell_of_failure(
    txn: Transaction, episode: Episode, revert: Revert, stages: Sequence[Task]
) -> None:
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    owner = txn.model[Blockers].reporters[tenure.reporter_id] if tenure else None
    detail: Text | str = ""
    if not episode.resident:
        news = say("{} was not reverted, since `{}` ended first.", _sha(revert), episode.title)
    else:
        news = say("{} was not reverted, and `{}` is still red.", _sha(revert), episode.title)
        detail = delivery.last_words(stages[-1]) or episode.setback or ""
        if owner is not None and owner.account != THE_HUB:
            news = say("{} {} keeps it.", news, who(owner.lane))
            cause_text.tell_lane(txn, owner, news, detail)
    if owner is None or owner.account != revert.asker:
        leases.tell(txn, revert.asker, lines(news, detail))


def _sha(revert: Revert) -> str:
    return revert.suspect.sha[:9]


def _is_overdue(txn: Transaction, episode: Episode) -> bool:
    """Whether no fix has appeared in time, and a revert could be had."""
    fixing, tenure = txn.model[Fixing], txn.model[Blockers].tenure_of.get(episode.id)
    if episode.id in fixing.delivery_of or (tenure and tenure.pr):
        return False
    patience = _LONGEST_RERUN_SECONDS if _may_be_a_flake(txn, episode) else 0
    if not txn.due(episode.opened_at + txn.policy.revert_seconds + patience):
        return False
    return bool(controls(txn, episode)) and _project_of_a_lander(txn, episode) is not None


async def _offer(txn: Transaction, episode: Episode, cause: Cause) -> None:
    txn.update(cause, is_revert_offered=True)
    culprit, waited = _culprit(txn, episode), duration(txn.now - episode.opened_at)
    opening = say("`{}` has had no fix for {}.", episode.title, waited)
    is_sure = culprit == cause.commits.lone and not _may_be_a_flake(txn, episode)
    if culprit and is_sure and txn.policy.reverts_unasked:
        revert = await begin(txn, episode, culprit, _OUR_LANE)
        doing = say("Task `{}` is reverting {}.", revert.chain_id, _sha(revert))
        notices.tell_admins(txn, joined([opening, doing], " "))
        return
    command = reporters.command(episode, "revert", operand=culprit.sha[:9] if culprit else "SHA")
    question = say("{} To have a suspect reverted as the fix, say {}.", opening, command)
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    owner = txn.model[Blockers].reporters[tenure.reporter_id] if tenure else None
    is_a_person = owner is not None and owner.is_person and owner.account.startswith("@")
    people = [owner.account[1:]] if owner and is_a_person else txn.policy.admins
    offered = [replace(it, once=it.form is None) for it in controls(txn, episode)]
    for user in people:
        notices.tell(txn, Address(user), lines(question, cause_text.outline(cause)), offered)
