"""Starting the watch. Nothing here calls GitHub, so an outage cannot keep the hub from serving."""

import structlog

from onelane.bot.core.operations import overtaking
from onelane.bot.github import registry
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.ci.poller import Poller
from onelane.bot.github.gate.gatekeeper import Gatekeeper
from onelane.bot.github.issues import intake, watcher
from onelane.bot.github.issues.api import IssuesApi
from onelane.bot.ownership.registry import BranchSpec
from onelane.handlers.github.access import connected
from onelane.handlers.hub.context import Hub
from onelane.handlers.hub.logs import secrets_of
from onelane.handlers.settings.github import GitHubSettings

log = structlog.get_logger()


def branches(settings: GitHubSettings) -> dict[BranchSpec, str | None]:
    """The seat's branches, each with the Slack channel that it names for itself, if any."""
    if settings.watched and settings.github_credential is None:
        log.warning("github_not_watched", mend="ONELANE_REPO needs GITHUB_TOKEN or a GitHub App")
    if not settings.watched or settings.github_credential is None:
        return {BranchSpec(): None}
    return {BranchSpec(each.name, each.branch): each.channel for each in settings.watched}


async def start(hub: Hub) -> None:
    settings = hub.settings
    rules = {each.name: settings.rules_for(each) for each in settings.watched}
    with overtaking():
        await hub.writer.decide(registry.register, rules)
        watches = await hub.writer.decide(intake.register, settings.onelane_issue_label)
    watched = {branch.id: branch.repository for branch in hub.branches if branch.repository}
    if not watched:
        return
    github = await hub.stack.enter_async_context(connected(settings))
    seconds = settings.onelane_poll_seconds
    for branch_id, name in watched.items():
        repository = Repository(github, name)
        poller = Poller(hub.writer, repository, branch_id, seconds, list(secrets_of(settings)))
        with overtaking():
            hub.keep_leading("github-poller", poller.step)
            hub.keep_leading(
                "github-gate", Gatekeeper(hub.writer, repository, branch_id, seconds).step
            )
    if watches:
        polite = connected(settings, watcher.WRITE_PAUSES, watcher.QUOTA_LEFT_ALONE)
        second, secrets = await hub.stack.enter_async_context(polite), list(secrets_of(settings))
        for watch in watches:
            api = IssuesApi(second, watch.repository)
            loop = watcher.IssueWatcher(hub.writer, api, github, watch, seconds, secrets)
            is_patient = settings.onelane_issues_need_stages
            step = loop.step_once_there_is_a_pipeline if is_patient else loop.step
            hub.keep_leading("github-issues", step)
