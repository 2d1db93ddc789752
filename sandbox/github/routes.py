"""The REST routes under /repos/OWNER/NAME, with the permission that each needs."""

from base64 import encodebytes
from collections.abc import Callable, Mapping
from hashlib import sha1
from typing import Any, NamedTuple, TypeVar

from onelane.sandbox.github.model import ApiError, Json, Run
from onelane.sandbox.github.repository import Repository

K = TypeVar("K")
V = TypeVar("V")

MOST_STATUSES = 1_000

Arguments = Mapping[str, Any]  # the path's parts, the query and the body, together


class Paged(NamedTuple):
    items: list[Json]
    key: str | None = None


class Download(NamedTuple):
    """It is served from another origin, to which the API redirects."""

    text: str


Reply = Json | list[Json] | Paged | Download


class Route(NamedTuple):
    method: str
    path: str
    permission: str
    answer: Callable[[Repository, Arguments], Reply]
    status: int = 201  # of a write


def _about(repo: Repository, _: Arguments) -> Json:
    return {"id": repo.id, "default_branch": repo.branch, "html_url": repo.url}


def _ref(repo: Repository, given: Arguments) -> Json:
    return {"ref": f"refs/heads/{given['ref']}", "object": {"sha": found(repo.refs, given["ref"])}}


def _matching_refs(repo: Repository, given: Arguments) -> list[Json]:
    return [_ref(repo, {"ref": ref}) for ref in repo.refs if ref.startswith(given["ref"])]


def _commits(repo: Repository, given: Arguments) -> Paged:
    start = found(repo.commits, given.get("sha", repo.head.sha))
    return Paged([commit.wire() for commit in repo.ancestors(start.sha)])


def _commit(repo: Repository, given: Arguments) -> Json:
    commit = found(repo.commits, given["sha"])
    files = repo.files_changed(commit)[: int(given.get("per_page", 300))]
    return commit.wire() | {"files": [{"filename": it} for it in files]}


def _compare(repo: Repository, given: Arguments) -> Json:
    base, head = (
        set(repo.ancestors(found(repo.commits, sha).sha)) for sha in given["range"].split("...")
    )
    if not base & head:
        raise ApiError(404, "No common ancestor")
    ahead, behind = len(head - base), len(base - head)
    status = ("identical", "ahead", "behind", "diverged")[bool(ahead) + 2 * bool(behind)]
    return {"status": status, "ahead_by": ahead, "behind_by": behind}


def _workflow_folder(repo: Repository, given: Arguments) -> list[Json]:
    files = repo.workflows_at(found(repo.commits, given.get("ref", repo.head.sha)).sha)
    if not files:
        raise ApiError(404, "Not Found")
    blobs = {name: sha1(text.encode()).hexdigest() for name, text in files.items()}
    repo.blobs |= {blobs[name]: text for name, text in files.items()}
    return [{"name": name, "type": "file", "sha": blobs[name]} for name in sorted(files)]


def _blob(repo: Repository, given: Arguments) -> Json:
    content = encodebytes(found(repo.blobs, given["sha"]).encode()).decode()
    return {"content": content, "encoding": "base64"}


def _workflows(repo: Repository, _: Arguments) -> Paged:
    names = sorted({*repo.workflows, *repo.workflows_at(repo.head.sha)})
    states = ("disabled_manually" if it in repo.disabled else "active" for it in names)
    listed = zip((f".github/workflows/{it}" for it in names), states, strict=True)
    return Paged([{"path": path, "state": state} for path, state in listed], "workflows")


def _runs(repo: Repository, given: Arguments) -> Paged:
    runs = [run for run in repo.runs.values() if given.get("head_sha", "") in ("", run.sha)]
    return Paged([run.wire() for run in reversed(runs)], "workflow_runs")


def _attempt(repo: Repository, given: Arguments) -> tuple[Run, int]:
    run = found(repo.runs, int(given["run"]))
    attempt = int(given.get("attempt", len(run.attempts)))
    if not 1 <= attempt <= len(run.attempts):
        raise ApiError(404, "Not Found")
    return run, attempt


def _run(repo: Repository, given: Arguments) -> Json:
    return Run.wire(*_attempt(repo, given))


def _jobs(repo: Repository, given: Arguments) -> Paged:
    return Paged(Run.jobs(*_attempt(repo, given)), "jobs")


def _log(repo: Repository, given: Arguments) -> Download:
    return Download(found(repo.logs, int(given["job"])))


def _annotations(repo: Repository, given: Arguments) -> Paged:
    return Paged(repo.annotations[int(given["check"])])


def _rerun(repo: Repository, given: Arguments) -> Json:
    run, _ = _attempt(repo, given)
    if run.attempts[-1].conclusion is None:
        raise ApiError(403, "This workflow is already running")
    if not run.attempts[-1].jobs:
        raise ApiError(403, "This workflow run cannot be retried")
    repo.rerun(run)
    return {}


def _checks(repo: Repository, given: Arguments) -> Paged:
    return Paged(repo.checks[given["sha"]][::-1], "check_runs")


def _combined_status(repo: Repository, given: Arguments) -> Paged:
    latest = {status.context.lower(): status for status in repo.statuses[given["sha"]]}
    return Paged([status.wire() for status in latest.values()], "statuses")


def _create_status(repo: Repository, given: Arguments) -> Json:
    sha, context, words = given["sha"], given.get("context", "default"), given.get("description")
    refusals = {
        f"No commit found for SHA: {sha}": sha not in repo.commits,
        "state is not included": given.get("state")
        not in ("error", "failure", "pending", "success"),
        "description is too long (maximum is 140 characters)": len(words or "") > 140,
        "description doesn't accept 4-byte Unicode": max(words or " ") > "\uffff",
        "This SHA and context has reached the maximum number of statuses": (
            len(repo.history(sha, context)) >= MOST_STATUSES
        ),
    }
    for message, applies in refusals.items():
        if applies:
            raise ApiError(422, message)
    return repo.set_status(sha, context, given["state"], words, given.get("target_url")).wire()


def _pulls(repo: Repository, given: Arguments) -> Paged:
    pulls = [pull for pull in repo.pulls.values() if given.get("base") in (None, pull.base)]
    if head := given.get("head"):
        owner = repo.name.partition("/")[0]
        pulls = [pull for pull in pulls if head == f"{owner}:{pull.branch}"]
    states = given.get("state", "open")
    return Paged([pull.wire() for pull in reversed(pulls) if states in ("all", pull.state)])


def _pull(repo: Repository, given: Arguments) -> Json:
    return found(repo.pulls, int(given["number"])).wire()


def _pulls_of_commit(repo: Repository, given: Arguments) -> Paged:
    commit = found(repo.commits, given["sha"])
    return Paged([pull.wire() for pull in repo.pulls.values() if pull.merged_as == commit])


def _branch(repo: Repository, given: Arguments) -> Json:
    checks = {"enforcement_level": "off", "contexts": [], "checks": []}
    classic = {"enabled": False, "required_status_checks": checks}
    return {"commit": {"sha": found(repo.refs, given["ref"])}, "protection": classic}


def _rules(repo: Repository, given: Arguments) -> Paged:
    parameters = {"required_status_checks": [{"context": context} for context in repo.required]}
    applies = repo.required and given["ref"] == repo.branch
    return Paged([{"type": "required_status_checks", "parameters": parameters}] if applies else [])


def found(things: Mapping[K, V], key: K) -> V:
    if key not in things:
        raise ApiError(404, "Not Found")
    return things[key]


_RUN = r"/actions/runs/{run:\d+}"

ROUTES = (
    Route("GET", "", "metadata:read", _about),
    Route("GET", "/git/ref/heads/{ref:.+}", "contents:read", _ref),
    Route("GET", "/git/matching-refs/heads/{ref:.+}", "contents:read", _matching_refs),
    Route("GET", "/commits", "contents:read", _commits),
    Route("GET", "/commits/{sha}", "contents:read", _commit),
    Route("GET", r"/compare/{range:\w+\.\.\.\w+}", "contents:read", _compare),
    Route("GET", "/contents/.github/workflows", "contents:read", _workflow_folder),
    Route("GET", "/git/blobs/{sha}", "contents:read", _blob),
    Route("GET", "/actions/workflows", "actions:read", _workflows),
    Route("GET", r"/actions/jobs/{job:\d+}/logs", "actions:read", _log),
    Route("GET", r"/check-runs/{check:\d+}/annotations", "checks:read", _annotations),
    Route("GET", "/actions/runs", "actions:read", _runs),
    Route("GET", _RUN, "actions:read", _run),
    Route("GET", _RUN + r"/attempts/{attempt:\d+}", "actions:read", _run),
    Route("GET", _RUN + r"/attempts/{attempt:\d+}/jobs", "actions:read", _jobs),
    Route("POST", _RUN + "/rerun-failed-jobs", "actions:write", _rerun),
    Route("GET", "/commits/{sha}/check-runs", "checks:read", _checks),
    Route("GET", "/commits/{sha}/status", "statuses:read", _combined_status),
    Route("POST", "/statuses/{sha}", "statuses:write", _create_status),
    Route("GET", "/pulls", "pull_requests:read", _pulls),
    Route("GET", r"/pulls/{number:\d+}", "pull_requests:read", _pull),
    Route("GET", "/commits/{sha}/pulls", "pull_requests:read", _pulls_of_commit),
    Route("GET", "/branches/{ref:.+}", "contents:read", _branch),
    Route("GET", "/rules/branches/{ref:.+}", "metadata:read", _rules),
)
