"""What somebody in Slack may do."""

from typing import Any

from onelane.bot.core.actors import Actor, Address, Role
from onelane.bot.core.policy import Policy


def actor_for(
    policy: Policy, user: str, address: Address, *, is_outsider: bool, is_bot: bool = False
) -> Actor:
    if is_outsider:
        role = Role.READER
    elif user in policy.admins:
        role = Role.ADMIN
    elif policy.members is None or user in policy.members:
        role = Role.MEMBER
    else:
        role = Role.REPORTER
    return Actor(account=f"@{user}", role=role, is_person=not is_bot, address=address)


def interacting(policy: Policy, team_id: str, payload: dict[str, Any]) -> Actor:
    """Whoever clicked, submitted or searched. Outside a channel, they are answered directly."""
    user, channel = payload["user"], payload.get("channel") or {}
    address = Address(user["id"], channel.get("id"), None, payload.get("response_url"))
    is_outsider = (user.get("team_id") or payload["team"]["id"]) != team_id
    return actor_for(policy, user["id"], address, is_outsider=is_outsider)
