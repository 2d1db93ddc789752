"""The credential that a command is given in place of its worker's token."""

import secrets
from hashlib import sha256

from onelane.worker.client.hub import Answer, HubClient

_PREFIX = "onelane_run_"


def credential_for(client: HubClient, task: Answer) -> str:
    """A secret that works as ONELANE_TOKEN for this lease alone, until it ends."""
    return _issued(client, "lease credential", lease_id=task["lease_id"], fence=task["fence"])


def credential_for_red(client: HubClient, lane: str, repo: str | None, fence: int | None) -> str:
    """The same, for as long as the lane owns red main."""
    if client.endpoint.token.startswith(_PREFIX):
        return client.endpoint.token  # a task's command has asked, and can pass on only its own
    return _issued(client, "redmain credential", lane=lane, repo=repo, fence=fence)


def stated_by(client: HubClient, task: Answer) -> Answer:
    """How the command told the hub that its run ended, in the shape of a result file."""
    return client.call("lease statement", lease_id=task["lease_id"])["statement"] or {}


def _issued(client: HubClient, verb: str, **holder: str | int | None) -> str:
    secret = _PREFIX + secrets.token_hex(32)
    client.call(verb, digest=sha256(secret.encode()).hexdigest(), **holder)
    return secret
