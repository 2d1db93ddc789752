"""What a branch's rules ask of whoever lands on it."""

from typing import NamedTuple

from onelane.common.github.client import GitHubFailed
from onelane.worker.landing.pulls.api import PullsApi

_REFUSING_PUSHES = {
    "merge_queue": "has a merge queue",
    "pull_request": "requires a pull request",
    "required_deployments": "requires a deployment first",
    "required_signatures": "requires signed commits",
    "workflows": "requires workflows to pass first",
    "code_scanning": "requires code scanning first",
}


class BranchRules(NamedTuple):
    against_pushing: str | None  # why a direct push would break them
    required: frozenset[str]  # checks and statuses, in lower case
    approvals: int  # as far as can be seen
    methods: tuple[str, ...]  # those allowed, the best first
    has_queue: bool
    is_public: bool


def read_rules(api: PullsApi, branch: str) -> BranchRules:
    """Rules that these credentials could bypass count like any other."""
    settings, rules = api.merge_settings(), api.ruleset_rules(branch)
    classic, types = api.classic_protection(branch), {it.type for it in rules}
    required = [name for it in rules for name in it.required]
    reasons = [f"a ruleset {words}" for type, words in _REFUSING_PUSHES.items() if type in types]
    if required:
        reasons.append(f"a ruleset requires {_first(required)}")
    has_queue, is_linear = "merge_queue" in types, "required_linear_history" in types
    if classic.enabled:
        full = api.full_protection(branch)
        if not has_queue and (has_queue := _has_a_queue(api, branch)):
            reasons.append("its protection has a merge queue")
        if classic.required:
            reasons.append(f"its protection requires {_first(classic.required)}")
        if full is None:
            reasons.append("it is protected, and only an admin can read whether it takes pushes")
        elif full.required_pull_request_reviews is not None:
            reasons.append("its protection requires a pull request")
        is_linear |= full is not None and full.required_linear_history.enabled
    # A squash comes first because its message is ours alone, and names the task.
    allowed = {
        "squash": settings.allow_squash_merge,
        "merge": settings.allow_merge_commit and not is_linear,
        "rebase": settings.allow_rebase_merge,
    }
    limits = [only for it in rules if (only := it.parameters.allowed_merge_methods)]
    return BranchRules(
        against_pushing=next(iter(reasons), None),
        required=frozenset(it.lower() for it in (*required, *classic.required)),
        approvals=max((it.parameters.required_approving_review_count for it in rules), default=0),
        methods=tuple(it for it in allowed if allowed[it] and all(it in only for only in limits)),
        has_queue=has_queue,
        is_public=not settings.private,
    )


def _first(checks: list[str]) -> str:
    return f"{', '.join(checks)} to pass first"


def _has_a_queue(api: PullsApi, branch: str) -> bool:
    try:
        return api.queued(branch) is not None
    except GitHubFailed as failure:
        if "doesn't exist on type" in str(failure):  # an Enterprise Server from before queues
            return False
        raise
