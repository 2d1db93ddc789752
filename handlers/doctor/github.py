"""Whether GitHub is set up so that the gate really holds. Nothing here changes anything there."""

import time
from collections.abc import Awaitable

from onelane.bot.github.api.repository import Repository
from onelane.bot.github.api.workflow_files import WorkflowFiles
from onelane.bot.github.ci.survey import BranchSurvey
from onelane.bot.github.issues.api import IssuesApi
from onelane.bot.github.state.history import CiSource
from onelane.bot.github.state.rows import Rules, WatchedBranch
from onelane.common.certificates import distrust
from onelane.common.github.client import GitHubFailed, unless_gone
from onelane.common.github.rules import classic_protection, ruleset_rules
from onelane.handlers.doctor.report import Diagnosis, explained
from onelane.handlers.github.access import connected
from onelane.handlers.settings.github import GitHubSettings
from onelane.handlers.settings.startup import CannotStart

_NO_SUCH_COMMIT = "0" * 40
_FOR_DIRECT_PUSHES = (
    "Land work through pull requests, or put the accounts that push on the rule's bypass list "
    "and hold them with `onelane hooks install`."
)


async def check(settings: GitHubSettings) -> list[Diagnosis]:
    if not settings.watched:
        mend = "To have the hub see a red main and hold merges, set ONELANE_REPO and GITHUB_TOKEN."
        return [Diagnosis("GitHub", True, "no repository is watched", mend)]
    try:
        async with connected(settings) as github:
            return [
                finding._replace(subject=f"{each.name}: {finding.subject}")
                for each in settings.watched
                for finding in [
                    *await _check(Repository(github, each.name), settings.rules_for(each)),
                    *await _check_issues(
                        IssuesApi(github, each.name), settings.onelane_issue_label
                    ),
                ]
            ]
    except CannotStart as error:
        return [Diagnosis("GitHub credentials", False, "there are none", str(error))]


async def _check(repository: Repository, rules: Rules) -> list[Diagnosis]:
    try:
        branch = rules.branch or (await repository.about()).default_branch
        head = await repository.head(branch)
    except GitHubFailed as failure:
        if distrust(failure):
            return [explained("the branch can be read", False, f"{failure}.")]
        mend = "Check the name, branch and credentials, and grant Metadata and Contents: read."
        return [Diagnosis("the branch can be read", _verdict(failure), str(failure), mend)]
    findings = [
        Diagnosis("the branch can be read", True),
        await _permitted("Pull requests: read", repository.open_pulls(branch)),
        await _permitted("Commit statuses: write", _write_to_nothing(repository, rules)),
    ]
    if rules.signals.use(CiSource.WORKFLOW):
        findings.append(await _permitted("Actions: read", repository.runs(1)))
    if rules.signals.use(CiSource.CHECK):
        findings.append(await _can_read_checks(repository, head))
    if all(finding.ok for finding in findings[3:]):
        findings.append(await _signals_match(repository, branch, rules))
    required = await _is_required(repository, branch, rules.context)
    findings.append(required)
    if required.ok:
        detail = f"GitHub refuses them even on green, as only pull requests get {rules.context}"
        findings.append(Diagnosis(f"direct pushes to {branch}", True, detail, _FOR_DIRECT_PUSHES))
    return findings


async def _check_issues(api: IssuesApi, label: str | None) -> list[Diagnosis]:
    if not label:
        return []
    findings = [
        await _permitted("Issues: read", _read_issues(api, label)),
        await _permitted("Issues: write", _close_nothing(api)),
    ]
    if not findings[0].ok:
        return findings
    try:
        access = await api.access(label)
    except GitHubFailed as failure:
        return [*findings, Diagnosis("issues", _verdict(failure), str(failure), "Try again later.")]
    if not access.has_issues_enabled:
        findings.append(Diagnosis("issues", False, "they are off", "Turn them on under Settings."))
    if access.viewer_permission in ("READ", "TRIAGE"):
        mend = "Give it write access: nobody else's comment can claim an issue."
        findings.append(Diagnosis("the token's account", False, "it cannot write", mend))
    if access.label is None:
        mend = "Create it, or correct ONELANE_ISSUE_LABEL."
        return [*findings, Diagnosis(f"the label {label}", False, "there is no such label", mend)]
    return [*findings, Diagnosis(f"the label {label}", True)]


async def _read_issues(api: IssuesApi, label: str) -> None:
    await api.recent(1)
    await anext(api.labelled(label))


async def _close_nothing(api: IssuesApi) -> None:
    """GitHub checks the permission first, and only then finds that there is no such issue."""
    await unless_gone(api.close(0))


async def _signals_match(repository: Repository, branch: str, rules: Rules) -> Diagnosis:
    """It reads the branch as a hub does when it first starts."""
    subject = "every signal matches something"
    watched = WatchedBranch(0, 0, repository.name, rules, branch)
    try:
        about = await repository.about()
        survey = BranchSurvey(repository, about, watched, [], WorkflowFiles(repository))
        await survey.take(time.time(), was_red=False)
    except GitHubFailed as failure:
        return Diagnosis(subject, _verdict(failure), str(failure), "Try again later.")
    if not survey.unmatched:
        return Diagnosis(subject, True)
    mend = "Correct ONELANE_SIGNALS, or restore the workflow. Until then main is unknown."
    return Diagnosis(subject, False, "; ".join(survey.unmatched), mend)


async def _can_read_checks(repository: Repository, head: str) -> Diagnosis:
    finding = await _permitted("Checks: read", repository.checks(head))
    if finding.ok is False and repository.github.has_fine_grained_token:
        return explained("check runs can be read", False, f"{finding.detail}.")
    return finding


async def _permitted(permission: str, call: Awaitable[object]) -> Diagnosis:
    try:
        await call
    except GitHubFailed as failure:
        ok = _verdict(failure)
        mend = "Try again later." if ok is None else f"Grant the token or App {permission}."
        return Diagnosis(permission, ok, str(failure), mend)
    return Diagnosis(permission, True)


async def _write_to_nothing(repository: Repository, rules: Rules) -> None:
    """GitHub checks the permission first, and only then finds that there is no such commit."""
    try:
        await repository.set_status(_NO_SUCH_COMMIT, rules.context, "pending", "", "")
    except GitHubFailed as failure:
        if failure.status != 422:
            raise


async def _is_required(repository: Repository, branch: str, context: str) -> Diagnosis:
    subject = f"{context} is required on {branch}"
    github, name = repository.github, repository.name
    try:
        classic = await classic_protection(github, name, branch)
        if context.lower() in map(str.lower, classic.required):
            admins_are_exempt = classic.required_status_checks.enforcement_level == "non_admins"
            return Diagnosis(subject, True, "admins can bypass it" if admins_are_exempt else "")
        rules = await ruleset_rules(github, name, branch)
    except GitHubFailed as failure:
        return Diagnosis(subject, None, str(failure), "Look under Settings, Rules, on GitHub.")
    if any(each.lower() == context.lower() for rule in rules for each in rule.required):
        return Diagnosis(subject, True)
    mend = (
        f"Under Settings, Rules, add a ruleset for {branch} that requires the status {context}. "
        f"GitHub will then refuse direct pushes, even on green. {_FOR_DIRECT_PUSHES}"
    )
    return Diagnosis(subject, False, "it is not, so a held pull request can still merge", mend)


def _verdict(failure: GitHubFailed) -> bool | None:
    return False if failure.status in (401, 403, 404) else None
