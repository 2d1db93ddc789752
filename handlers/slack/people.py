"""What somebody in Slack may do."""

from typing import Any

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.policy import Policy
from onelane.bot.ownership.claims.annex import as_word
from onelane.handlers.slack.api.workspace import SlackWorkspace


def actor_for(
    policy: Policy,
    user: str,
    address: Address,
    *,
    is_outsider: bool,
    is_bot: bool = False,
    name: str | None = None,
) -> Actor:
    return Actor(
        account=f"@{user}",
        role=Role.READER if is_outsider else policy.role_of(user),
        is_person=not is_bot,
        address=address,
        alias=alias_of(name),
    )


def alias_of(name: str | None) -> str:
    return as_word("-".join((name or "").lower().split()))


def is_outsider(
    policy: Policy, workspace: SlackWorkspace, user: str, team: str | None, *, in_house: bool
) -> bool:
    """`in_house` is where only our own organisation can be, such as a channel that is not shared.

    On Enterprise Grid, `team` may be the organisation, or any of its workspaces, which Slack does
    not tell from another company's. The place or the settings may tell; else `Colleagues` asks.
    """
    if team in (None, workspace.team_id, workspace.enterprise_id):
        return False
    return not (workspace.enterprise_id and (in_house or policy.names(user)))


def interacting(policy: Policy, workspace: SlackWorkspace, payload: dict[str, Any]) -> Actor:
    """Whoever clicked, submitted or searched. Outside a channel, they are answered directly."""
    user, channel = payload["user"], payload.get("channel") or {}
    address = Address(
        user["id"], channel.get("id"), _thread_of(payload), payload.get("response_url")
    )
    team = user.get("team_id") or payload["team"]["id"]
    at_home = payload.get("view", {}).get("type") == "home"
    outside = is_outsider(policy, workspace, user["id"], team, in_house=at_home)
    return actor_for(policy, user["id"], address, is_outsider=outside, name=user.get("username"))


def _thread_of(payload: dict[str, Any]) -> str | None:
    """Slack names it in the message, or for an ephemeral one in its container."""
    message, container = payload.get("message", {}), payload.get("container", {})
    thread_ts: str | None = container.get("thread_ts") or message.get("thread_ts")
    return None if thread_ts == message.get("ts") else thread_ts
