"""Buttons that act on an episode."""

from typing import Any

from msgspec.structs import replace

from onelane.bot.core.model import Model
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers.rows import Blockers, Branches, Episode


def on_episode(model: Model, episode: Episode, button: Button) -> Button:
    """The button, whose verb is such as `renew`, bound to this episode and its present owner."""
    tenure = model[Blockers].tenure_of.get(episode.id)
    group, target = target_of(model, episode)
    return replace(
        button,
        verb=f"{group} {button.verb}",
        arguments=target | button.arguments,
        episode=episode.id,
        fence=tenure.id if tenure else None,
    )


def target_of(model: Model, episode: Episode) -> tuple[str, dict[str, Any]]:
    """The command, and the arguments, that name an episode's blocker."""
    if episode.branch_id is None:
        return "blocker", {"key": episode.key}
    branch = model[Branches].rows.get(episode.branch_id)
    return "redmain", {"repo": branch.repository} if branch and branch.repository else {}
