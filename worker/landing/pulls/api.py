"""The routes of one repository that a lander uses, as calls that block."""

import asyncio
from collections.abc import Coroutine, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import aiohttp

from onelane.common.github import rules
from onelane.common.github.app import AppKey
from onelane.common.github.client import GitHub, GitHubFailed
from onelane.common.outgoing import new_session
from onelane.worker.landing.pulls import payloads
from onelane.worker.landing.pulls.payloads import Proposal, Remark, ReportedCheck

T = TypeVar("T")

_CALL_SECONDS = 30
_QUEUE = """query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) { entries(first: 100) { nodes { pullRequest { number } } } }
  }
}"""
_STANDING = """query($id: ID!) { node(id: $id) { ... on PullRequest {
  state isInMergeQueue
  timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
    nodes { ... on RemovedFromMergeQueueEvent { reason beforeCommit { oid } } }
  }
} } }"""
_ENQUEUE = """mutation($id: ID!, $sha: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $sha}) { clientMutationId }
}"""
_DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


class Conversation(NamedTuple):
    reviews: list[Remark]
    on_lines: list[Remark]
    comments: list[Remark]


class PullsApi:
    """For one thread. Every call may raise `GitHubFailed`."""

    def __init__(self, url: str, name: str, credential: str | AppKey, write_seconds: float) -> None:
        async def session() -> aiohttp.ClientSession:
            return new_session(_CALL_SECONDS)

        self.name = name
        self._loop = asyncio.new_event_loop()
        self._session = self._run(session())
        self._github = GitHub(self._session, url, credential, write_seconds)

    def close(self) -> None:
        self._run(self._session.close())
        self._loop.close()

    def merge_settings(self) -> payloads.MergeSettings:
        return self._get("", payloads.MergeSettings)

    def ruleset_rules(self, branch: str) -> list[rules.RulesetRule]:
        return self._run(rules.ruleset_rules(self._github, self.name, branch))

    def classic_protection(self, branch: str) -> rules.ClassicProtection:
        return self._run(rules.classic_protection(self._github, self.name, branch))

    def full_protection(self, branch: str) -> payloads.FullProtection | None:
        """None unless the credentials are an admin's."""
        try:
            return self._get(f"/branches/{quote(branch)}/protection", payloads.FullProtection)
        except GitHubFailed as failure:
            if failure.status in (403, 404):
                return None
            raise

    def open_pulls(self, base: str) -> list[Proposal]:
        return self._all("/pulls", list[Proposal], state="open", base=base)

    def pulls_from(self, branch: str) -> list[Proposal]:
        """The newest first."""
        head = f"{self.name.partition('/')[0]}:{branch}"
        return self._all("/pulls", list[Proposal], state="all", head=head)

    def pull(self, number: int) -> Proposal:
        return self._get(f"/pulls/{number}", Proposal)

    def open(self, branch: str, base: str, title: str, body: str) -> Proposal:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return self._write("POST", "/pulls", fields, Proposal)

    def close_pull(self, pull: Proposal, body: str) -> None:
        self._write("PATCH", f"/pulls/{pull.number}", {"state": "closed", "body": body}, Proposal)

    def update_branch(self, pull: Proposal) -> None:
        fields = {"expected_head_sha": pull.head.sha}
        self._write("PUT", f"/pulls/{pull.number}/update-branch", fields, object)

    def request_reviews(self, pull: Proposal, logins: list[str]) -> None:
        fields = {"reviewers": logins}
        self._write("POST", f"/pulls/{pull.number}/requested_reviewers", fields, object)

    def await_write_turn(self) -> None:
        self._run(self._github.await_write_turn())

    def merge(self, pull: Proposal, method: str, title: str, message: str) -> None:
        """It goes at once: call `await_write_turn` before asking the hub."""
        fields = {"sha": pull.head.sha, "merge_method": method}
        fields |= {"commit_title": title, "commit_message": message}
        self._run(
            self._github.send("PUT", self.name, f"/pulls/{pull.number}/merge", fields, object)
        )

    def conversation(self, pull: Proposal) -> Conversation:
        paths = ("/pulls/{}/reviews", "/pulls/{}/comments", "/issues/{}/comments")
        return Conversation(*(self._all(it.format(pull.number), list[Remark]) for it in paths))

    def can_write(self, login: str) -> bool:
        return self._run(self._github.can_write(self.name, login))

    def check_runs(self, sha: str) -> list[ReportedCheck]:
        return self._all(f"/commits/{sha}/check-runs", list[ReportedCheck], "check_runs")

    def workflow_runs(self, sha: str) -> list[ReportedCheck]:
        return self._all("/actions/runs", list[ReportedCheck], "workflow_runs", head_sha=sha)

    def jobs(self, run: ReportedCheck) -> list[ReportedCheck]:
        path = f"/actions/runs/{run.id}/attempts/{run.run_attempt}/jobs"
        return self._all(path, list[ReportedCheck], "jobs")

    def statuses(self, sha: str) -> list[payloads.ReportedStatus]:
        return self._all(f"/commits/{sha}/status", list[payloads.ReportedStatus], "statuses")

    def annotations(self, check: int) -> list[payloads.Annotation]:
        return self._get(f"/check-runs/{check}/annotations", list[payloads.Annotation])

    def job_log(self, job: int) -> str:
        return self._run(self._github.tail(self.name, f"/actions/jobs/{job}/logs"))

    def queued(self, branch: str) -> set[int] | None:
        """The first hundred in its merge queue, or None if it has none."""
        owner, name = self.name.split("/")
        variables = {"owner": owner, "name": name, "branch": branch}
        found = self._graphql(_QUEUE, variables, dict[str, payloads.QueueOwner])
        if (queue := found["repository"].merge_queue) is None:
            return None
        entries = queue.entries.nodes if queue.entries else []
        return {it.pull_request.number for it in entries if it.pull_request}

    def queue_standing(self, pull: Proposal) -> payloads.QueueStanding:
        kind = dict[str, payloads.QueueStanding]
        return self._graphql(_STANDING, {"id": pull.node_id}, kind)["node"]

    def enqueue(self, pull: Proposal) -> None:
        """It goes at once, like `merge`."""
        self._graphql(_ENQUEUE, {"id": pull.node_id, "sha": pull.head.sha}, object)

    def dequeue(self, pull: Proposal) -> None:
        self._graphql(_DEQUEUE, {"id": pull.node_id}, object)

    def _get(self, path: str, kind: type[T]) -> T:
        return self._run(self._github.get(self.name, path, kind))

    def _all(self, path: str, kind: type[list[T]], key: str | None = None, **query: str) -> list[T]:
        return self._run(self._github.get_all(self.name, path, kind, key, **query))

    def _write(self, method: str, path: str, fields: Mapping[str, object], kind: type[T]) -> T:
        self.await_write_turn()
        return self._run(self._github.send(method, self.name, path, fields, kind))

    def _graphql(self, query: str, variables: Mapping[str, object], kind: type[T]) -> T:
        return self._run(self._github.graphql(self.name, query, variables, kind))

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        return self._loop.run_until_complete(call)
