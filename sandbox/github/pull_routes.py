"""The routes by which a pull request is opened, reviewed and merged, in a hosted repository."""

from collections.abc import Callable

from onelane.sandbox.github.hosted import HostedRepository
from onelane.sandbox.github.model import ApiError, Json, Pull
from onelane.sandbox.github.repository import Repository
from onelane.sandbox.github.routes import ROUTES, Arguments, Paged, Reply, Route, found

_PULL = r"/pulls/{number:\d+}"


def _about(repo: HostedRepository, _: Arguments) -> Json:
    flags = {"merge": "merge_commit", "squash": "squash_merge", "rebase": "rebase_merge"}
    return {f"allow_{flag}": method in repo.methods for method, flag in flags.items()}


def _branch(repo: HostedRepository, given: Arguments) -> Json:
    if not _is_classic(repo, given):
        return {}
    level = "everyone" if repo.required else "off"
    checks = {"enforcement_level": level, "contexts": repo.required, "checks": []}
    return {"protection": {"enabled": True, "required_status_checks": checks}}


def _protection(repo: HostedRepository, given: Arguments) -> Json:
    if not _is_classic(repo, given):
        raise ApiError(404, "Branch not protected")
    rules = repo.protection
    shown: Json = {"required_linear_history": {"enabled": rules.linear_history}}
    if rules.pulls_only or rules.approvals:
        shown["required_pull_request_reviews"] = {
            "required_approving_review_count": rules.approvals
        }
    return shown


def _rules(repo: HostedRepository, given: Arguments) -> Paged:
    rules = repo.protection
    if rules.is_classic or given["ref"] != repo.branch:
        return Paged([])
    pulls = {
        "required_approving_review_count": rules.approvals,
        "allowed_merge_methods": rules.methods,
    }
    checks = {
        "required_status_checks": [{"context": it} for it in repo.required],
        "strict_required_status_checks_policy": rules.up_to_date,
    }
    candidates: list[tuple[object, Json]] = [
        (rules.pulls_only or rules.approvals, {"type": "pull_request", "parameters": pulls}),
        (repo.required, {"type": "required_status_checks", "parameters": checks}),
        (rules.linear_history, {"type": "required_linear_history"}),
        (rules.merge_queue, {"type": "merge_queue", "parameters": {"merge_method": "SQUASH"}}),
    ]
    return Paged([rule for applies, rule in candidates if applies])


def _mergeability(repo: HostedRepository, given: Arguments) -> Json:
    """The first request after a push only starts the calculation."""
    pull = _pull(repo, given)
    is_known, pull.examined = pull.examined == pull.sha and pull.state == "open", pull.sha
    state = repo.mergeable_state(pull) if is_known else "unknown"
    return {"mergeable": state != "dirty" if is_known else None, "mergeable_state": state}


def _create(repo: HostedRepository, given: Arguments) -> Json:
    branch = given["head"].rpartition(":")[2]
    return repo.propose(branch, given["base"], given["title"], given.get("body", "")).wire()


def _close(repo: HostedRepository, given: Arguments) -> Json:
    if given.get("state") == "closed":
        repo.close(_pull(repo, given))
    return _pull(repo, given).wire()


def _merge(repo: HostedRepository, given: Arguments) -> Json:
    pull, method, rules = _pull(repo, given), given.get("merge_method", "merge"), repo.protection
    if given.get("sha", pull.sha) != pull.sha:
        raise ApiError(409, "Head branch was modified. Review and try the merge again.")
    if rules.merge_queue:
        raise ApiError(405, "Changes must be made through the merge queue")
    is_allowed = method in repo.methods and method in rules.methods
    if not is_allowed or (method == "merge" and rules.linear_history):
        kind = "Merge commits" if method == "merge" else f"{method.title()} merges"
        raise ApiError(405, f"{kind} are not allowed on this repository.")
    repo.require_mergeable(pull, 405)
    message = f"{given.get('commit_title', pull.title)}\n\n{given.get('commit_message', '')}"
    sha = repo.merge_by(pull, method, message).sha
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


def _update_branch(repo: HostedRepository, given: Arguments) -> Json:
    pull = _pull(repo, given)
    if given.get("expected_head_sha", pull.sha) != pull.sha:
        raise ApiError(422, "expected head sha didn't match current head ref.")
    repo.update_branch(pull)
    return {"message": "Updating pull request branch."}


def _request_reviews(repo: HostedRepository, given: Arguments) -> Json:
    pull = _pull(repo, given)
    if pull.author in given["reviewers"]:
        raise ApiError(422, "Review cannot be requested from pull request author.")
    pull.asked = (*pull.asked, *given["reviewers"])
    return pull.wire()


def graphql(repo: HostedRepository, query: str, variables: Json) -> Json:
    """The merge queue's few operations, told apart by a field's name. No query is parsed."""
    if "mergeQueue(" in query:
        has_queue = repo.protection.merge_queue and variables["branch"] == repo.branch
        entries = {"nodes": [{"pullRequest": {"number": it}} for it in repo.queue]}
        return {"repository": {"mergeQueue": {"entries": entries} if has_queue else None}}
    pull = found(repo.pulls, int(variables["id"].removeprefix("PR_")))
    if "enqueuePullRequest" in query:
        if variables.get("sha", pull.sha) != pull.sha or pull.number in repo.queue:
            raise ApiError(422, "Pull request has another head, or is already queued")
        repo.require_mergeable(pull, 422)
        repo.enqueue(pull)
        return {"enqueuePullRequest": {"clientMutationId": None}}
    if "dequeuePullRequest" in query:
        if pull.number not in repo.queue:
            raise ApiError(422, "Pull request is not in the merge queue")
        repo.dequeue(pull)
        return {"dequeuePullRequest": {"clientMutationId": None}}
    removals = [repo.removals[pull.number]] if pull.number in repo.removals else []
    state = "MERGED" if pull.merged_as else pull.state.upper()
    facts = {"state": state, "isInMergeQueue": pull.number in repo.queue}
    return {"node": facts | {"timelineItems": {"nodes": removals}}}


def _pull(repo: HostedRepository, given: Arguments) -> Pull:
    return found(repo.pulls, int(given["number"]))


def _is_classic(repo: HostedRepository, given: Arguments) -> bool:
    return repo.protection.is_classic and given["ref"] == repo.branch


def _route(
    method: str,
    path: str,
    permission: str,
    answer: Callable[[HostedRepository, Arguments], Reply],
    status: int = 201,
) -> Route:
    """Where every repository has the route, a hosted one adds to its answer or replaces it."""
    usual = next((it.answer for it in ROUTES if (it.method, it.path) == (method, path)), None)

    def either(repo: Repository, given: Arguments) -> Reply:
        reply = usual(repo, given) if usual else None
        if isinstance(repo, HostedRepository):
            own = answer(repo, given)
            return reply | own if isinstance(reply, dict) and isinstance(own, dict) else own
        if reply is None:
            raise ApiError(404, "Not Found")
        return reply

    return Route(method, path, permission, either, status)


def _listing(
    path: str, permission: str, of: Callable[[HostedRepository, int], list[Json]]
) -> Route:
    return _route("GET", path, permission, lambda repo, it: Paged(of(repo, int(it["number"]))))


PULL_ROUTES = (
    _route("GET", "", "metadata:read", _about),
    _route("GET", "/branches/{ref:.+}/protection", "administration:read", _protection),
    _route("GET", "/branches/{ref:.+}", "contents:read", _branch),
    _route("GET", "/rules/branches/{ref:.+}", "metadata:read", _rules),
    _route("GET", _PULL, "pull_requests:read", _mergeability),
    _route("POST", "/pulls", "pull_requests:write", _create),
    _route("PATCH", _PULL, "pull_requests:write", _close, 200),
    _route("PUT", _PULL + "/merge", "contents:write", _merge, 200),
    _route("PUT", _PULL + "/update-branch", "pull_requests:write", _update_branch, 202),
    _route("POST", _PULL + "/requested_reviewers", "pull_requests:write", _request_reviews),
    _listing(_PULL + "/reviews", "pull_requests:read", lambda repo, n: repo.reviews[n]),
    _listing(_PULL + "/comments", "pull_requests:read", lambda repo, n: repo.line_comments[n]),
    _listing("/issues/{number}/comments", "pull_requests:read", lambda repo, n: repo.comments[n]),
)
